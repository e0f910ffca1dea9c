"""Loads spaCy pipelines."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from storyend.errors import StoryEndError

if TYPE_CHECKING:
    from spacy.language import Language


@contextmanager
def fast_matrices() -> Iterator[None]:
    """Layers built in here multiply with NumPy's BLAS, which is several times faster than thinc's."""
    from thinc.api import NumpyOps, get_current_ops, set_current_ops

    before = get_current_ops()
    set_current_ops(NumpyOps(use_blis=False))
    try:
        yield
    finally:
        set_current_ops(before)


def load_pipeline(name: str | Path, *, purpose: str) -> Language:
    import spacy

    try:
        with fast_matrices():
            return spacy.load(name, exclude=["ner", "lemmatizer"])
    except OSError as error:
        raise StoryEndError(
            f"{name} is neither a file nor a spaCy pipeline, so it cannot give the {purpose}. "
            "Check the name, or install the pipeline."
        ) from error
