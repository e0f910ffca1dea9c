"""The settings of a training run, as opposed to those of the model."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from storyend.settings import Settings

MAY_RISE = ("epochs", "max_steps")  # may be raised when a run is resumed


class Training(Settings):
    epochs: int = Field(10, ge=1)
    max_steps: int | None = Field(None, ge=1)
    batch_size: int = Field(64, ge=1)
    seed: int = Field(0, ge=0, lt=2**32)
    save_every: int = Field(500, ge=1)
    validate_every: int | None = Field(None, ge=1)
    patience: int = Field(3, ge=1)
    holdout: float = Field(0.1, gt=0, lt=1)
    subset: int | None = Field(None, ge=2)
    validation_subset: int | None = Field(None, ge=1)
    folds: int | None = Field(None, ge=2)
    optimizer: Literal["adamw", "muon"] = "adamw"
    learning_rate: float = Field(1e-3, gt=0)
    muon_factor: float = Field(4.0, gt=0)
    warmup_steps: int = Field(100, ge=0)
    # Not tied to `epochs`, so that an extended run matches one that was that long from the start.
    decay_epochs: float | None = Field(None, gt=0)
    weight_decay: float = Field(0.01, ge=0)
    clip: float = Field(1.0, gt=0)
    average: float = Field(0.0, ge=0, lt=1)
    half: bool = False

    def rate_factor(self, step: int, steps_per_epoch: int) -> float:
        """The learning rate's multiplier at `step`: a linear warm-up, and a linear decay if `decay_epochs` is set."""
        warmup = min(1.0, (step + 1) / (self.warmup_steps + 1))
        if self.decay_epochs is None:
            return warmup
        decay = max(0.02, 1 - step / (self.decay_epochs * steps_per_epoch))
        return warmup * decay
