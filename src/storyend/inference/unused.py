"""Finds the options that a writer was given in vain."""

from __future__ import annotations

from collections.abc import Mapping

from storyend.keywords import flag_of
from storyend.options import Request, Reranking
from storyend.protocols import Proposer, Selective


def candidate_count(request: Request, *, has_judge: bool) -> int:
    """How many endings the proposer is asked for."""
    return max(request.candidates, 2 * request.n) if has_judge else request.n


def unused_warnings(proposer: Proposer, request: Request, given: Mapping[str, object], *, has_judge: bool) -> list[str]:
    """A warning for each option in `given`, the user's own, that cannot change the result of `request`."""
    reasons: dict[str, str] = {}
    count = candidate_count(request, has_judge=has_judge)
    if not has_judge:
        reasons |= dict.fromkeys(Reranking.names(), "without a judge. Pass --judge NAME")
    elif request.candidates < count and Reranking().candidates <= count:
        reasons["candidates"] = f"below {count}, which is twice the number of endings. Raise it"
    if isinstance(proposer, Selective):
        reasons |= proposer.unused_options(request.model_copy(update={"candidates": count}))

    warnings = []
    for name, reason in reasons.items():
        if given.get(name) is not None:
            warnings.append(f"{flag_of(name)} has no effect {reason}, or leave it out.")
    return warnings
