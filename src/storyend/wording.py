"""Counts and lists, as messages word them."""

from collections.abc import Iterable


def count_of(count: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `2 rows`."""
    if count == 1:
        return f"1 {noun}"
    return f"{count} {plural or noun + 's'}"


def and_list(items: Iterable[object]) -> str:
    """`1`, `1 and 2`, `1, 2 and 3`."""
    *others, last = map(str, items)
    return f"{', '.join(others)} and {last}" if others else last
