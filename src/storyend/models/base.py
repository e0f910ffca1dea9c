"""The base classes of all architectures. Training, decoding and scoring depend only on these interfaces."""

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
from storyend.records import Story
from storyend.settings import Settings
from storyend.storage import checkpoint
from storyend.storage.atomic import write_json
from storyend.text.vocabulary import Vocabulary

Data = Literal["stories", "cloze", "nli", "treebank"]
Loader = Callable[[str], "Model"]


@dataclass(frozen=True)
class Loss:
    """One term of the objective, which is the sum of `weight * total / count` over the terms.

    Attributes:
        total: the loss, summed over the batch.
        count: the number of items that it is summed over, such as tokens or stories.
        weight: a term with weight 0, such as accuracy, is only reported.
    """

    total: Tensor
    count: int
    weight: float = 1.0


@dataclass(frozen=True)
class Stage:
    """One phase of training.

    Attributes:
        name: labels the stage's plots, and seeds the order of its examples.
        examples: what the model's `batch` is given.
        parameters: the weights that this stage trains.
        settings: overrides of the run's settings. A stage that sets `epochs` is pre-training: it is not
            validated, and its weights are not averaged.
    """

    name: str
    examples: Sequence[Any]
    parameters: Sequence[nn.Parameter]
    settings: Mapping[str, Any] = field(default_factory=dict)


class Model(ABC):
    """Anything that `train` makes and a checkpoint holds.

    Attributes:
        Config: the class of `config`. Each of its fields is a key for `--set`.
        learns_from: the kind of data that the model is trained on.
        extra_columns: the further columns of that data that its stories keep, as `cells`.
        training_defaults: this architecture's defaults for the training settings, such as `epochs`.
    """

    Config: ClassVar[type[Settings]]
    learns_from: ClassVar[Data]
    extra_columns: ClassVar[Sequence[str]] = ()
    training_defaults: ClassVar[Mapping[str, Any]] = {}
    config: Any

    @abstractmethod
    def save(self, folder: Path, *, half: bool = False) -> None:
        """Writes the model to `folder`, except `config.json` and the record. With `half`, weights may be fp16."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, config: Any) -> Self:
        """Reads the model that `save` wrote to `folder`. `config` is an instance of `Config`."""

    def provenance(self) -> dict[str, Any]:
        """Extra entries for the checkpoint's record, besides the data and the settings."""
        return {}

    def also_saw(self) -> set[bytes]:
        """The `record_key` of each record that the model was trained on, besides the run's training data."""
        return set()

    def parameter_count(self) -> int | None:
        """The model's size, as reported in tables of results."""
        return None

    def unknown_share(self, story: Story) -> float:
        """The fraction of the words of `story` that are outside the model's vocabulary."""
        return 0.0

    def words_read(self, story: Story) -> int | None:
        """Roughly how many of the last words of `story` the model reads, or `None` if it reads them all."""
        return None

    def for_inference(self, hardware: Hardware) -> None:  # noqa: B027
        """Optimises the model for inference on `hardware`. Called once, on a model that is never trained again."""


class FittedModel(Model):
    """A model that is fitted in one call, rather than stepped by the training loop."""

    @classmethod
    @abstractmethod
    def fit(cls, config: Any, records: Sequence[Any], training: Any, on_step: Callable[[int, int], None]) -> Self:
        """Returns a fitted model.

        Args:
            config: an instance of `Config`.
            records: the training data.
            training: the run's settings, such as `epochs` and `seed`.
            on_step: call `on_step(done, total)` to move the progress bar.
        """

    @abstractmethod
    def validate(self, records: Sequence[Any]) -> dict[str, float]:
        """Named figures, such as accuracy, on the held-out `records`."""


class NeuralModel(nn.Module, Model):
    """A model that is trained by gradient descent in storyend's training loop.

    The loop calls `prepare` and `stages` once, and then `batch` and `forward` at each step.

    Args:
        config: an instance of `Config`.
        vocabulary: the words that the model knows. It is saved with the weights.
    """

    # Config fields that only `prepare` uses, so fine-tuning cannot change them.
    settled_by_prepare: ClassVar[Collection[str]] = ("vocabulary_size", "vectors")
    # Config fields that fine-tuning may turn on, although they add weights. `extend` makes those.
    extended_by: ClassVar[Collection[str]] = ()

    def __init__(self, config: Any, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config
        self.vocabulary = vocabulary

    @classmethod
    @abstractmethod
    def prepare(cls, config: Any, records: Sequence[Any], load: Loader) -> Self:
        """Returns an untrained model.

        Args:
            config: an instance of `Config`.
            records: the training data, from which to build a vocabulary, for example.
            load: `load(name)` returns a trained model that this one builds on.
        """

    @abstractmethod
    def examples(self, records: Sequence[Any]) -> Sequence[Any]:
        """Preprocesses `records` into one example each. Do here the work that is the same in every epoch."""

    @abstractmethod
    def batch(self, examples: Sequence[Any], rng: Random | None = None) -> Any:
        """Collates `examples` into tensors on the model's device. `rng` is for augmentation, and only in training."""

    @abstractmethod
    def forward(self, batch: Any, step: int) -> dict[str, Loss]:
        """The named loss terms of a `batch`. `step` is the number of training steps taken, for schedules."""

    def check_settings(self, records: Sequence[Any]) -> None:
        """Raises `StoryEndError` if the config makes no sense for training on `records`. Never called on loading."""

    def extend(self, config: Any) -> None:
        """Takes `config`, in which fields of `extended_by` may have been turned on, and adds their untrained layers."""
        self.config = config

    def for_training(self, hardware: Hardware) -> None:
        """Moves the model to `hardware`. Called once, before `stages`."""
        self.to(hardware.device)

    def size(self, example: Any) -> int:
        """The length of `example`. Examples of similar length are batched together, to reduce padding."""
        return 0

    def stages(self, records: Sequence[Any]) -> list[Stage]:
        """The stages of training on `records`. The last must have one example per record, and not set `epochs`."""
        return [Stage("train", self.examples(records), self.trainable())]

    def outcomes(self, examples: Sequence[Any]) -> list[Any]:
        """The model's predictions on held-out `examples`, in whatever form `calibrate` needs."""
        return []

    def calibrate(self, outcomes: Sequence[Any]) -> None:
        """Calibrates the model on what `outcomes` returned. Called just before the weights are saved."""

    def trainable(self) -> list[nn.Parameter]:
        """The parameters that require a gradient."""
        return [parameter for parameter in self.parameters() if parameter.requires_grad]

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def save(self, folder: Path, *, half: bool = False) -> None:
        write_json(folder / checkpoint.VOCABULARY, self.vocabulary.words)
        weights = self._untied()
        for name, tensor in weights.items():
            if half and tensor.is_floating_point():
                weights[name] = tensor.half()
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
        """The state dict, with each tied weight only under its first name."""
        by_identity = {}
        for name, tensor in reversed(self.state_dict(keep_vars=True).items()):
            by_identity[id(tensor)] = (name, tensor)  # in reverse, so the first name is written last
        return dict(by_identity.values())


class _NoInitialisation(TorchFunctionMode):
    """Skips random initialisation, which would waste time on loading, and advance the caller's random state."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "").endswith(("uniform_", "normal_")):
            return args[0] if args else kwargs["tensor"]
        return func(*args, **(kwargs or {}))
