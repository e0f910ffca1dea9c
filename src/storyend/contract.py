"""What every neural architecture must do. Call `check_contract` on yours, at toy size, from a test."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch.testing import assert_close

from storyend.models.base import NeuralModel
from storyend.models.writers.base import StepWriter
from storyend.records import Story
from storyend.sources.table import load_trainable
from storyend.training.losses import objective

_STEPS = 150


def check_contract(architecture: type[NeuralModel], settings: Mapping[str, Any], records: Sequence[Any]) -> None:
    """Raises `AssertionError` at the first broken promise. Give a few records of unlike lengths, and no dropout."""
    torch.manual_seed(0)
    config = architecture.Config.of(settings)
    model = architecture.prepare(config, records, lambda name: load_trainable(name).model)
    examples = model.examples(records)
    _learns(model, examples)
    with torch.no_grad():
        _ignores_neighbours(model.eval(), examples)
        _survives_saving(model, examples)
        if isinstance(model, StepWriter):
            _steps_as_taught(model, records, _losses(model, examples))


def _learns(model: NeuralModel, examples: Sequence[Any]) -> None:
    optimizer = torch.optim.Adam(model.trainable(), lr=0.01)
    idle = {name for name, parameter in model.named_parameters() if parameter.requires_grad}
    batch = model.batch(examples)
    losses = []
    for step in range(_STEPS):
        optimizer.zero_grad()
        loss = objective(model.train()(batch, step))
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        idle -= {name for name, weight in model.named_parameters() if weight.grad is not None and weight.grad.any()}
        assert step < 1 or not idle, f"no gradient by the second step: {sorted(idle)}"
        if step and losses[-1] < losses[0] / 10:
            return
    raise AssertionError(f"it does not overfit one batch: its loss went from {losses[0]:.3f} to {losses[-1]:.3f}")


def _losses(model: NeuralModel, examples: Sequence[Any]) -> torch.Tensor:
    return torch.stack([term.total.float() for term in model(model.batch(examples), 0).values()])


def _ignores_neighbours(model: NeuralModel, examples: Sequence[Any]) -> None:
    # Shaken weights, because a hinge loss that has been learnt is 0 whatever the padding does.
    for parameter in model.trainable():
        parameter.add_(0.2 * torch.randn_like(parameter))
    alone = torch.stack([_losses(model, [example]) for example in examples]).sum(dim=0)
    assert_close(_losses(model, examples), alone, rtol=1e-4, atol=1e-4, msg="a batch's neighbours change its losses")


def _survives_saving(model: NeuralModel, examples: Sequence[Any]) -> None:
    with TemporaryDirectory() as folder:
        model.save(Path(folder))
        loaded = type(model).load(Path(folder), model.Config.of(model.config.model_dump()))
        assert torch.equal(_losses(loaded, examples), _losses(model, examples)), "saving and loading changes it"


def _steps_as_taught(model: StepWriter, stories: Sequence[Story], taught: torch.Tensor) -> None:
    """The first loss term must be the endings' summed negative log-probability."""
    total = torch.zeros(())
    for story in stories:
        state = model.start([story])
        previous = None
        for token in model.to_tokens(state, 0, story.ending or ""):
            log_probs, state = model.step(state, previous)
            total -= log_probs[0, 0, token]
            previous = torch.tensor([[token]])
    assert_close(total, taught[0], rtol=1e-4, atol=1e-3, msg="decoding step by step differs from teacher forcing")
