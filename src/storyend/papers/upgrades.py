"""Keeps a `reproduce` folder usable after the papers' recipe has changed."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from storyend.papers.recipes import Recipe, SharedSettings
from storyend.papers.results import Results
from storyend.papers.rows import DONE
from storyend.storage import checkpoint

log = logging.getLogger(__name__)

_SECTION = "stock-penalty"
_KEY = "stock_penalty"


def keep_folders_recipe(recipe: Recipe, budget: str, out: Path) -> None:
    """Takes the stock penalty out of `recipe` if `out` has rows from before it, so that all its rows share a recipe."""
    rows = [name for name, row in recipe.rows.items() if _SECTION in row.like and _KEY in recipe.settings(name, budget)]
    if any(_KEY not in settings for settings in _stored_settings(out, rows)):
        recipe.shared[_SECTION] = SharedSettings()
        log.info("%s was begun without a stock penalty, and goes on without one", out)


def _stored_settings(out: Path, rows: Collection[str]) -> Iterator[Mapping[str, object]]:
    """The settings of the finished records and trainings of `rows`."""
    results = Results(out / "results")
    for name in rows:
        for record in results.seeds(name):
            yield record["settings"]
        for path in (out / "runs" / name).glob(f"*/{DONE}"):
            yield checkpoint.read_json(path.parent, DONE)
