"""Finds the ending in a chat model's reply, which may also hold its thinking, a preamble, markup and comments.

A reply that is still arriving is tidied too. Whatever might yet turn out not to be the ending is then held back.
"""

from __future__ import annotations

import re

from storyend.text.cleaning import clean

_THINKING_START = re.compile(r"\s*(?:<(?:think|thinking|reasoning)>|\[THINK\])", re.IGNORECASE)
_THINKING_END = re.compile(r"</(?:think|thinking|reasoning)>|\[/THINK\]", re.IGNORECASE)

_COURTESY = r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|alright|i'd be (?:happy|glad))"
_ENDING = r"(?:ending|conclusion|(?:last|final|closing) (?:sentence|paragraph|line))"
_LABEL = rf"(?:\w+ ){{0,2}}{_ENDING}(?: \(.*?\))?\**:\**"
_PREAMBLES = (
    rf"(?:{_COURTESY}|here)\b[^\n:\"]*\b(?:{_ENDING}|story)\b[^\n:\"]*(?::\**|\n)",  # Sure! Here is an ending:
    rf"(?:{_COURTESY}|here)\b[^\n\"]*:[ *]*\n",  # Here you go:
    rf"{_COURTESY}[!.](?= *\n| here)",  # Certainly!
    rf"[^\n\"]*\b{_ENDING}\b[^\n\"]*:[ *]*\n",  # The story might have this ending:
    rf"\**{_LABEL}",  # **Possible ending:**
    r"#+ [^\n]*\n",  # a heading
    r"\*\*[^\n.]{1,60}\*\* *\n",
    r"clue:[^\n]*\n",  # the line that a storyteller may be trained to begin with
    r"```\w*|-{3,}|>",
)
_PREAMBLE = re.compile(rf"(?:\s*(?:{'|'.join(_PREAMBLES)}))*\s*", re.IGNORECASE)
# Openings that are common in preambles, and in thinking whose opening tag was part of the chat template.
_DOUBTFUL_OPENING = re.compile(
    rf"{_COURTESY}\b|here\b|hmm|let me\b|let's\b|first,|(?:we|i) need to\b|"
    r"the (?:user|story|prompt|task)\b|clue:|[#*<]",
    re.IGNORECASE,
)
_COMMENT = re.compile(
    rf"[(*\[]*(?:note\b|explanation\b|let me know|i hope|hope (?:this|you)|would you like|feel free|word count|"
    rf"(?:this|the|my) {_ENDING}\b|the end\W*$|-{{3,}}|```)",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"</?(?:story|ending|answer)>|<\|\w+\|>|</s>|(?<!\w)\*+(?=\S)|(?<=\S)\*+(?!\w)|```")
_OPENING_WORDS = 4  # enough to know a label such as "A possible ending:"


def without_thinking(reply: str) -> str:
    """What follows the thinking. It is empty while the thinking goes on."""
    answer = _THINKING_END.split(reply)[-1]
    return "" if _THINKING_START.match(answer) else answer


def tidy(reply: str, *, finished: bool) -> str:
    """The reply's ending, on one line. Until it is `finished`, only what is sure to be the start of the ending."""
    text = "\n".join(map(clean, without_thinking(reply).split("\n")))
    text = _PREAMBLE.sub("", text, count=1)
    if not finished and (_DOUBTFUL_OPENING.match(text) or len(text.split()) < _OPENING_WORDS):
        return ""
    first, *later = text.split("\n")
    if not finished:
        later = later[:-1]  # a paragraph that has only begun may yet be a comment
    paragraphs = [first]
    for paragraph in later:
        if _COMMENT.match(paragraph):
            break
        paragraphs.append(paragraph)
    return clean(_MARKUP.sub("", " ".join(paragraphs)))
