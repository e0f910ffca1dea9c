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
    """Checks that an architecture behaves as storyend expects, and raises `AssertionError` if it does not.

    It must overfit one batch, give every weight a gradient, compute each example's loss independently of the
    rest of its batch, and be unchanged by saving and loading. A writer's step-by-step decoding must also
    match teacher forcing.

    Args:
        architecture: the model's class.
        settings: fields of its config. Make the model tiny, and turn dropout off.
        records: a few training records of different lengths.
    """
    torch.manual_seed(0)
    config = architecture.Config.of(settings)
    model = architecture.prepare(config, records, lambda name: load_trainable(name).model)
    examples = model.examples(records)
    _check_learning(model, examples)
    with torch.no_grad():
        _check_batch_independence(model.eval(), examples)
        _check_saving(model, examples)
        if isinstance(model, StepWriter):
            _check_decoding(model, records, _losses(model, examples))


def _check_learning(model: NeuralModel, examples: Sequence[Any]) -> None:
    optimizer = torch.optim.Adam(model.trainable(), lr=0.01)
    without_gradient = {name for name, parameter in model.named_parameters() if parameter.requires_grad}
    batch = model.batch(examples)
    losses = []
    for step in range(_STEPS):
        optimizer.zero_grad()
        loss = objective(model.train()(batch, step))
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        for name, parameter in model.named_parameters():
            if parameter.grad is not None and parameter.grad.any():
                without_gradient.discard(name)
        assert step < 1 or not without_gradient, f"no gradient by the second step: {sorted(without_gradient)}"
        if step and losses[-1] < losses[0] / 10:
            return
    raise AssertionError(f"it does not overfit one batch: its loss went from {losses[0]:.3f} to {losses[-1]:.3f}")


def _losses(model: NeuralModel, examples: Sequence[Any]) -> torch.Tensor:
    """(term,): each loss term's total over `examples`, run as one batch."""
    terms = model(model.batch(examples), 0)
    return torch.stack([term.total.float() for term in terms.values()])


def _check_batch_independence(model: NeuralModel, examples: Sequence[Any]) -> None:
    # Perturb the weights: after overfitting, a hinge loss is 0 whatever the padding does.
    for parameter in model.trainable():
        parameter.add_(0.2 * torch.randn_like(parameter))
    alone = torch.stack([_losses(model, [example]) for example in examples]).sum(dim=0)
    assert_close(_losses(model, examples), alone, rtol=1e-4, atol=1e-4, msg="a batch's neighbours change its losses")


def _check_saving(model: NeuralModel, examples: Sequence[Any]) -> None:
    with TemporaryDirectory() as folder:
        model.save(Path(folder))
        loaded = type(model).load(Path(folder), model.Config.of(model.config.model_dump()))
        assert torch.equal(_losses(loaded, examples), _losses(model, examples)), "saving and loading changes it"


def _check_decoding(model: StepWriter, stories: Sequence[Story], losses: torch.Tensor) -> None:
    """The first loss term must be the endings' summed negative log-probability."""
    total = torch.zeros(())
    for story in stories:
        state = model.start([story])
        previous = None
        for token in model.to_tokens(state, 0, story.ending or ""):
            log_probs, state = model.step(state, previous)
            total -= log_probs[0, 0, token]
            previous = torch.tensor([[token]])
    assert_close(total, losses[0], rtol=1e-4, atol=1e-3, msg="decoding step by step differs from teacher forcing")
