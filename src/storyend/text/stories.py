"""Makes a checked `Story` of whatever a caller or a file gives."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from storyend import limits
from storyend.errors import StoryEndError
from storyend.records import Choice, Ending, Pair, Record, Story, Written
from storyend.text.cleaning import TOKEN, clean, letters_and_digits
from storyend.text.sentences import split_sentences

# A text, its sentences, a row as a dict, an open file, or a record that has a story.
StoryLike = str | Iterable[str] | Mapping[str, Any] | Story | Written | Choice
# Texts, `Ending`s, the result that holds them, or a table with a column `ending`.
EndingsLike = Iterable[str | Ending | Written] | Written | Choice
KEY_BYTES = 6


def as_story(story: StoryLike, id: str = "1") -> Story:
    """A string is split into sentences; sentences that are given are kept as given."""
    if isinstance(story, Written | Choice):
        story = story.story
    elif hasattr(story, "tolist"):  # an array or a column
        story = story.tolist()
    if isinstance(story, Story):
        return replace(story, sentences=as_story(story.sentences).sentences, id=story.id or id)
    if isinstance(story, str):
        check_length(len(story))
        sentences: Sequence[str] = split_sentences(story)
    elif isinstance(story, Sequence) and all(isinstance(sentence, str | Ending) for sentence in story):
        sentences = [str(sentence) for sentence in story]
        check_length(sum(map(len, sentences)))
    else:
        raise StoryEndError(f"a story cannot be {type(story).__name__}. Give a string, a list of sentences or a Story.")
    checked = tuple(checked_text(text, f"sentence {k}") for k, text in enumerate(sentences, start=1))
    if not any(character.isalnum() for sentence in checked for character in sentence):
        raise StoryEndError("the story is empty: it has no words. Give at least one sentence.")
    return Story(checked, id)


def check_length(characters: int, what: str = "the story") -> None:
    if characters > limits.STORY_CHARACTERS:
        raise StoryEndError(
            f"{what} has {characters:,} characters, and the limit is {limits.STORY_CHARACTERS:,}. Shorten it."
        )


def checked_text(text: str, what: str, max_tokens: int = limits.SENTENCE_TOKENS) -> str:
    """A clean text that is neither empty nor too long. `what` names it in an error."""
    if not isinstance(text, str):
        raise StoryEndError(f"{what} cannot be {type(text).__name__}. Give it as text.")
    check_length(len(text), what)
    cleaned = clean(text)
    if not cleaned:
        raise StoryEndError(f"{what} is empty. Fill it in.")
    if len(cleaned) > max_tokens and len(TOKEN.findall(cleaned)) > max_tokens:
        raise StoryEndError(f"{what} is past the limit of {max_tokens:,} tokens. Shorten it, or break it up.")
    return cleaned


def checked_ending(text: str, what: str, max_tokens: int = limits.STORY_CHARACTERS) -> str:
    """A clean ending. It may have several sentences, each within the limit for a sentence."""
    ending = checked_text(text, what, max_tokens)
    if len(ending) > limits.SENTENCE_TOKENS:
        for sentence in split_sentences(ending):
            checked_text(sentence, f"a sentence of {what}")
    return ending


def checked_endings(endings: EndingsLike) -> tuple[str, ...]:
    """Clean endings for a judge, whose memory grows with their number and length."""
    given = ending_texts(endings)
    if not 1 <= len(given) <= limits.ENDINGS:
        raise StoryEndError(f"there are {len(given)} endings to choose between. Give from 1 to {limits.ENDINGS}.")
    numbered = enumerate(given, start=1)
    return tuple(checked_ending(text, f"ending {number}", limits.ENDING_TOKENS) for number, text in numbered)


def given_endings(endings: EndingsLike) -> tuple[str, ...]:
    """Endings to review, which may be empty or too long. A missing value, such as NaN, is an empty ending."""
    texts = []
    for number, ending in enumerate(ending_texts(endings), start=1):
        is_missing = ending is None or (isinstance(ending, float) and math.isnan(ending))
        if not (is_missing or isinstance(ending, str)):
            raise StoryEndError(f"ending {number} cannot be {type(ending).__name__}. Give it as text.")
        texts.append("" if is_missing else ending)
    if not texts:
        raise StoryEndError("there is no ending to review. Give at least one.")
    return tuple(texts)


def ending_texts(endings: Any) -> list[Any]:
    """The text of each ending, still unchecked."""
    if isinstance(endings, Written | Choice):
        endings = endings.endings
    elif (columns := column_names(endings)) is not None:
        if "ending" not in columns:
            raise StoryEndError("the table of endings has no column ending. Give one column, as in table['text'].")
        endings = endings["ending"]
    return [_ending_text(ending) for ending in collection(endings, "endings")]


def _ending_text(ending: object) -> object:
    if isinstance(ending, Written):
        return ending.endings[0].text if ending.endings else ""
    if isinstance(ending, Mapping):
        return ending.get("ending", ending.get("text", ending))
    return ending.text if isinstance(ending, Ending) else ending


def column_names(table: object) -> list[object] | None:
    """The columns of a DataFrame or a dataset, and `None` for anything else."""
    names = getattr(table, "column_names", getattr(table, "columns", None))
    if isinstance(table, Mapping) or getattr(table, "ndim", 2) != 2 or not isinstance(names, Iterable):
        return None
    return list(names)


def with_full_stop(story: Story) -> Story:
    """Closes a last sentence that has no mark, which a language model would go on with instead of writing a new one."""
    *earlier, last = story.sentences
    if not last.rstrip("\"')]")[-1:].isalnum():
        return story
    return replace(story, sentences=(*earlier, f"{last}."))


def collection(values: Iterable[Any], what: str) -> Iterable[Any]:
    """Refuses a bare string, which would otherwise be taken letter by letter."""
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise StoryEndError(f"{what} must be a list, not one {type(values).__name__}. Put it in a list.")
    return values


def text_key(text: str) -> bytes:
    """A short hash by which a text is known again in another file."""
    return hashlib.sha256(letters_and_digits(text).encode()).digest()[:KEY_BYTES]


def record_key(record: Record) -> bytes:
    """A story is known by its plot alone, so that it is found with any ending or none."""
    if isinstance(record, Story):
        return text_key(str(record))
    if isinstance(record, Pair):
        return text_key(record.premise + record.hypothesis)
    return text_key("".join(record.words))


def fingerprint(records: Sequence[object]) -> dict[str, int | str]:
    """Of what was read, so that saving a file another way does not change it."""
    digest = hashlib.sha256()
    for record in records:
        digest.update(repr(record).encode())
    return {"count": len(records), "sha256": digest.hexdigest()[:16]}
