"""For each kind of data: which kind of model it tests, how that model is run, and how outputs are scored.

Every system is reduced to one string for each item, so that a model and a file of outputs are scored the same way.
"""

from __future__ import annotations

import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import metadata
from typing import Any, ClassVar, Generic, TypeVar

from storyend.errors import StoryEndError
from storyend.evaluation.added_metrics import Added
from storyend.evaluation.floors import choice_floors, ending_floors, pair_floors
from storyend.evaluation.pitfalls import has_spaced_punctuation, order_warning, pitfalls
from storyend.inference.judge import Judge
from storyend.inference.writer import Writer
from storyend.metrics.attachment import ParseItem
from storyend.metrics.commonest import collapse_warning, commonest
from storyend.metrics.conventions import CONVENTIONS
from storyend.metrics.scoring import ending_items, score_systems
from storyend.metrics.table import CHOICE_METRICS, METRICS, PARSE_METRICS
from storyend.records import NLI_LABELS, Choice, Commonest, Pair, Record, Score, Story, Tree, Written
from storyend.sources.base import Kind, Loaded, LoadOptions
from storyend.storage.journal import Journal

_BATCH = 128
_FINAL_PUNCTUATION = re.compile(r"([.,!?]+)(?= |$)")

RecordT = TypeVar("RecordT", bound=Record, covariant=True)


@dataclass
class Task(ABC, Generic[RecordT]):
    """A test set, and the way to score systems on it.

    `wants` names the kind of model that it tests. `records` are its items. `convention` names the tokeniser for
    written endings, and `write_options` are passed to a writer. `load_options` are for a judge that a writer brings.
    Writers and judges keep their results in `journal`. `added_metrics` follow the defaults for written endings.
    `is_swapped` says that each cloze item has another item's story.
    """

    wants: ClassVar[Kind]
    records: Sequence[RecordT]
    convention: str
    write_options: Mapping[str, Any] = field(default_factory=dict)
    load_options: LoadOptions = field(default_factory=LoadOptions)
    journal: Journal | None = None
    added_metrics: Mapping[str, Added] = field(default_factory=dict)
    is_swapped: bool = False

    @abstractmethod
    def references(self) -> list[str]:
        """The correct output for each item."""

    @abstractmethod
    def run(self, loaded: Loaded) -> Iterable[str]:
        """A model's output for each item."""

    @abstractmethod
    def scores(self, runs: Sequence[Sequence[str]], seeds: Sequence[int] | None = None) -> list[dict[str, Score]]:
        """Each system's scores, from its runs' outputs. The paired tests are against the first system.

        `seeds` says how many of the runs, in order, belong to each system; by default, one.
        """

    @abstractmethod
    def signature(self) -> str:
        """Identifies the version, the method and the references. Scores are comparable only if it is the same."""

    def floors(self) -> dict[str, list[str]]:
        """The outputs of the baselines that need no model, by name."""
        return {}

    def checked(self, name: str, outputs: Sequence[str]) -> Sequence[str]:
        """Another program's `outputs`, validated and in the form that `scores` takes. Errors call them `name`."""
        return outputs

    def warnings(self, outputs: Sequence[str]) -> Iterable[str]:
        """What in a system's outputs would make its score misleading."""
        return ()

    def commonest(self, outputs: Sequence[str]) -> Commonest | None:
        """What a system writes most often."""
        return None

    def order_warning(self, outputs: Sequence[str]) -> str | None:
        """A warning if another program's outputs seem to be in another order than the items."""
        return None

    def _signature(self, method: str, references: Iterable[str]) -> str:
        digest = hashlib.sha256("\n".join(references).encode(errors="replace")).hexdigest()[:12]
        return f"storyend:{metadata.version('storyend')}|{method}|count:{len(self.records)}|references:{digest}"


class Endings(Task[Story]):
    """An output is a written ending."""

    wants = "writer"

    def references(self) -> list[str]:
        return [story.ending or "" for story in self.records]

    def run(self, loaded: Loaded) -> Iterator[str]:
        quiet = replace(self.load_options, quiet=True)  # not all of the options are the user's
        results = Writer(loaded, quiet, self.journal).write_many(self.records, **self.write_options)
        for result in results:
            if isinstance(result, Written):
                yield result.endings[0].text if result.endings else ""

    def scores(self, runs: Sequence[Sequence[str]], seeds: Sequence[int] | None = None) -> list[dict[str, Score]]:
        stories = [str(story) for story in self.records]
        references = [story.references for story in self.records]
        metrics = METRICS | {name: added.metric for name, added in self.added_metrics.items()}
        return score_systems(ending_items(stories, runs, references, self.convention), metrics, seeds)

    def signature(self) -> str:
        tokenise = CONVENTIONS[self.convention]
        references = []
        for story in self.records:
            references.append("\t".join(" ".join(tokenise(reference)) for reference in story.references))
        signature = self._signature(f"convention:{self.convention}", references)
        if self.added_metrics:
            signature += "|metrics:" + ",".join(sorted(added.signature for added in self.added_metrics.values()))
        return signature

    def floors(self) -> dict[str, list[str]]:
        if not all(story.sentences for story in self.records):
            return {}
        floors = ending_floors(self.records)
        if self.convention == "whitespace" and has_spaced_punctuation(self.references()):
            # Reading a story removes the spaces before its punctuation, and a floor should not lose points by that.
            for name, outputs in floors.items():
                floors[name] = [_FINAL_PUNCTUATION.sub(r" \1", output) for output in outputs]
        return floors

    def warnings(self, outputs: Sequence[str]) -> Iterable[str]:
        yield from pitfalls(outputs, self.records, self.convention)
        if warning := collapse_warning(outputs, self.references()):
            yield warning

    def commonest(self, outputs: Sequence[str]) -> Commonest:
        return commonest(outputs)

    def order_warning(self, outputs: Sequence[str]) -> str | None:
        return order_warning(outputs, self.records)


