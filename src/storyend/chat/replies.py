"""Finds the ending in a chat model's reply, which may also hold its thinking, a preamble, markup and comments.

A reply that is still arriving is tidied too. Whatever might yet turn out not to be the ending is then held back.
Only text that is about the reply itself is removed, since a real ending may open with "Of course" or "Here".
"""

from __future__ import annotations

import re

from storyend.text.cleaning import clean

_THINKING_TAG = r"(?:think|thinking|thought|reasoning)"
_THINKING_START = re.compile(rf"\s*(?:<{_THINKING_TAG}>|\[THINK\]|<\|channel\|>)", re.IGNORECASE)
_THINKING_END = re.compile(rf"</{_THINKING_TAG}>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE)

_COURTESY = r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|alright|i'd be (?:happy|glad) to)"
_ENDING = r"(?:ending|conclusion|continuation|(?:last|final|closing) (?:sentence|paragraph))"
_PREAMBLES = (
    # Great story! Here's an ending:
    rf"[^\n\"]{{0,60}}?\bhere(?:'s| is| are) [^\n\"]{{0,60}}?\b{_ENDING}\b[^\n:.!]*(?:[:.!]\**|\n)",
    rf"{_COURTESY}[^\n\"]{{0,20}}\b(?:help|here (?:you|we) go|here it is)\b[^\n\"]{{0,30}}\n",  # Sure, I can help.
    r"here (?:you go|it is):",
    rf"{_COURTESY}[!.] *\n",  # Certainly!
    r"[^\n\"]*\bending\b[^\n]*:[ *]*\n",  # A fitting ending would be:
    r"\**(?:(?:\w+ ){0,2}ending(?: \(.*?\))?|conclusion|answer|option 1)\**:\**",  # **Possible ending:**
    r"(?:#+ |\**title\**:)[^\n]*\n",
    r"\*\*[^\n.!?]{1,60}\*\* *\n",  # a title in bold
    r"clue:[^\n]*\n",  # the line that a storyteller may be trained to begin with
    r"```\w*|-{3,}|>|1\. ",
)
_PREAMBLE = re.compile(rf"(?:\s*(?:{'|'.join(_PREAMBLES)}))*\s*", re.IGNORECASE)
# How preambles, refusals, and thinking whose opening tag was part of the chat template tend to begin.
_DOUBTFUL_OPENING = re.compile(
    rf"{_COURTESY}\b|hmm|let me\b|let's\b|first,|(?:we|i) need to\b|i(?:'m| am) sorry|"
    r"i (?:can't|cannot|apologi)|as an ai|thinking\b|clue:|title:|[#*<_]|"
    r"[^\n]{0,60}\b(?:here|ending|story|the user|the prompt)\b",
    re.IGNORECASE,
)
_COMMENT = re.compile(
    r"[(*\[_]*(?:(?:note|explanation|moral|word count|option \d)\**:|why (?:this|it) works|[2-9]\. |alternatively,|"
    r"let me know if|(?:i )?hope (?:this|that) (?:helps|works|fits)|(?:i )?hope you (?:like|enjoy) (?:it|this)\W*$|"
    r"would you like (?:me to|another|a different)|feel free to|(?:this|the|my) ending\b|this (?:twist|version)\b|"
    r"the end\W*$)",
    re.IGNORECASE,
)
_REFUSAL = re.compile(
    r"(?:i(?:'m| am) sorry|i apologi[sz]e|i can't|i cannot|as an ai)\b.{0,80}"
    r"\b(?:request|assist with|help with that|language model)",
    re.IGNORECASE,
)
_MARKUP = re.compile(
    r"</?(?:story|ending|answer)>|<\|\w+\|>|</s>|```|(?<!\S)-{3,}(?!\S)|"
    r"(?<![\w*])[*_]{1,2}(?=[^\s*_])|(?<=[^\s*_])[*_]{1,2}(?![\w*])"
)
_OPENING_WORDS = 4  # enough to know a label such as "A possible ending:"
_LONGEST_ENDING = 3000  # characters; a longer unfinished reply is thinking, and is not worth tidying at each piece


def without_thinking(reply: str) -> str:
    """What follows the thinking. It is empty while the thinking goes on."""
    answer = _THINKING_END.split(reply)[-1]
    return "" if _THINKING_START.match(answer) else answer


def is_refusal(text: str) -> bool:
    return bool(_REFUSAL.match(text))


def tidy(reply: str, *, finished: bool) -> str:
    """The reply's ending, on one line. Until it is `finished`, only what is sure to be the start of the ending."""
    answer = without_thinking(reply)
    if not finished and len(answer) > _LONGEST_ENDING:
        return ""
    text = "\n".join(map(clean, answer.split("\n")))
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
