"""Dependency trees as undirected arcs."""

from __future__ import annotations

from collections.abc import Collection

from storyend.records import Tree

_CONTENT = ("NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM")


def relation_type(relation: str) -> str:
    """A subtype counts as its type (`acl:relcl` is `acl`), and `dobj` is `obj`."""
    kind = relation.partition(":")[0].lower()
    return "obj" if kind == "dobj" else kind


def kept_heads(tree: Tree, dropped: Collection[str]) -> tuple[int, ...]:
    """The tree's heads; a word whose arc is dropped is its own head, like the root."""
    if not dropped:
        return tree.heads
    kinds = {relation_type(relation) for relation in dropped}
    return tuple(
        index if relation_type(relation) in kinds else head
        for index, (head, relation) in enumerate(zip(tree.heads, tree.relations, strict=True))
    )


def degrees(tree: Tree) -> list[int]:
    """Each word's arcs. Those of punctuation do not count."""
    counts = [0] * len(tree.words)
    for index, (head, relation) in enumerate(zip(tree.heads, tree.relations, strict=True)):
        if head != index and relation != "punct":
            counts[index] += 1
            counts[head] += 1
    return counts


def clue_words(tree: Tree) -> list[int]:
    """The places of the two words of highest degree (Huang et al., fig. 1), in the order of the text.

    Content words that tie for second place are all kept, up to three words.
    """
    degree = degrees(tree)
    words = [index for index, word in enumerate(tree.words) if any(map(str.isalnum, word))]
    ranked = sorted(words, key=lambda index: (-degree[index], tree.tags[index] not in _CONTENT))
    tied = [index for index in ranked[2:3] if degree[index] == degree[ranked[1]] and tree.tags[index] in _CONTENT]
    return sorted([*ranked[:2], *tied])
