"""An ending that a chat model is writing."""

from __future__ import annotations

import re

from storyend.chat.replies import tidy
from storyend.records import Story
from storyend.text.bans import Bans
from storyend.text.cleaning import letters_and_digits
from storyend.text.sentences import split_sentences

_ONE_QUOTATION = re.compile(r'"([^"]*)"?')
_DOUBLE_QUOTE = re.compile(r'(?<!\d)"')  # after a digit it stands for inches
_SINGLE_QUOTATION_LEFT_OPEN = re.compile(r"(?<![\w.,!?])'[A-Z](?!.*[.,!?]'(?!\w))")
_SENTENCE_END = re.compile(r"""[.!?]["')]*$""")
_ATTACHED = re.compile(r"[,.;:!?)]|'(?:s|m|d|t|ve|ll|re)\b")  # any other single quote opens a quotation
_WORDS_TO_KNOW_A_SENTENCE = 4  # `"Run!" Tom` is two sentences, and `"Run!" Tom said.` is one


class Draft:
    """Takes a reply piece by piece, and says how much of it can be shown, and when no more of it is needed.

    Attributes:
        start: The ending's first words. The reply may repeat them, or go on from them.
        most_sentences: The ending is cut after this many sentences, unless it is `None`.
    """

    def __init__(self, story: Story, start: str, bans: Bans, most_sentences: int | None) -> None:
        self.story = story
        self.start = start
        self.bans = bans
        self.most_sentences = most_sentences
        self.reply = ""
        self.finished = False

    def text(self) -> str:
        """The ending so far. Unless the reply is finished, its last word may be incomplete."""
        return " ".join(self._sentences()[: self.most_sentences])

    def settled(self) -> str:
        """The part of the ending that no later piece can change, or make part of a banned phrase."""
        text = self.text()
        if banned := self.bans.search(text):
            text = text[: banned.start() + 1]
        words = [word for word in re.finditer(r"\S+", text) if letters_and_digits(word[0])]
        held = words[-max(1, self.bans.longest) :]
        settled = text[: held[0].start()].rstrip() if held else ""
        if letters_and_digits(settled) in letters_and_digits(str(self.story)):  # so far it only copies the story
            return self.start
        return max(settled, self.start, key=len)

    def ignores_start(self) -> bool:
        """Whether the reply begins a sentence of its own, where the start is only a part of one."""
        text = self._tidied()
        if not self.start or _SENTENCE_END.search(self.start) or self._repeated_start(text):
            return False
        first_word = re.match(r"[A-Z]\w+", text)
        is_name = first_word and re.search(rf"[a-z,] {first_word[0]}\b", str(self.story))
        return bool(first_word) and not is_name

    def is_long_enough(self) -> bool:
        if self.most_sentences is None:
            return False
        surplus = " ".join(self._sentences()[self.most_sentences :])
        return len(surplus.split()) >= _WORDS_TO_KNOW_A_SENTENCE

    def banned_phrase(self) -> re.Match[str] | None:
        """The first one, in `text`. An unfinished last word may yet grow into a word that is allowed."""
        text = self.text()
        match = self.bans.search(text)
        if match and match.end() == len(text) and not self.finished:
            return None
        return match

    def whole_sentences(self) -> str:
        """The ending without a last sentence that breaks off."""
        sentences = self._sentences()[: self.most_sentences]
        if sentences and not _SENTENCE_END.search(sentences[-1]):
            sentences = sentences[:-1]
        return " ".join(sentences)

    def _sentences(self) -> list[str]:
        text = self._tidied()
        if self.start:
            text = self._after_start(text)
        return _with_quotations_whole(split_sentences(text))

    def _tidied(self) -> str:
        return self._after_echo(self._unquoted(tidy(self.reply, finished=self.finished)))

    def _unquoted(self, text: str) -> str:
        """Quotation marks round the whole reply are not speech, if the story has none."""
        match = _ONE_QUOTATION.fullmatch(text)
        if match is None or '"' in f"{self.story}{self.start}":
            return text
        return match[1] if self.finished else ""

    def _after_echo(self, text: str) -> str:
        """A model may repeat the end of the story, or all of it, before it goes on."""
        sentences = self.story.sentences
        for first in range(len(sentences)):
            if text.startswith(sentences[first]):
                echo = " ".join(sentences[first:])
                if text.startswith(echo):
                    return text.removeprefix(echo).lstrip()
                if echo.startswith(text) and not self.finished:
                    return ""
                if self.most_sentences == 1 and text != sentences[first]:  # else the cut would leave only the copy
                    return text.removeprefix(sentences[first]).lstrip()
        return text

    def _after_start(self, text: str) -> str:
        start = self.start
        if not self.finished and letters_and_digits(start).startswith(letters_and_digits(text)):
            return start
        if repeated := self._repeated_start(text):
            last_marks = re.sub(r".*\w", "", start)
            return start + text[repeated.end() :].removeprefix(last_marks)
        in_quotation = start.count('"') % 2 == 1
        follows_directly = _ATTACHED.match(text) or (in_quotation and '"' in (start[-1], text[:1]))
        return start + text if follows_directly or not text else f"{start} {text}"

    def _repeated_start(self, text: str) -> re.Match[str] | None:
        """The start's words at the beginning of the text, however they are punctuated."""
        words = r"\W+".join(re.findall(r"\w+", self.start))
        return re.match(rf"\W*{words}\b" if words else re.escape(self.start), text, re.IGNORECASE)


def _has_open_quotation(text: str) -> bool:
    return len(_DOUBLE_QUOTE.findall(text)) % 2 == 1 or bool(_SINGLE_QUOTATION_LEFT_OPEN.search(text))


def _with_quotations_whole(sentences: tuple[str, ...]) -> list[str]:
    """Speech of several sentences counts as one, so that no cut leaves a quotation open."""
    merged: list[str] = []
    for sentence in sentences:
        if merged and _has_open_quotation(merged[-1]):
            merged[-1] += f" {sentence}"
        else:
            merged.append(sentence)
    return merged
