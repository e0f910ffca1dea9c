"""What an architecture brings, and what it gets. Training, decoding and scoring know only this."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any, ClassVar, Literal, Self

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from storyend.nn.hardware import Hardware
from storyend.settings import Settings
from storyend.storage import checkpoint
from storyend.storage.atomic import write_json
from storyend.text.vocabulary import Vocabulary

Data = Literal["stories", "cloze", "nli", "treebank"]
Loader = Callable[[str], "Model"]


@dataclass(frozen=True)
class Loss:
    """A sum over `count` things. A term of weight 0, such as accuracy, is only reported."""

    total: Tensor
    count: int
    weight: float = 1.0


@dataclass(frozen=True)
class Stage:
    """A stretch of training, whose `settings` override the run's.

    One with `epochs` among them is pre-training: it is neither validated nor averaged.
    """

    name: str
    examples: Sequence[Any]
    parameters: Sequence[nn.Parameter]
    settings: Mapping[str, Any] = field(default_factory=dict)


class Model(ABC):
    """Anything that `train` makes and a checkpoint holds."""

    Config: ClassVar[type[Settings]]
    learns_from: ClassVar[Data]
    training_defaults: ClassVar[Mapping[str, Any]] = {}
    config: Any

    @abstractmethod
    def save(self, folder: Path, *, half: bool = False) -> None:
        """Writes everything but `config.json` and the record."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, config: Any) -> Self: ...

    def provenance(self) -> dict[str, Any]:
        """What the checkpoint's record should say besides the data and the settings."""
        return {}

    def also_saw(self) -> set[bytes]:
        """The keys of records that the model learnt from besides the run's own."""
        return set()

    def parameter_count(self) -> int | None:
        """The size that a table gives."""
        return None

    def for_inference(self, hardware: Hardware) -> None:  # noqa: B027
        """Called once on a model that will never be trained again, which may then trade that for speed."""


class FittedModel(Model):
    """A model that is fitted in one call, rather than stepped by the training loop."""

    @classmethod
    @abstractmethod
    def fit(cls, config: Any, records: Sequence[Any], training: Any, on_step: Callable[[int, int], None]) -> Self:
        """`training` holds the run's settings; `on_step(done, total)` moves the progress bar."""

    @abstractmethod
    def validate(self, records: Sequence[Any]) -> dict[str, float]: ...


class NeuralModel(nn.Module, Model):
    """A model that the training loop steps."""

    # Fields that only `prepare` acts on, so that fine-tuning cannot change them.
    settled_by_prepare: ClassVar[Collection[str]] = ("vocabulary_size", "vectors")

    def __init__(self, config: Any, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config
        self.vocabulary = vocabulary

    @classmethod
    @abstractmethod
    def prepare(cls, config: Any, records: Sequence[Any], load: Loader) -> Self:
        """An untrained model for these records. `load` gives any model that it builds on."""

    @abstractmethod
    def examples(self, records: Sequence[Any]) -> Sequence[Any]:
        """The work on each record that is the same in every epoch."""

    @abstractmethod
    def batch(self, examples: Sequence[Any], rng: Random | None = None) -> Any:
        """Tensors on the model's device. `rng` is given in training, to vary the examples."""

    @abstractmethod
    def forward(self, batch: Any, step: int) -> dict[str, Loss]: ...

    def size(self, example: Any) -> int:
        """Examples of like size share a batch."""
        return 0

    def stages(self, records: Sequence[Any]) -> list[Stage]:
        """The last stage has an example for each record, and no `epochs` of its own."""
        return [Stage("train", self.examples(records), self.trainable())]

    def outcomes(self, examples: Sequence[Any]) -> list[Any]:
        """What `calibrate` needs to know of how the model does on examples that it has not learnt."""
        return []

    def calibrate(self, outcomes: Sequence[Any]) -> None:
        """Called on the weights that are about to be stored."""

    def trainable(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def save(self, folder: Path, *, half: bool = False) -> None:
        write_json(folder / checkpoint.VOCABULARY, self.vocabulary.words)
        weights = {
            name: tensor.half() if half and tensor.is_floating_point() else tensor
            for name, tensor in self._untied().items()
        }
        checkpoint.write_tensors(folder / checkpoint.WEIGHTS, weights)

    @classmethod
    def load(cls, folder: Path, config: Any) -> Self:
        words = checkpoint.read_json(folder, checkpoint.VOCABULARY)
        weights, _ = checkpoint.read_tensors(folder / checkpoint.WEIGHTS)
        with checkpoint.reading(folder, checkpoint.VOCABULARY), _NoInitialisation():
            model = cls(config, Vocabulary(words))
        with checkpoint.reading(folder, checkpoint.WEIGHTS):
            if weights.keys() != model._untied().keys():
                raise ValueError(f"its weights are not those that {checkpoint.CONFIG} describes")
            model.load_state_dict(weights, strict=False)
        return model.eval()

    def _untied(self) -> dict[str, Tensor]:
        """The state, with a tied weight under its first name alone."""
        named = reversed(self.state_dict(keep_vars=True).items())
        return dict({id(tensor): (name, tensor) for name, tensor in named}.values())


class _NoInitialisation(TorchFunctionMode):
    """Random weights that are about to be replaced would cost time, and move the caller's seed."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "").endswith(("uniform_", "normal_")):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))
