"""Gathers endings that differ by more than a word or two, and that have the wanted mood."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from rapidfuzz.distance import Levenshtein

from storyend.options import Request
from storyend.records import Ending, Story
from storyend.text.sentiment import SIGNS, mood_of, sentiment

Search = Callable[[Sequence[Story], Request], list[list[Ending]]]

LEAST_EDITS = 3
WITHOUT_SAMPLING = "without sampling. Pass --decode sample"
_ROUNDS = 6
_MOOD_ROUNDS = 3  # a mood that these do not find is out of the story's reach
_ROWS = 640  # sampled at once, which bounds the memory
_SPARE_ATTEMPTS = 3  # one at a time, each ending costs seconds or money


def gather(write: Callable[[int, int], Ending | None], story: Story, request: Request) -> list[Ending]:
    """For a writer that gives one ending a call. `write` takes the attempt's number and how many are missing."""
    kept: list[Ending] = []
    attempts = request.candidates + request.n - 1 + _SPARE_ATTEMPTS
    for attempt in range(attempts):
        # The spare attempts are for the endings that the user asked for, not for a judge's wider choice.
        wanted = request.candidates if attempt < request.candidates else request.n
        if len(kept) >= wanted:
            break
        ending = write(attempt, wanted - len(kept))
        if ending is not None and _is_allowed(story, ending, request):
            _add_different(kept, [ending], request.candidates)
    return kept


def varied_endings(search: Search, stories: Sequence[Story], request: Request) -> list[list[Ending]]:
    """For a writer that searches in batches. Up to `request.candidates` endings for each story, best first.

    A beam's endings are mostly one ending reworded, so samples make up the rest, at a higher temperature each round.
    If no ending has the wanted mood, those that come nearest are returned.
    """
    count = request.candidates
    # Another round only to give a judge more choice is not worth its time where rounds are slow or often fail.
    enough = request.n if request.decode == "consensus" or request.mood else count
    kept: list[list[Ending]] = [[] for _ in stories]
    any_mood: list[list[Ending]] = [[] for _ in stories]
    rounds = _MOOD_ROUNDS if request.mood else _ROUNDS
    for attempt in range(1 + rounds):
        this_round = _round_request(request, attempt)
        wanted = enough if attempt > 1 or request.decode == "consensus" else count
        unfinished = [index for index, endings in enumerate(kept) if len(endings) < wanted]
        batch_size = max(1, _ROWS // this_round.n)
        for start in range(0, len(unfinished), batch_size):
            indices = unfinished[start : start + batch_size]
            results = search([stories[index] for index in indices], this_round)
            for index, candidates in zip(indices, results, strict=True):
                story = stories[index]
                ranked = best_first(ending for ending in candidates if _is_allowed(story, ending, request))
                _add_different(kept[index], (ending for ending in ranked if has_mood(ending, request)), count)
                if request.mood:
                    any_mood[index] += ranked
    return [
        best_first(endings) or _nearest_in_mood(others, request) for endings, others in zip(kept, any_mood, strict=True)
    ]


def may_need_samples(request: Request) -> bool:
    """Whether samples may follow a first ending that was searched for: to find more, or one that is allowed."""
    return request.candidates > 1 or bool(request.avoid or request.ban or request.for_children)


def unused_by_search(request: Request) -> dict[str, str]:
    """The options that `varied_endings` and a search leave unused, as `protocols.Selective` gives them."""
    reasons: dict[str, str] = {}
    if request.decode in ("beam", "greedy") and not (request.mood or may_need_samples(request)):
        reasons |= dict.fromkeys(("temperature", "top_k", "top_p", "seed"), WITHOUT_SAMPLING)
    if request.decode in ("greedy", "sample"):
        reasons["beam"] = f"with --decode {request.decode}. Pass --decode beam"
    least_samples = 2 * request.candidates
    if request.decode != "consensus":
        reasons["samples"] = "without a consensus. Pass --decode consensus"
    elif request.samples < least_samples and Request().samples <= least_samples:
        reasons["samples"] = f"below {least_samples}, which is twice the number of candidates. Raise it"
    return reasons


def best_first(endings: Iterable[Ending]) -> list[Ending]:
    return sorted(endings, key=lambda ending: -ending.score)


def has_mood(ending: Ending, request: Request) -> bool:
    return request.mood is None or mood_of(ending.text) == request.mood


def _nearest_in_mood(endings: Sequence[Ending], request: Request) -> list[Ending]:
    sign = SIGNS.get(request.mood or "", 0)
    nearest: list[Ending] = []
    _add_different(nearest, sorted(endings, key=lambda ending: -sign * sentiment(ending.text)), request.candidates)
    return nearest


def round_seed(request: Request, attempt: int) -> int:
    """The same seed would bring back the endings that a caller has asked to avoid."""
    return (request.seed or 0) + attempt * 2**64 + len(request.avoid) * 2**80


def _round_request(request: Request, attempt: int) -> Request:
    """What the search is asked for in this round."""
    count = request.candidates
    seed: int | None = round_seed(request, attempt)
    if request.decode == "consensus":
        draws = max(request.samples, 2 * count)
        temperature = request.temperature + 0.1 * attempt
        return request.model_copy(update={"n": draws, "temperature": temperature, "seed": seed})
    if attempt == 0:
        return request
    # After a search, the best of many samples join its endings. Plain samples are taken as they come.
    draws = count if request.decode == "sample" else min(3 * count, 64)
    if request.mood:
        draws = max(draws, 8)
    if request.seed is None and request.decode == "sample":
        seed = None
    temperature = request.temperature + 0.1 * (attempt - 1)
    return request.model_copy(
        update={"decode": "sample", "n": draws * attempt, "temperature": temperature, "seed": seed}
    )


def _is_allowed(story: Story, ending: Ending, request: Request) -> bool:
    return request.allows(story, ending.text) and all(_differ(ending.text, avoided) for avoided in request.avoid)


def _add_different(kept: list[Ending], candidates: Iterable[Ending], most: int) -> None:
    for ending in candidates:
        if len(kept) < most and all(_differ(ending.text, other.text) for other in kept):
            kept.append(ending)


def _differ(one: str, other: str) -> bool:
    return Levenshtein.distance(_words(one), _words(other)) >= LEAST_EDITS


@lru_cache(maxsize=1024)
def _words(text: str) -> list[str]:
    return re.findall(r"[\w'-]+", text.lower())
