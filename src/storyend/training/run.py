"""From files and settings to a checkpoint."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

from storyend.errors import StoryEndError
from storyend.files.options import ReadOptions
from storyend.models.adapted import Adapted
from storyend.models.base import FittedModel, Model, NeuralModel, Stage
from storyend.models.table import architecture_class
from storyend.nn.hardware import Hardware, cpu_name
from storyend.pretrained import PREFIX
from storyend.pretrained.hub_errors import HubRefused, HubUnreachable
from storyend.records import Record, Story, Trained
from storyend.settings import Settings
from storyend.sources.table import load_trainable
from storyend.sources.torch_models import TorchModel
from storyend.storage import checkpoint
from storyend.storage.atomic import replacing, write_json
from storyend.storage.opening import FileName
from storyend.text.stories import fingerprint, record_key
from storyend.training.data import hold_out, mean_words, read_records
from storyend.training.distributed import ProcessGroup, restarts
from storyend.training.folder import check_folder, claimed_folder, holds_work
from storyend.training.folds import cross_validate, folds_of, mean_figures
from storyend.training.loop import Loop
from storyend.training.losses import Diverged, measure
from storyend.training.plan import split_settings
from storyend.training.settings import Training
from storyend.training.state import RESUME, Progress, Weights, copied, using_weights

log = logging.getLogger(__name__)


@dataclass
class Run:
    """One training run. Call it to train.

    Attributes:
        architecture: a built-in architecture's name, or `package.module:Class`.
        train: the training files.
        validation: the validation file. Without one, part of the training data is held out.
        out: the folder that the checkpoint is written to.
        base: a model to fine-tune, or `None` to train a new one.
        settings: fields of the model's config and of `Training`, in one mapping.
        options: how the files are read.
        hardware: the device and the precision.
        plugins: the modules whose code a loaded checkpoint may run.
        resume: whether to continue the run that is in `out`.
        on_step: called with the steps done and the total, after each step.
        seen: collects the keys of the records that the model, and any model that it builds on, was trained on.
    """

    architecture: str
    train: Sequence[FileName]
    validation: FileName | None
    out: FileName
    base: FileName | None
    settings: Mapping[str, Any]
    options: ReadOptions
    hardware: Hardware
    plugins: Collection[str]
    resume: bool
    on_step: Callable[[int, int], None]
    seen: set[bytes] = field(default_factory=set)

    def __call__(self) -> Trained:
        self.processes = ProcessGroup.join(self.hardware)
        self.hardware = self.processes.hardware
        self.folder = Path(self.out)
        with self.hardware.exclusive(), ExitStack() as claim:
            with self.processes.leader_first():
                train = self._prepare(claim)
            progress = train()
        return Trained(str(self.folder), progress.step, progress.best_figures)

    def _prepare(self, claim: ExitStack) -> Callable[[], Progress]:
        """Checks the settings and the data, and holds the folder in `claim`. Returns a function that trains."""
        self.resume = self.resume or restarts() > 0
        # Naming a class to train is the user's consent to run its module.
        self.plugins = {*self.plugins, self.architecture.partition(":")[0]}
        architecture = architecture_class(self.architecture, self.plugins)
        if self.hardware.precision == "int8" and not issubclass(architecture, Adapted):
            raise StoryEndError(
                f"--precision int8 is for an adapter on a pretrained model, and {self.architecture} is not one. "
                "Leave --precision out."
            )
        if str(self.base).startswith(PREFIX) and issubclass(architecture, Adapted):
            self.base, self.settings = None, {**self.settings, "base": str(self.base)}
        base = None if self.base is None else self._base(self.base, architecture)
        inherited = base.model.config.model_dump() if base else {}
        config, training = split_settings(architecture, self.settings, inherited)
        if self.processes.is_leader:
            check_folder(self.folder, {"architecture": self.architecture, **training.model_dump()}, resume=self.resume)

        records, validation = self._read_data(architecture, training)
        self.words = mean_words(records)
        self.seen |= set(map(record_key, records))
        self.data = {"training data": fingerprint(records), "validation data": fingerprint(validation)}
        if extra_cells := [record.cells for record in records if isinstance(record, Story) and record.cells]:
            self.data["other columns' data"] = fingerprint(extra_cells)
        plan = {
            "architecture": self.architecture,
            "--from": base and checkpoint.file_hash(base.folder / checkpoint.WEIGHTS),
            **config.model_dump(),
            **training.model_dump(),
            **self.data,
        }
        if self.resume and not any(self.folder.rglob(RESUME)):
            log.info("nothing was saved in %s, so the run starts afresh", self.out)

        torch.manual_seed(training.seed)
        if issubclass(architecture, FittedModel):
            if not self.processes.is_leader:
                return Progress  # only the leader fits; the others return an empty `Progress()`
            claim.enter_context(claimed_folder(self.folder, plan, resume=self.resume))
            return partial(self._fit, architecture, config, training, records, validation)
        assert issubclass(architecture, NeuralModel)
        model = _continued(base, config) if base else architecture.prepare(config, records, self._part)
        model.check_settings(records)
        if self.processes.is_leader:
            claim.enter_context(claimed_folder(self.folder, plan | model.provenance(), resume=self.resume))
        model.for_training(self.hardware)
        stages = model.stages(records)
        validation_examples = model.examples(validation) if validation else []
        return partial(self._train_neural, model, training, stages, validation_examples)

    def _read_data(self, architecture: type[Model], training: Training) -> tuple[list[Record], list[Record]]:
        """The training records, and the validation records."""
        records = read_records(self.train, self.options, architecture)[: training.subset]
        validation: list[Record] = []
        if self.validation is not None:
            validation = read_records([self.validation], self.options, architecture)
        elif not training.folds:
            records, validation = hold_out(records, training.holdout, training.seed)
        validation = validation[: training.validation_subset]
        if training.folds and (validation or training.folds > len(records)):
            raise StoryEndError("folds needs a record for each fold, and takes no --validation. Drop one of them.")
        return records, validation

    def _load(self, name: FileName) -> TorchModel:
        loaded = load_trainable(name, plugins=self.plugins)
        self.seen |= loaded.seen()
        return loaded

    def _part(self, name: str) -> Model:
        part: Model = self._load(name).model
        return part

    def _base(self, name: FileName, architecture: type[Model]) -> TorchModel:
        if not issubclass(architecture, NeuralModel):
            raise StoryEndError(f"{self.architecture} is fitted in one go, and cannot be fine-tuned. Drop --from.")
        base = self._load(name)
        if type(base.model) is not architecture:
            raise StoryEndError(
                f"{base.name} is a model of {base.architecture}, not of {self.architecture}. "
                f"Run `storyend train {base.architecture}` to fine-tune it."
            )
        if base.folder.resolve() == Path(self.out).resolve():
            raise StoryEndError("--out would replace the model that --from names. Name a new folder.")
        return base

    def _train_neural(
        self, model: NeuralModel, training: Training, stages: Sequence[Stage], validation: Sequence[Any]
    ) -> Progress:
        is_fine_tune = self.base is not None or isinstance(model, Adapted)
        initial_weights = copied(model.state_dict()) if is_fine_tune and self.processes.is_leader else None
        try:
            progress = self._run_loops(model, training, stages, validation)
        except Diverged as error:
            raise StoryEndError(f"{error} {self._divergence_remedy(training)}") from error
        if initial_weights is not None:
            held_out = stages[-1].examples if training.folds else validation  # each example is in one held-out fold
            self._warn_if_worse(model, initial_weights, held_out, progress)
        return progress

    def _divergence_remedy(self, training: Training) -> str:
        remedy = f"Train again with a lower learning rate, such as --set learning_rate={training.learning_rate / 10:g}"
        if not holds_work(self.folder):
            return f"{remedy}."
        remedy += ", without --resume, and name a new folder with --out."
        if (self.folder / checkpoint.CONFIG).exists():
            remedy += f" {self.folder} keeps the best checkpoint so far."
        return remedy

    def _warn_if_worse(
        self, model: NeuralModel, initial_weights: Weights, held_out: Sequence[object], progress: Progress
    ) -> None:
        # Measured as if at the best step, because a loss may weigh its terms by the step.
        with using_weights(model, initial_weights):
            before = measure(model, held_out, self.hardware, progress.best_step)["loss"]
        after = progress.best_figures["loss"]
        if after > before:
            log.warning(
                "fine-tuning made the model worse: its validation loss was %.4g, and is %.4g in %s. "
                "Keep the model that you began with, or train again with a lower learning_rate or more data.",
                before,
                after,
                self.folder,
            )

    def _run_loops(
        self, model: NeuralModel, training: Training, stages: Sequence[Stage], validation: Sequence[Any]
    ) -> Progress:
        on_step = self.on_step if self.processes.is_leader else lambda done, total: None
        make_loop = partial(Loop, model, training, self.processes, on_step=on_step)
        publish = partial(self._publish, model, training)
        if not training.folds:
            return make_loop(self.folder, publish=publish).run(stages, validation)
        progress = cross_validate(model, stages, training, self.folder, make_loop)
        if self.processes.is_leader:
            publish(progress)
        return progress

    def _fit(
        self,
        architecture: type[FittedModel],
        config: Settings,
        training: Training,
        records: Sequence[Record],
        validation: Sequence[Record],
    ) -> Progress:
        progress = Progress()
        started = time.monotonic()
        cpu_started = time.process_time()

        def on_step(done: int, total: int) -> None:
            progress.step = progress.best_step = done
            self.on_step(done, total)

        model = architecture.fit(config, records, training, on_step)
        progress.seconds = time.monotonic() - started
        progress.processor_seconds = time.process_time() - cpu_started
        if training.folds:
            figures = []
            for kept, held_out in folds_of(records, training):
                fold_model = architecture.fit(config, kept, training, self.on_step)
                figures.append(fold_model.validate(held_out))
            progress.best_figures = mean_figures(figures)
        else:
            progress.best_figures = model.validate(validation)
        self._publish(model, training, progress)
        return progress

    def _publish(self, model: Model, training: Training, progress: Progress) -> None:
        """Writes the checkpoint. `config.json` comes last, because it marks the folder as a complete checkpoint."""
        model.save(self.folder, half=training.half)
        with replacing(self.folder / checkpoint.SEEN) as draft:
            draft.write_bytes(b"".join(sorted(self.seen | model.also_saw())))
        record = {
            "storyend": metadata.version("storyend"),
            "from": None if self.base is None else Path(self.base).name,
            "data": self.data,
            "words": self.words,
            "training": training.model_dump(),
            "steps": progress.step,
            "best_step": progress.best_step,
            "validation": progress.best_figures,
            "minutes": round(progress.seconds / 60, 1),
            "processor_minutes": round(progress.processor_seconds / 60, 1),
            "processor": cpu_name(),
            "device": self.hardware.device.type,
            "precision": self.hardware.precision,
            "processes": self.processes.size,
            "threads": torch.get_num_threads(),
            **model.provenance(),
        }
        write_json(self.folder / checkpoint.RECORD, record)
        checkpoint.write_manifest(self.folder, checkpoint.Manifest(self.architecture, model.config.model_dump()))


def _continued(base: TorchModel, config: Any) -> NeuralModel:
    """The base model's vocabulary and weights with a new config, which may differ in dropout, for example."""
    assert isinstance(base.model, NeuralModel)
    before = base.model.config.model_dump()
    changed = [key for key, value in config.model_dump().items() if value != before[key]]

    def refusal(keys: Sequence[str]) -> StoryEndError:
        return StoryEndError(
            f"the weights of {base.name} do not fit a change of {', '.join(keys)}. Leave that as it is."
        )

    if settled := [key for key in changed if key in base.model.settled_by_prepare]:
        raise refusal(settled)
    extensions = {key: before[key] for key in changed if key in base.model.extended_by and not before[key]}
    try:
        model: NeuralModel = type(base.model).load(base.folder, config.model_copy(update=extensions))
    except (HubRefused, HubUnreachable):
        raise
    except StoryEndError as error:
        raise refusal(changed) from error
    if extensions:
        model.extend(config)
    return model
