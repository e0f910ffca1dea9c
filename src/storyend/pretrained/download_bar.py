"""The Hub's progress bar, which also reports to a watcher. The library has no other hook."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from huggingface_hub.utils.tqdm import tqdm

from storyend.progress import Step, current_watcher

_BAR_OF_SAVED_BYTES = "huggingface_hub.snapshot_download"  # its other bars count files, and bytes on the wire


def watched_bar(model: str) -> type[tqdm]:
    """A `tqdm_class` for downloading `model`."""
    watcher = current_watcher()
    lock = threading.Lock()  # each file has a thread of its own

    class WatchedBar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            self._is_watched = kwargs.get("name") == _BAR_OF_SAVED_BYTES
            self._bytes = 0  # a bar that is not shown does not count
            initialise: Callable[..., None] = super().__init__  # the library gives it no types
            initialise(*args, **kwargs)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            if self._is_watched:
                with lock:
                    self._bytes += int(n or 0)
                    watcher(Step("download", model, self._bytes, int(self.total or 0)))

    return WatchedBar
