"""Sentences to dependency trees."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import astuple
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from storyend.errors import StoryEndError
from storyend.records import Tree
from storyend.storage import checkpoint
from storyend.storage.cache import cached
from storyend.text.pipelines import load_pipeline

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

BUNDLED_PARSER = "parser"
PIPELINE = "pipeline"


class Parser:
    """A spaCy pipeline, in a folder or a package, that is loaded when it is first needed."""

    def __init__(self, source: Path | str) -> None:
        self.source = source
        self._lock = threading.Lock()

    @cached_property
    def hash(self) -> str:
        if isinstance(self.source, Path):
            return checkpoint.folder_hash(self.source)
        return f"{self.source}-{metadata.version(self.source)}"

    @cached_property
    def _nlp(self) -> Language:
        if isinstance(self.source, Path):
            with checkpoint.reading(self.source.parent, self.source.name):
                nlp = load_pipeline(self.source, purpose="parses")
        else:
            nlp = load_pipeline(self.source, purpose="parses")
        if "parser" not in nlp.pipe_names:
            raise StoryEndError(f"the pipeline {self.source} has no parser. Name one that has.")
        return nlp

    def parse(self, sentences: Sequence[str]) -> list[Tree]:
        # Outside a memory zone, spaCy's vocabulary keeps every word that it has ever met.
        with self._lock, self._nlp.memory_zone():
            docs = self._nlp.pipe(map(self._one_sentence, sentences), batch_size=256)
            return [_tree(doc) for doc in docs]

    def tokenise(self, sentences: Sequence[str]) -> list[list[str]]:
        with self._lock, self._nlp.memory_zone():
            return [[token.text for token in self._nlp.make_doc(text)] for text in sentences]

    def parse_cached(self, sentences: Sequence[str]) -> list[Tree]:
        """For training, which may store on disk. With a full cache, spaCy is never imported."""
        stored = cached(
            f"trees-{self.hash}", sentences, lambda fresh: [astuple(tree)[:4] for tree in self.parse(fresh)]
        )
        return [Tree(*map(tuple, parts)) for parts in stored]  # type: ignore[arg-type]

    def tokenise_cached(self, sentences: Sequence[str]) -> list[list[str]]:
        return cached(f"tokens-{self.hash}", sentences, self.tokenise)

    def _one_sentence(self, text: str) -> Doc:
        doc = self._nlp.make_doc(text)
        for token in doc:
            token.is_sent_start = token.i == 0
        return doc


def _tree(doc: Doc) -> Tree:
    heads = [token.head.i for token in doc]
    relations = [token.dep_.lower() for token in doc]
    root, *other_roots = [index for index, head in enumerate(heads) if head == index]
    for index in other_roots:
        heads[index], relations[index] = root, "dep"
    tags = tuple(token.pos_ or token.tag_ for token in doc)
    return Tree(tuple(token.text for token in doc), tags, tuple(heads), tuple(relations))


def load_parser(name: str) -> Parser:
    """The bundled parser, a folder that `train parser` or spaCy wrote, or an installed pipeline."""
    if name == BUNDLED_PARSER:
        return _bundled()
    for folder in (Path(name, PIPELINE), Path(name)):
        if (folder / "config.cfg").is_file():
            return Parser(folder)
    if name and not any(metadata.distributions(name=name)):
        raise StoryEndError(
            f"there is no parser named {name}. Name a folder that `storyend train parser` wrote, "
            "or install that spaCy pipeline."
        )
    return Parser(name)


@cache
def _bundled() -> Parser:
    return Parser(checkpoint.BUNDLED / BUNDLED_PARSER / PIPELINE)
