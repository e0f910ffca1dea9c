"""Keeps slow results, such as parses, between training runs."""

from __future__ import annotations

import json
import logging
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from storyend.errors import StoryEndError

log = logging.getLogger(__name__)
_CHUNK = 4096


def cache_folder() -> Path:
    return Path(os.environ.get("STORYEND_CACHE") or user_cache_path("storyend"))


def cached(name: str, texts: Sequence[str], compute: Callable[[list[str]], Sequence[Any]]) -> list[Any]:
    """`compute`'s JSON-like value for each text. `name` must change when `compute` does."""
    path = cache_folder() / f"{name}.sqlite"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=600)) as store:
            return _fill(store, texts, compute)
    except (sqlite3.Error, OSError) as error:
        raise StoryEndError(
            f"the cache {path} cannot be used ({error}). Delete it, or set STORYEND_CACHE to another folder."
        ) from error


def _fill(store: sqlite3.Connection, texts: Sequence[str], compute: Callable[[list[str]], Sequence[Any]]) -> list[Any]:
    store.execute("create table if not exists results (text text primary key, value text)")
    query = "select value from results where text = ?"
    values = {text: next(chain(*store.execute(query, (text,))), None) for text in texts}
    missing = [text for text, value in values.items() if value is None]
    if len(missing) > _CHUNK:
        log.info("preparing %s sentences; later runs take them from the cache", f"{len(missing):,}")
    for start in range(0, len(missing), _CHUNK):
        chunk = missing[start : start + _CHUNK]
        fresh = dict(zip(chunk, map(json.dumps, compute(chunk)), strict=True))
        with store:
            store.executemany("insert or replace into results values (?, ?)", fresh.items())
        values.update(fresh)
    return [json.loads(values[text] or "null") for text in texts]
