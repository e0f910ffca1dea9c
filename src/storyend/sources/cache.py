"""Keeps the last few models loaded, for as long as their files do not change."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from pathlib import Path
from weakref import WeakValueDictionary

from storyend.sources.base import Loaded

_KEPT = 8
_models: OrderedDict[Hashable, Loaded] = OrderedDict()
_loading: WeakValueDictionary[Hashable, threading.Lock] = WeakValueDictionary()  # a lock for each key in use
_lock = threading.Lock()  # never held during a load, which may be a long download


def shared(key: Hashable, location: Path | None, load: Callable[[], Loaded]) -> Loaded:
    """The model that `load` gave for this key. `location` is the file or folder that it is read from."""
    key = (key, _file_times(location))
    with _lock:
        key_lock = _loading.setdefault(key, threading.Lock())
    with key_lock:
        with _lock:
            loaded = _models.get(key)
        if loaded is None:
            loaded = load()
        with _lock:
            _models[key] = loaded
            _models.move_to_end(key)
            if len(_models) > _KEPT:
                _models.popitem(last=False)
    return loaded


def clear() -> None:
    with _lock:
        _models.clear()


def _file_times(location: Path | None) -> tuple[tuple[Path, int], ...]:
    if location is None:
        return ()
    paths = sorted(location.iterdir()) if location.is_dir() else [location]
    return tuple((path.resolve(), path.stat().st_mtime_ns) for path in paths if path.is_file())
