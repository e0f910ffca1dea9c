"""Dependency trees as undirected arcs."""

from __future__ import annotations

from collections.abc import Collection

from storyend.records import Tree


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
