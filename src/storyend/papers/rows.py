"""One row of a table, with one seed: what it needs, and how it is trained, run and recorded."""

from __future__ import annotations

import json
import shutil
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import date
from importlib import metadata
from pathlib import Path
from typing import Any

from storyend.errors import StoryEndError
from storyend.evaluation.tasks import Task
from storyend.files.knowledge import read_triples
from storyend.files.options import ReadOptions
from storyend.files.outputs import read_outputs
from storyend.files.reading import Reading
from storyend.models.adapted import Adapted
from storyend.models.table import architecture_class
from storyend.models.writers.mgcn_dp import MgcnDp
from storyend.models.writers.word_writer import WordWriter
from storyend.nn.hardware import Hardware, cpu_name
from storyend.options import Request
from storyend.papers.inputs import SOURCES
from storyend.papers.recipes import Recipe, Row
from storyend.papers.results import EndingLoss, Record
from storyend.pretrained.extra import has_extra
from storyend.records import Story
from storyend.sources.base import Loaded, LoadOptions
from storyend.sources.table import load, needs_extra, require_known
from storyend.sources.torch_models import TorchModel
from storyend.storage import checkpoint
from storyend.storage.atomic import write_json
from storyend.text.graphs import kept_heads
from storyend.text.stories import fingerprint
from storyend.training.plan import split_settings
from storyend.training.run import Run

DATA = {"stories": ("roc-train", "roc-validation", "roc-test"), "cloze": ("cloze-validation", None, "cloze-test")}
DONE = "done.json"  # the settings of a training that ran to its end
# A writer's training time, relative to the cpu budget's. The paper has ten times the epochs, at four times the size.
_TIME_FACTORS = {"long": 4, "paper": 40}


@dataclass(frozen=True)
class Bench:
    """What all the rows of one `reproduce` share."""

    recipe: Recipe
    task: str
    budget: str
    files: Mapping[str, str]
    out: Path
    overrides: Mapping[str, Any]
    device: str | None
    plugins: Collection[str]
    on_step: Callable[[int, int], None]

    @property
    def load_options(self) -> LoadOptions:
        # A private copy, whose parameters can be counted before inference merges and packs them.
        return LoadOptions(self.device, plugins=frozenset(self.plugins), private=True)


