"""For each kind of data: which model it tests, how that is run, and how outputs are scored.

Every system comes down to one string an item, so that a model and a file of outputs are scored alike.
"""

from __future__ import annotations

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, field
from importlib import metadata
from typing import TYPE_CHECKING, Any, ClassVar

from storyend.errors import StoryEndError
from storyend.evaluation.floors import choice_floors, ending_floors, pair_floors
from storyend.evaluation.pitfalls import is_spaced, pitfalls
from storyend.metrics.attachment import attachment_counts
from storyend.metrics.bootstrap import bootstrap, mean_scores, ratio
from storyend.metrics.conventions import CONVENTIONS
from storyend.metrics.overlap import overlap_scores
from storyend.records import NLI_LABELS, Choice, Score, Tree, Written

if TYPE_CHECKING:
    from storyend.inference.loading import Loaded

_BATCH = 128


@dataclass
class Task(ABC):
    wants: ClassVar[str]
    records: Sequence[Any]
    convention: str
    write_options: Mapping[str, Any] = field(default_factory=dict)

    @abstractmethod
    def references(self) -> list[str]: ...

    @abstractmethod
    def run(self, loaded: Loaded) -> Iterable[str]: ...

    @abstractmethod
    def scores(self, systems: Sequence[Sequence[str]]) -> list[dict[str, Score]]: ...

    def floors(self) -> dict[str, list[str]]:
        return {}

    def checked(self, name: str, outputs: Sequence[str]) -> Sequence[str]:
        """Another program's outputs, as `scores` takes them."""
        return outputs

    def warnings(self, outputs: Sequence[str]) -> Iterable[str]:
        return ()

    def signature(self) -> str:
        return self._signed("accuracy", self.references())

    def _signed(self, method: str, references: Iterable[str]) -> str:
        digest = hashlib.sha256("\n".join(references).encode(errors="replace")).hexdigest()[:12]
        return f"storyend:{metadata.version('storyend')}|{method}|count:{len(self.records)}|references:{digest}"


class Endings(Task):
    wants = "a writer"

    def references(self) -> list[str]:
        return [story.ending for story in self.records]

    def run(self, loaded: Loaded) -> Iterator[str]:
        from storyend.inference.writer import Writer

        results = Writer(loaded).write_many(self.records, **self.write_options)
        return (result.endings[0].text for result in results if isinstance(result, Written))

    def scores(self, systems: Sequence[Sequence[str]]) -> list[dict[str, Score]]:
        return overlap_scores([self._tokens(outputs) for outputs in systems], self._tokens(self.references()))

    def floors(self) -> dict[str, list[str]]:
        floors = ending_floors(self.records) if all(story.sentences for story in self.records) else {}
        if self.convention != "whitespace" or not is_spaced(self.references()):
            return floors
        # Stories are closed up when they are read, and a floor should not lose by that.
        return {name: [re.sub(r"([.,!?]+)(?= |$)", r" \1", text) for text in texts] for name, texts in floors.items()}

    def warnings(self, outputs: Sequence[str]) -> Iterable[str]:
        return pitfalls(outputs, self.records, self.convention)

    def signature(self) -> str:
        return self._signed(f"convention:{self.convention}", map(" ".join, self._tokens(self.references())))

    def _tokens(self, texts: Iterable[str]) -> list[list[str]]:
        return list(map(CONVENTIONS[self.convention], texts))


class Choices(Task):
    """An output is the chosen ending's number, or with spaces those of the endings that tie."""

    wants = "a judge"

    def references(self) -> list[str]:
        return [str(story.label) for story in self.records]

    def run(self, loaded: Loaded) -> Iterator[str]:
        from storyend.inference.judge import Judge

        for choice in Judge(loaded).choose_many(self.records):
            assert isinstance(choice, Choice)
            yield " ".join(str(number) for number, rank in enumerate(choice.ranks, start=1) if rank == 1)

    def scores(self, systems: Sequence[Sequence[str]]) -> list[dict[str, Score]]:
        def credit(output: str, right: str) -> float:
            chosen = output.split()
            return chosen.count(right) / max(len(chosen), 1)

        return mean_scores("accuracy", [list(map(credit, outputs, self.references())) for outputs in systems])

    def floors(self) -> dict[str, list[str]]:
        return choice_floors(self.records)

    def checked(self, name: str, outputs: Sequence[str]) -> Sequence[str]:
        for number, (output, story) in enumerate(zip(outputs, self.records, strict=True), start=1):
            if not set(output.split()) <= set(map(str, range(1, len(story.candidates) + 1))):
                raise StoryEndError(
                    f"{name}, output {number}: {output[:30]!r} is out of range. "
                    f"Give the chosen ending's number, from 1 to {len(story.candidates)}."
                )
        return outputs

    def signature(self) -> str:
        return self._signed("accuracy", (story.candidates[story.label - 1] for story in self.records))


class Pairs(Choices):
    """An output is a label's name."""

    wants = "an NLI model"

    def references(self) -> list[str]:
        return [pair.label for pair in self.records]

    def run(self, loaded: Loaded) -> Iterator[str]:
        for start in range(0, len(self.records), _BATCH):
            with loaded.running():
                labels = loaded.model.classify(self.records[start : start + _BATCH]).argmax(dim=1).tolist()
            yield from (NLI_LABELS[label] for label in labels)

    def floors(self) -> dict[str, list[str]]:
        return pair_floors(self.records)

    def checked(self, name: str, outputs: Sequence[str]) -> Sequence[str]:
        labels = {label: label for label in (*NLI_LABELS, "")} | {str(k): label for k, label in enumerate(NLI_LABELS)}
        for number, output in enumerate(outputs, start=1):
            if output.lower() not in labels:
                raise StoryEndError(
                    f"{name}, output {number}: {output[:30]!r} is no label. Use {', '.join(NLI_LABELS)}."
                )
        return [labels[output.lower()] for output in outputs]

    def signature(self) -> str:
        return self._signed("accuracy", (f"{pair.hypothesis} {pair.label}" for pair in self.records))


class Parses(Task):
    """An output is a tree as JSON: its words, tags, heads and relations."""

    wants = "a parser"

    def references(self) -> list[str]:
        return [json.dumps(astuple(tree)[:4]) for tree in self.records]

    def run(self, loaded: Loaded) -> Iterator[str]:
        return (json.dumps(astuple(tree)[:4]) for tree in loaded.model.parse(self.records))

    def scores(self, systems: Sequence[Sequence[str]]) -> list[dict[str, Score]]:
        parsed = [[Tree(*json.loads(output)) for output in outputs] for outputs in systems]
        counts = [attachment_counts(trees, self.records) for trees in parsed]
        return bootstrap(counts, {"las": ratio(1, 2), "uas": ratio(0, 2)})

    def checked(self, name: str, outputs: Sequence[str]) -> Sequence[str]:
        raise StoryEndError("a treebank scores parsers only. Pass --model in place of --outputs.")

    def signature(self) -> str:
        return self._signed("attachment", self.references())


TASKS: dict[str, type[Task]] = {"stories": Endings, "cloze": Choices, "nli": Pairs, "treebank": Parses}
