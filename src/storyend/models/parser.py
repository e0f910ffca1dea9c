"""The dependency parser as a model that `train` fits and `evaluate` scores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from pydantic import Field

from storyend.metrics.attachment import attachment_counts
from storyend.models.base import FittedModel
from storyend.records import Tree
from storyend.settings import Settings
from storyend.storage import checkpoint
from storyend.text.parser import PIPELINE, Parser
from storyend.text.parser_training import fit_pipeline
from storyend.text.pipelines import fast_matrices


class ParserConfig(Settings):
    width: int = Field(96, ge=4)
    depth: int = Field(4, ge=1)
    dropout: float = Field(0.1, ge=0, lt=1)
    lower_case: float = Field(0.1, ge=0, le=1)


class ParserModel(FittedModel):
    Config = ParserConfig
    learns_from = "treebank"
    training_defaults = {"epochs": 14, "batch_size": 48, "learning_rate": 3e-3}  # noqa: RUF012

    def __init__(self, config: ParserConfig, pipeline: Path, scratch: object = None) -> None:
        """`scratch` keeps a temporary folder alive for as long as the model."""
        self.config = config
        self.pipeline = pipeline
        self.parser = Parser(pipeline)
        self._scratch = scratch

    @classmethod
    def fit(
        cls, config: ParserConfig, records: Sequence[Tree], training: Any, on_step: Callable[[int, int], None]
    ) -> Self:
        run_settings = training.model_dump(include={"epochs", "max_steps", "batch_size", "learning_rate", "seed"})
        with fast_matrices():
            nlp = fit_pipeline(records, **config.model_dump(), **run_settings, on_step=on_step)
        scratch = TemporaryDirectory()
        nlp.to_disk(Path(scratch.name, PIPELINE))
        return cls(config, Path(scratch.name, PIPELINE), scratch)

    def parse(self, gold: Sequence[Tree]) -> list[Tree]:
        """Parses each sentence from its raw text, so that tokenisation errors count too."""
        texts = [tree.text or " ".join(tree.words) for tree in gold]
        return self.parser.parse([" ".join(text.split()) for text in texts])

    def validate(self, records: Sequence[Tree]) -> dict[str, float]:
        unlabelled, labelled, words = attachment_counts(self.parse(records), records).sum(axis=0)
        return {"uas": float(100 * unlabelled / words), "las": float(100 * labelled / words)}

    def save(self, folder: Path, *, half: bool = False) -> None:
        checkpoint.copy_folder(self.pipeline, folder / PIPELINE)

    @classmethod
    def load(cls, folder: Path, config: ParserConfig) -> Self:
        return cls(config, folder / PIPELINE)

    def provenance(self) -> dict[str, Any]:
        return {"parser": self.parser.hash}