@dataclass(frozen=True)
class Job:
    bench: Bench
    name: str
    seed: int = 0

    @property
    def row(self) -> Row:
        return self.bench.recipe.rows[self.name]

    @property
    def parent(self) -> Job | None:
        """Below the paper's budget, a variant is its parent's weights, run with the changed settings."""
        reuses = self.row.variant_of and self.bench.budget != "paper"
        return Job(self.bench, self.row.variant_of or "", self.seed) if reuses else None

    @property
    def architecture(self) -> str | None:
        return self.bench.recipe.rows[self.row.variant_of or self.name].architecture

    @property
    def folder(self) -> Path:
        return self.bench.out / "runs" / self.name / f"seed-{self.seed}"

    @property
    def minutes(self) -> float:
        if self.bench.budget == "cpu" or self.parent or not self.architecture:
            return self.row.minutes
        cpu_minutes = self.bench.recipe.rows[self.row.variant_of or self.name].minutes
        return cpu_minutes * (_TIME_FACTORS[self.bench.budget] if self.bench.task == "stories" else 2)

    def lacks(self) -> list[str]:
        """Where to get what is missing. Word vectors help, but a row can do without."""
        train, validation, test = DATA[self.bench.task]
        inputs = [kind for kinds in self.bench.recipe.inputs(self.name).values() for kind in _listed(kinds)]
        kinds = [test, self.row.outputs, *((train, validation, *inputs) if self.architecture else ())]
        missing = [
            SOURCES.get(kind, kind) for kind in kinds if kind not in (None, "vectors", *self.bench.files) and kind
        ]
        adapted = issubclass(self._class(), Adapted) if self.architecture else needs_extra(self.row.model or "")
        if adapted and not has_extra():
            missing.append('the extra `pretrained`: pip install "storyend[pretrained]"')
        return list(dict.fromkeys(missing))

    def check(self) -> None:
        """Raises what training would, before any row is trained."""
        try:
            Request.of({key: value for key, value in self.row.write.items() if key != "judge"})
            if self.architecture:
                config, _ = split_settings(self._class(), self._settings(), {})
                if self._class().learns_from != self.bench.task:
                    raise StoryEndError(f"{self.architecture} does not belong in this table. Name another.")
                read_triples(getattr(config, "knowledge", ()))
            elif self.row.model:
                require_known(self.row.model, self.bench.load_options)
        except StoryEndError as error:
            raise StoryEndError(f"the row {self.name}: {error}") from error

    def described(self, task: Task[Story]) -> Record:
        """What makes this the row that it is. A record that agrees on all of it need not be made again."""
        settings = self.bench.recipe.settings(self.name, self.bench.budget) | dict(self.bench.overrides)
        described = {
            "row": self.name,
            "seed": self.seed,
            "budget": self.bench.budget if self.architecture else None,
            "architecture": self.architecture,
            "model": self.row.model,
            "settings": settings if self.architecture else {},
            "write": self.row.write,
            "test data": fingerprint([(str(story), story.ending, story.candidates) for story in task.records]),
        }
        return dict(json.loads(json.dumps(described)))

    def run(self, task: Task[Story]) -> tuple[Record, list[str], list[EndingLoss]]:
        """The row's record, its outputs on the test set, and its losses on the validation set."""
        if self.row.outputs:
            file, ids = self.bench.files[self.row.outputs], [story.id for story in task.records]
            return self.described(task), read_outputs(file, ids, choices=self.bench.task == "cloze"), []
        loaded = load(self.row.model or self._trained(), self.bench.load_options)
        facts = self._facts(loaded.require(task.wants), task)
        losses = self._validation_losses(loaded)
        if isinstance(loaded, TorchModel):
            loaded.model.for_inference(loaded.hardware)
        task.write_options = {"seed": self.seed, **self.row.write}
        task.load_options = self.bench.load_options
        started = time.process_time()
        outputs = []
        for output in task.run(loaded):
            outputs.append(output)
            self.bench.on_step(len(outputs), len(task.records))
        facts["test minutes"] = round((time.process_time() - started) / 60, 1)
        return self.described(task) | facts, outputs, losses

    def _validation_losses(self, loaded: Loaded) -> list[EndingLoss]:
        file = self.bench.files.get("roc-validation")
        if not (file and isinstance(loaded, TorchModel) and isinstance(loaded.model, WordWriter)):
            return []
        stories = list(Reading(file, ReadOptions(), references=True).records(announce=False))
        with loaded.hardware.inference():
            return [EndingLoss(*loss) for loss in loaded.model.ending_losses(stories)]

    def _trained(self) -> Path:
        bench = self.bench
        if self.parent:
            source = self.parent._trained()
            shutil.copytree(source, self.folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("resume*", "logs"))
            manifest = checkpoint.read_manifest(source)
            changed = manifest.config | self.row.settings | self.row.cpu
            checkpoint.write_manifest(self.folder, checkpoint.Manifest(manifest.architecture, changed))
        elif not (self.folder / DONE).exists() or checkpoint.read_json(self.folder, DONE) != self._settings():
            train, validation, _ = DATA[bench.task]
            Run(
                self.architecture or "",
                [bench.files[train]],
                validation and bench.files[validation],
                self.folder,
                base=None,
                settings=self._settings(),
                options=ReadOptions(),
                hardware=Hardware.of(bench.device, "auto"),
                plugins=bench.plugins,
                resume=self.folder.exists(),
                on_step=bench.on_step,
            )()
            write_json(self.folder / DONE, self._settings())
        return self.folder

    def _settings(self) -> dict[str, Any]:
        bench = self.bench
        input_files = {
            key: bench.files[kinds] if isinstance(kinds, str) else [bench.files[kind] for kind in kinds]
            for key, kinds in bench.recipe.inputs(self.name).items()
            if set(_listed(kinds)) <= bench.files.keys()
        }
        return (
            input_files | bench.recipe.settings(self.name, bench.budget) | dict(bench.overrides) | {"seed": self.seed}
        )

    def _facts(self, loaded: Loaded, task: Task[Story]) -> Record:
        facts: Record = {
            "processor": cpu_name(),
            "storyend": metadata.version("storyend"),
            "date": date.today().isoformat(),
        }
        if not isinstance(loaded, TorchModel):
            return facts
        model, record = loaded.model, loaded.record
        data = {key: value for key, value in record.items() if key.endswith(" data")}
        facts |= {
            "data": {**record.get("data", {}), **data},
            "vectors": Path(getattr(model.config, "vectors", None) or "").name or None,
            "validation": record.get("validation"),
            "parameters": model.parameter_count(),
            "minutes": None if self.parent else record.get("processor_minutes"),
            "device": loaded.hardware.device.type,
        }
        if self.row.model:  # its minutes were spent on the machine that trained it
            facts["processor"] = record.get("processor", "an unrecorded CPU")
        if isinstance(model, MgcnDp) and (dropped := model.config.drop_relations):
            trees = model.parser.parse_cached([text for story in task.records for text in story.sentences])
            facts["arcs removed"] = 0
            for tree in trees:
                heads = zip(tree.heads, kept_heads(tree, dropped), strict=True)
                facts["arcs removed"] += sum(before != after for before, after in heads)
        return facts

    def _class(self) -> Any:
        return architecture_class(self.architecture or "", self.bench.plugins)


def _listed(kinds: str | list[str]) -> list[str]:
    return [kinds] if isinstance(kinds, str) else kinds
