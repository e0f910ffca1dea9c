"""Turns a sentence into its opposite by changing one or two of its words."""

from __future__ import annotations

import re
from collections import defaultdict
from random import Random

# Any word left of a slash may stand for any word right of it, and the other way round.
_OPPOSITES = """
happy glad thrilled pleased delighted ecstatic elated overjoyed / sad upset angry unhappy miserable disappointed \
devastated furious mad depressed heartbroken annoyed frustrated
proud / ashamed embarrassed humiliated mortified
relieved calm relaxed / worried scared nervous terrified afraid anxious stressed
excited eager / bored reluctant
grateful thankful / ungrateful resentful
satisfied impressed / dissatisfied disgusted unimpressed
great wonderful amazing fantastic excellent awesome perfect good lovely nice / terrible awful horrible bad
delicious tasty / disgusting gross inedible
beautiful pretty gorgeous / ugly hideous
fun exciting interesting / boring
better / worse
best / worst
well beautifully perfectly / badly poorly terribly
happily proudly gladly / sadly angrily
luckily fortunately thankfully / unfortunately sadly
lucky / unlucky
loved liked enjoyed adored / hated disliked regretted
loves likes enjoys / hates dislikes
love enjoy / hate dislike
won / lost
wins / loses
win / lose
winning / losing
passed aced succeeded / failed
passes / fails
success / failure disaster
accepted / rejected declined refused
agreed decided / refused
hired promoted / fired
smiled laughed cheered / cried frowned sobbed screamed
smiling laughing / crying
smiles laughs / cries
thanked praised hugged congratulated / scolded insulted ignored punished
rewarded / punished grounded
remembered / forgot
found / lost
bought / sold
kept / returned
fixed repaired / broke ruined destroyed
saved / wasted
started began continued / stopped quit
stayed / left
opened / closed
gained / lost
always / never
everyone everybody / nobody
everything / nothing
yes / no
able / unable
more / less
early / late
easy / difficult hard
safe fine okay / hurt injured
healthy / sick ill
clean / dirty messy
full / hungry empty
warm hot / cold
dry / wet soaked
tired exhausted / energetic refreshed
rich / poor broke
cheap / expensive
careful / careless
comfortable / uncomfortable
confident / insecure
friends / enemies
married / divorced
together / apart
joy relief / sadness disappointment
alive / dead
survived recovered / died
"""
_NEGATION = re.compile(r"\b(was|were|is|are|could|would|should|has|have)(?:n't| not)\b")
_STATE = re.compile(r"\b(was|were|is|could|would) (?!not\b|never\b)(?:very |so |really )?")
_NEGATE = 0.2  # about as often as a negation is taken away, so that "not" alone gives nothing away


def _table() -> dict[str, list[str]]:
    table: dict[str, list[str]] = defaultdict(list)
    for line in _OPPOSITES.strip().splitlines():
        left, right = (side.split() for side in line.split("/"))
        for words, others in ((left, right), (right, left)):
            for word in words:
                table[word] += others
    return dict(table)


_TABLE = _table()


def opposite(sentence: str, rng: Random) -> str | None:
    """`None` where no rule applies."""
    if _NEGATION.search(sentence):
        return _NEGATION.sub(r"\1", sentence, count=1)

    def turned(match: re.Match[str]) -> str:
        others = _TABLE.get(match[0].lower())
        # Earlier words are commoner, and so are chosen more often.
        return rng.choices(others, [1 / rank for rank in range(1, len(others) + 1)])[0] if others else match[0]

    changed = re.sub(r"[A-Za-z]+", turned, sentence)
    if _STATE.search(sentence) and rng.random() < _NEGATE:
        return _STATE.sub(r"\1 not ", sentence, count=1)
    return changed if changed != sentence else None