class Choices(Task[Story]):
    """An output is the chosen ending's number, or the numbers of the endings that tie, with spaces between."""

    wants: ClassVar[Kind] = "judge"

    def references(self) -> list[str]:
        return [str(story.label) for story in self.records]

    def run(self, loaded: Loaded) -> Iterator[str]:
        # A model is compared with others by what it learned. The bundled judges are scored as they ship.
        judge = Judge(loaded, self.load_options, self.journal, checks=loaded.is_bundled_judge)
        for choice in judge.choose_many(self.records):
            assert isinstance(choice, Choice)
            yield " ".join(str(number) for number, rank in enumerate(choice.ranks, start=1) if rank == 1)

    def scores(self, runs: Sequence[Sequence[str]], seeds: Sequence[int] | None = None) -> list[dict[str, Score]]:
        return _accuracies(runs, self.references(), seeds)

    def signature(self) -> str:
        right_endings = [story.candidates[story.label - 1] for story in self.records if story.label]
        return self._signature("accuracy|swapped" if self.is_swapped else "accuracy", right_endings)

    def floors(self) -> dict[str, list[str]]:
        return choice_floors(self.records)

    def checked(self, name: str, outputs: Sequence[str]) -> Sequence[str]:
        for number, (output, story) in enumerate(zip(outputs, self.records, strict=True), start=1):
            ending_numbers = {str(index + 1) for index in range(len(story.candidates))}
            if not ending_numbers.issuperset(output.split()):
                raise StoryEndError(
                    f"{name}, output {number}: {output[:30]!r} is out of range. "
                    f"Give the chosen ending's number, from 1 to {len(story.candidates)}."
                )
        return outputs


class Pairs(Task[Pair]):
    """An output is the name of an NLI label."""

    wants = "nli"

    def references(self) -> list[str]:
        return [pair.label for pair in self.records]

    def run(self, loaded: Loaded) -> Iterator[str]:
        for start in range(0, len(self.records), _BATCH):
            for probabilities in loaded.entailments(self.records[start : start + _BATCH]):
                yield NLI_LABELS[probabilities.index(max(probabilities))]

    def scores(self, runs: Sequence[Sequence[str]], seeds: Sequence[int] | None = None) -> list[dict[str, Score]]:
        return _accuracies(runs, self.references(), seeds)

    def signature(self) -> str:
        return self._signature("accuracy", (f"{pair.hypothesis} {pair.label}" for pair in self.records))

    def floors(self) -> dict[str, list[str]]:
        return pair_floors(self.records)

    def checked(self, name: str, outputs: Sequence[str]) -> Sequence[str]:
        # A label may be given by its name or by its index. An empty output counts as wrong.
        label_by_spelling = {"": ""}
        for index, label in enumerate(NLI_LABELS):
            label_by_spelling[label] = label
            label_by_spelling[str(index)] = label
        for number, output in enumerate(outputs, start=1):
            if output.lower() not in label_by_spelling:
                raise StoryEndError(
                    f"{name}, output {number}: {output[:30]!r} is not a label. Use {', '.join(NLI_LABELS)}."
                )
        return [label_by_spelling[output.lower()] for output in outputs]


class Parses(Task[Tree]):
    """An output is a tree as JSON: its words, tags, heads and relations."""

    wants = "parser"

    def references(self) -> list[str]:
        return [_tree_as_json(tree) for tree in self.records]

    def run(self, loaded: Loaded) -> Iterator[str]:
        return (_tree_as_json(tree) for tree in loaded.reparse(self.records))

    def scores(self, runs: Sequence[Sequence[str]], seeds: Sequence[int] | None = None) -> list[dict[str, Score]]:
        items_by_system = []
        for outputs in runs:
            parsed_trees = [Tree(*json.loads(output)) for output in outputs]
            items_by_system.append([ParseItem(*trees) for trees in zip(parsed_trees, self.records, strict=True)])
        return score_systems(items_by_system, PARSE_METRICS, seeds)

    def signature(self) -> str:
        return self._signature("attachment", self.references())

    def checked(self, name: str, outputs: Sequence[str]) -> Sequence[str]:
        raise StoryEndError("a treebank scores parsers only. Pass --model in place of --outputs.")


def _accuracies(
    runs: Sequence[Sequence[str]], references: Sequence[str], seeds: Sequence[int] | None
) -> list[dict[str, Score]]:
    credits_by_run = [list(map(_credit, outputs, references)) for outputs in runs]
    return score_systems(credits_by_run, CHOICE_METRICS, seeds)


def _credit(output: str, reference: str) -> float:
    """1 for the right answer. Answers that tie share it."""
    answers = output.split()
    return answers.count(reference) / max(len(answers), 1)


def _tree_as_json(tree: Tree) -> str:
    return json.dumps([tree.words, tree.tags, tree.heads, tree.relations])


# By `Reading.holds`, which is also what says the type of the records.
TASKS: dict[str, type[Task[Any]]] = {"stories": Endings, "cloze": Choices, "nli": Pairs, "treebank": Parses}
