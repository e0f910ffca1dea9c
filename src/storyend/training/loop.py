"""The one training loop for every neural architecture."""

from __future__ import annotations

import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any

import torch
from torch.optim import Optimizer
from torch.utils.tensorboard import SummaryWriter

from storyend.models.base import NeuralModel, Stage
from storyend.storage.atomic import make_folder
from storyend.training.batches import epoch_batches
from storyend.training.distributed import ProcessGroup
from storyend.training.folder import LOGS, checkpoint_loss
from storyend.training.interrupts import Interrupt, deferred_interrupt
from storyend.training.losses import Diverged, format_figures, measure
from storyend.training.optimizers import optimizers_for
from storyend.training.settings import Training
from storyend.training.state import Progress, State, copied, moments_of, restore_moments, using_weights

log = logging.getLogger(__name__)


class Loop:
    """Trains a model through its stages.

    A step's batch, dropout and learning rate depend only on the seed and the step's number. So a run that
    resumes from any saved step ends with exactly the same weights. Ctrl-C lets the step finish, and saves it.

    Args:
        model: the model to train.
        training: the run's settings.
        processes: the processes that share each batch.
        folder: where the logs and the state for resuming are kept.
        on_step: called with the steps done and the total, after each step.
        publish: called whenever the model holds the best weights so far.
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
        self.model = model.to(processes.hardware.device)
        self.training = training
        self.processes = processes
        self.hardware = processes.hardware
        self.folder = folder
        self.publish = publish
        self.on_step = on_step
        self.board: SummaryWriter | None = None
        self.checkpoint_loss = checkpoint_loss(folder) if processes.is_leader else math.inf
        self.state = State.load(folder) if processes.is_leader else State()
        if processes.size > 1:
            self.state = State.from_bytes(processes.from_leader(self.state.to_bytes))

    def run(self, stages: Sequence[Stage], validation: Sequence[Any]) -> Progress:
        """Trains, and leaves the model with the weights that did best on `validation`, or the last if that is empty."""
        self.validation = validation
        progress = self.state.progress
        if progress.step:
            log.info("resuming from step %d", progress.step)
            self.model.load_state_dict(self.state.weights)
        stage_steps = [self._settings(stage).epochs * self._steps_per_epoch(stage) for stage in stages]
        self.total_steps = sum(stage_steps)
        if self.training.max_steps:
            self.total_steps = min(self.total_steps, self.training.max_steps)
        self.started = time.monotonic() - progress.seconds
        self.cpu_started = time.process_time() - progress.processor_seconds

        if self.processes.is_leader:
            self.board = SummaryWriter(str(make_folder(self.folder / LOGS)), purge_step=progress.step + 1)
        try:
            start = 0
            for stage, steps in zip(stages, stage_steps, strict=True):
                self._run_stage(stage, start, min(start + steps, self.total_steps))
                start += steps
        finally:
            if self.board:
                self.board.close()
        return self._finish()

    def _settings(self, stage: Stage) -> Training:
        return self.training.model_copy(update=stage.settings)

    def _steps_per_epoch(self, stage: Stage) -> int:
        return math.ceil(len(stage.examples) / self._settings(stage).batch_size)

    def _run_stage(self, stage: Stage, start: int, stop: int) -> None:
        """Takes whichever of the run's steps from `start` up to `stop` have not been taken yet."""
        progress, training = self.state.progress, self._settings(stage)
        if not start <= progress.step < stop:
            return
        optimizers = optimizers_for(self.model, stage.parameters, training)
        if progress.step > start:
            restore_moments(optimizers, self.state.moments)
        else:
            self.state.average = {}
        steps_per_epoch = self._steps_per_epoch(stage)
        validate_every = training.validate_every or steps_per_epoch
        is_pretraining = "epochs" in stage.settings
        self.objective = self.processes.wrap(self.model)
        batches = self._batches(stage, progress.step - start)

        with deferred_interrupt() as interrupt:
            while progress.step < stop and progress.checks_since_best < training.patience:
                learning_rate = training.learning_rate * training.rate_factor(progress.step - start, steps_per_epoch)
                self._step(stage, next(batches), optimizers, learning_rate)
                self._count_step(interrupt)
                if not is_pretraining:
                    done = progress.step - start
                    self._update_average(done)
                    if self.validation and done % validate_every == 0:
                        self._validate_and_keep_best()
                if self.processes.any(interrupt.requested):
                    self._save(optimizers)
                    log.info("saved step %d; run the same command with --resume to go on", progress.step)
                    raise KeyboardInterrupt
                stopping = progress.step == stop or progress.checks_since_best == training.patience
                if stopping or progress.step % training.save_every == 0:
                    self._save(optimizers)

        del self.objective  # DDP keeps hooks on the weights for as long as it exists
        if progress.step < stop:
            log.info("stopping early: no better validation loss in %d checks", training.patience)

    def _count_step(self, interrupt: Interrupt) -> None:
        progress = self.state.progress
        progress.step += 1
        progress.seconds = time.monotonic() - self.started
        progress.processor_seconds = time.process_time() - self.cpu_started
        try:
            self.on_step(progress.step, self.total_steps)
        except KeyboardInterrupt:
            if interrupt.requested:
                raise
            interrupt.requested = True

    def _save(self, optimizers: Sequence[Optimizer]) -> None:
        if self.processes.is_leader:
            self.state.weights = self.model.state_dict()
            self.state.moments = moments_of(optimizers)
            self.state.save(self.folder)

    def _batches(self, stage: Stage, done: int) -> Iterator[list[Any]]:
        """The stage's batches, epoch after epoch without end, skipping the first `done`."""
        sizes = [self.model.size(example) for example in stage.examples]
        batch_size = self._settings(stage).batch_size
        epoch, skip = divmod(done, self._steps_per_epoch(stage))
        while True:
            rng = Random(f"{self.training.seed} {stage.name} {epoch}")
            for indices in epoch_batches(sizes, batch_size, rng)[skip:]:
                yield [stage.examples[index] for index in indices]
            epoch += 1
            skip = 0

    def _step(self, stage: Stage, examples: list[Any], optimizers: list[Optimizer], learning_rate: float) -> None:
        step = self.state.progress.step
        rng = Random(f"{self.training.seed} {step}")
        torch.manual_seed(rng.getrandbits(63) + self.processes.rank)
        self.model.train().zero_grad()

        shard = self.processes.shard(len(examples))
        if shard.start:
            # Advance `rng` past the earlier shards, so that each example is augmented as it would be in one process.
            self.model.batch(examples[: shard.start], rng)
        has_examples = bool(examples[shard])
        with self.hardware.autocast():
            batch = self.model.batch(examples[shard] if has_examples else examples[:1], rng)
            loss, figures = self.objective(batch, step, has_examples)
        loss.backward()

        gradient_norm = torch.nn.utils.clip_grad_norm_(stage.parameters, self.training.clip)
        if not gradient_norm.isfinite():
            raise Diverged(step + 1)
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate
            optimizer.step()
        self._plot(stage.name, figures | {"learning_rate": learning_rate}, step + 1)

    @torch.no_grad()
    def _update_average(self, done: int) -> None:
        """Updates the exponential moving average of the weights, after `done` steps of the stage."""
        if not self.training.average:
            return
        # Early updates get more weight, or the untrained weights would linger in a short run.
        share = max(1 - self.training.average, 9 / (done + 8))
        for name, parameter in self.model.named_parameters():
            if parameter.requires_grad:
                average = self.state.average.get(name, parameter).to(parameter.device)
                self.state.average[name] = average.lerp(parameter, share)

    def _validate_and_keep_best(self) -> None:
        progress = self.state.progress
        with using_weights(self.model, self.state.average):
            figures = self._validate()
            self._plot("validation", figures, progress.step)
            progress.checks_since_best += 1
            if figures["loss"] < progress.best_figures.get("loss", math.inf):
                progress.best_step = progress.step
                progress.best_figures = figures
                progress.checks_since_best = 0
                self.state.best = copied(self.model.state_dict())
                # A killed run may have written a better checkpoint after its last save of the state.
                if figures["loss"] < self.checkpoint_loss:
                    self._publish(progress)

    def _finish(self) -> Progress:
        """Loads the best weights. The last step is a candidate too, but is not saved as best: the run may go on."""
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
        if self.processes.is_leader:
            outcomes = self.model.eval().outcomes(self.validation)
            self.model.calibrate(outcomes)
            self.publish(progress)

    def _validate(self) -> dict[str, float]:
        step = self.state.progress.step

        def measure_as_json() -> bytes:
            return json.dumps(measure(self.model, self.validation, self.hardware, step)).encode()

        # Only the leader measures, so that all processes stop at the same step.
        figures: dict[str, float] = json.loads(self.processes.from_leader(measure_as_json))
        log.info("step %d of %d, validation: %s", step, self.total_steps, format_figures(figures))
        return figures

    def _plot(self, group: str, figures: dict[str, float], step: int) -> None:
        if self.board:
            for name, value in figures.items():
                self.board.add_scalar(f"{group}/{name}", value, step)
