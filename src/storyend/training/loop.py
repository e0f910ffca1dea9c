"""The one training loop for every neural architecture."""

from __future__ import annotations

import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch.optim import Optimizer
from torch.utils.tensorboard import SummaryWriter

from storyend.errors import StoryEndError
from storyend.models.base import NeuralModel, Stage
from storyend.storage.atomic import make_folder
from storyend.training.batches import epoch_batches
from storyend.training.distributed import ProcessGroup
from storyend.training.losses import measure
from storyend.training.optimizers import optimizers_for
from storyend.training.settings import Training
from storyend.training.state import Progress, State, Weights, copied, moments_of, restore_moments

log = logging.getLogger(__name__)
LOGS = "logs"


class Loop:
    """Steps a model through its stages.

    A step's batch, dropout and learning rate follow from the seed and the step's number alone. That
    is why a run that resumes from any saved step ends with the very same weights.
    """

    def __init__(
        self,
        model: NeuralModel,
        training: Training,
        processes: ProcessGroup,
        folder: Path,
        *,
        on_step: Callable[[int, int], None],
        publish: Callable[[Progress], None] = lambda progress: None,
    ) -> None:
        """`publish` is called when the model holds weights that are the best so far."""
        self.model = model.to(processes.hardware.device)
        self.training = training
        self.processes, self.hardware = processes, processes.hardware
        self.folder = folder
        self.publish = publish
        self.on_step = on_step
        self.state = State.load(folder) if processes.leads else State()
        if processes.size > 1:
            self.state = State.from_bytes(processes.from_leader(self.state.to_bytes))

    def run(self, stages: Sequence[Stage], validation: Sequence[Any]) -> Progress:
        """Leaves in the model the weights that did best on the validation examples, or with none the last."""
        self.validation = validation
        progress = self.state.progress
        if progress.step:
            log.info("resuming from step %d", progress.step)
            self.model.load_state_dict(self.state.weights)
        spans = [self._settings(stage).epochs * self._steps_per_epoch(stage) for stage in stages]
        self.total = min(sum(spans), self.training.max_steps or sum(spans))
        self.started = time.monotonic() - progress.seconds
        self.processor_started = time.process_time() - progress.processor_seconds
        board = (
            SummaryWriter(str(make_folder(self.folder / LOGS)), purge_step=progress.step + 1)
            if self.processes.leads
            else None
        )
        with closing(board) if board else nullcontext() as self.board:
            for number, stage in enumerate(stages):
                start = sum(spans[:number])
                self._run_stage(stage, start, min(start + spans[number], self.total))
        return self._conclude()

    def _settings(self, stage: Stage) -> Training:
        return self.training.model_copy(update=stage.settings)

    def _steps_per_epoch(self, stage: Stage) -> int:
        return math.ceil(len(stage.examples) / self._settings(stage).batch_size)

    def _run_stage(self, stage: Stage, start: int, stop: int) -> None:
        progress, training = self.state.progress, self._settings(stage)
        if not start <= progress.step < stop:
            return
        optimizers = optimizers_for(self.model, stage.parameters, training)
        if progress.step > start:
            restore_moments(optimizers, self.state.moments)
        else:
            self.state.average = {}
        per_epoch, self.scorer = self._steps_per_epoch(stage), self.processes.scorer(self.model)
        batches = self._batches(stage, progress.step - start)
        while progress.step < stop and progress.checks_since_best < training.patience:
            rate = training.learning_rate * training.rate_factor(progress.step - start, per_epoch)
            self._step(stage, next(batches), optimizers, rate)
            progress.step += 1
            progress.seconds = time.monotonic() - self.started
            progress.processor_seconds = time.process_time() - self.processor_started
            self.on_step(progress.step, self.total)
            if "epochs" not in stage.settings:
                self._update_average(progress.step - start)
                if self.validation and (progress.step - start) % (training.validate_every or per_epoch) == 0:
                    self._check()
            stopping = progress.step == stop or progress.checks_since_best == training.patience
            if self.processes.leads and (stopping or progress.step % training.save_every == 0):
                self.state.weights = self.model.state_dict()
                self.state.moments = moments_of(optimizers)
                self.state.save(self.folder)
        del self.scorer  # DDP hooks into the weights for as long as it lives
        if progress.step < stop:
            log.info("stopping early: no better validation loss in %d checks", training.patience)

    def _batches(self, stage: Stage, done: int) -> Iterator[list[Any]]:
        sizes = [self.model.size(example) for example in stage.examples]
        epoch, skip = divmod(done, self._steps_per_epoch(stage))
        while True:
            rng = Random(f"{self.training.seed} {stage.name} {epoch}")
            for rows in epoch_batches(sizes, self._settings(stage).batch_size, rng)[skip:]:
                yield [stage.examples[row] for row in rows]
            epoch, skip = epoch + 1, 0

    def _step(self, stage: Stage, examples: list[Any], optimizers: list[Optimizer], rate: float) -> None:
        step = self.state.progress.step
        rng = Random(f"{self.training.seed} {step}")
        torch.manual_seed(rng.getrandbits(63) + self.processes.rank)
        self.model.train().zero_grad()
        part = self.processes.part(len(examples))
        if part.start:  # spends the rngs of the examples before, so that each varies as it would in one process
            self.model.batch(examples[: part.start], rng)
        with self.hardware.autocast():
            loss, figures = self.scorer(
                self.model.batch(examples[part] or examples[:1], rng), step, bool(examples[part])
            )
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(stage.parameters, self.training.clip).isfinite():
            raise StoryEndError(f"training diverged at step {step + 1}. Train anew with a lower learning_rate.")
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
        self._plot(stage.name, figures | {"learning_rate": rate}, step + 1)

    @torch.no_grad()
    def _update_average(self, done: int) -> None:
        if not self.training.average:
            return
        # The first steps count for more, or the untrained weights would linger in a short run.
        share = max(1 - self.training.average, 9 / (done + 8))
        for name, parameter in self.model.named_parameters():
            if parameter.requires_grad:
                kept = self.state.average.get(name, parameter).to(parameter.device)
                self.state.average[name] = kept.lerp(parameter, share)

    def _check(self) -> None:
        progress = self.state.progress
        with self._holding(self.state.average):
            figures = self._validate()
            self._plot("validation", figures, progress.step)
            progress.checks_since_best += 1
            if figures["loss"] < progress.best_figures.get("loss", math.inf):
                progress.best_step, progress.best_figures = progress.step, figures
                progress.checks_since_best = 0
                self.state.best = copied(self.model.state_dict())
                self._publish(progress)

    def _conclude(self) -> Progress:
        """The last step competes too, but leaves no mark on the state, which may yet be run further."""
        progress = self.state.progress
        self.model.load_state_dict(self.state.average, strict=False)
        if not self.validation:
            return replace(progress, best_step=progress.step)
        if progress.best_step != progress.step:
            figures = self._validate()
            if figures["loss"] < progress.best_figures.get("loss", math.inf):
                progress = replace(progress, best_step=progress.step, best_figures=figures)
                self.state.best = copied(self.model.state_dict())
        self.model.load_state_dict(self.state.best)
        self._publish(progress)
        return progress

    def _publish(self, progress: Progress) -> None:
        if self.processes.leads:
            self.model.calibrate(self.model.eval().outcomes(self.validation))
            self.publish(progress)

    def _validate(self) -> dict[str, float]:
        def measured() -> bytes:
            return json.dumps(measure(self.model, self.validation, self.hardware, self.state.progress.step)).encode()

        # One process measures, so that all of them stop at the same step.
        figures: dict[str, float] = json.loads(self.processes.from_leader(measured))
        shown = ", ".join(f"{name} {value:.4g}" for name, value in figures.items())
        log.info("step %d of %d, validation: %s", self.state.progress.step, self.total, shown)
        return figures

    @contextmanager
    def _holding(self, weights: Weights) -> Iterator[None]:
        own = copied(self.model.state_dict())
        self.model.load_state_dict(weights, strict=False)
        yield
        self.model.load_state_dict(own)

    def _plot(self, group: str, figures: dict[str, float], step: int) -> None:
        for name, value in figures.items():
            if self.board:
                self.board.add_scalar(f"{group}/{name}", value, step)
