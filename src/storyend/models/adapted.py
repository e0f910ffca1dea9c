"""The base of the models that adapt a pretrained one. A checkpoint holds only what was trained."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import Field
from torch import nn

from storyend.errors import StoryEndError
from storyend.models.base import Loader, NeuralModel
from storyend.nn.hardware import Hardware
from storyend.nn.int8 import quantize_linears, quantized
from storyend.nn.products import pack_products
from storyend.pretrained.fast_paths import PACKED_PRODUCTS
from storyend.pretrained.hub import Base, find_base, weights_hash
from storyend.pretrained.lora import add_lora, layers_of, merge_lora
from storyend.settings import Settings
from storyend.storage import checkpoint
from storyend.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)


class AdaptedConfig(Settings):
    """`base` is a Hugging Face name or a folder. LoRA adapters of `rank` are added to its top `layers`."""

    base: str = Field(min_length=1)
    revision: str | None = None
    base_hash: str | None = None  # of the weights that the adapter was trained on
    rank: int = Field(8, ge=1, le=256)
    layers: int = Field(12, ge=1)


class Adapted(NeuralModel):
    """A pretrained network with LoRA adapters. A subclass's `__init__` loads the network, and passes it to `adapt`.

    Args:
        config: an `AdaptedConfig`, or an instance of a subclass.
        base: the pretrained model's files.
        tuned: whether to add adapters. If not, the network stays frozen.
    """

    settled_by_prepare = ("rank", "layers")
    network: Any

    def __init__(self, config: Any, base: Base, *, tuned: bool = True) -> None:
        super().__init__(config, Vocabulary([]))
        self.base = base
        self.tuned = tuned
        self.adapter = nn.ParameterDict()

    def adapt(self, network: Any, new_weights: Collection[str] = ()) -> None:
        """Sets `self.network`, and registers its trainable weights in `self.adapter`.

        The network is not a submodule, so its frozen weights stay out of the checkpoint and its dropout stays off.

        Args:
            network: a frozen transformers model.
            new_weights: the names of weights that the pretrained files lack, such as a head. They are trained in full.
        """
        vars(self)["network"] = network
        new_parameters = [network.get_parameter(name) for name in new_weights]
        for parameter in new_parameters:
            parameter.requires_grad_(True)  # this also keeps them out of the hash
        self.base_hash = weights_hash(network)
        if not self.tuned:
            return
        add_lora(network, rank=self.config.rank, layers=self.config.layers)
        for parameter in new_parameters:
            parameter.requires_grad_(True)  # PEFT has frozen everything but its adapters
        for name, parameter in network.eval().named_parameters():
            if parameter.requires_grad:
                self.adapter[name.replace(".", "/")] = parameter

    @classmethod
    def prepare(cls, config: Any, records: Sequence[Any], load: Loader) -> Self:
        model = cls(config, find_base(config.base, config.revision))
        if config.revision and model.base.revision is None:
            log.warning("revision has no effect, because %s is a folder.", config.base)
        resolved = {"base": model.base.name, "revision": model.base.revision, "base_hash": model.base_hash}
        model.config = config.model_copy(update=resolved)
        return model

    def provenance(self) -> dict[str, Any]:
        return {"base model": self.base.name, "base revision": self.base.revision, "base hash": self.base_hash}

    @property
    def device(self) -> torch.device:
        return torch.device(self.network.device)

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        self.network._apply(fn)
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        return self

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in {*self.parameters(), *self.network.parameters()})

    def for_training(self, hardware: Hardware) -> None:
        if hardware.precision == "int8":
            _, layers = layers_of(self.network)
            if not layers or self.network.config.model_type not in PACKED_PRODUCTS:
                raise StoryEndError(f"--precision int8 is not known to work on {self.base.name}. Leave it out.")
            for depth, layer in enumerate(reversed(layers)):
                quantize_linears(layer, differentiable=depth < self.config.layers)
            if (head := self.network.get_output_embeddings()) is not None:
                self.network.set_output_embeddings(quantized(head, differentiable=True))
        self.to(hardware.device, torch.float32)

    def for_inference(self, hardware: Hardware) -> None:
        merge_lora(self.network)
        if self.network.config.model_type in PACKED_PRODUCTS:
            pack_products(self.network, hardware)

    @classmethod
    def load(cls, folder: Path, config: Any) -> Self:
        weights, _ = checkpoint.read_tensors(folder / checkpoint.WEIGHTS)
        has_manifest = (folder / checkpoint.CONFIG).exists()
        trained_on = checkpoint.read_manifest(folder).config if has_manifest else dict(config)
        # A mirror may lack the checkpoint's own revision. One that the user asks for instead must exist.
        base = find_base(config.base, config.revision, or_main=config.revision == trained_on["revision"])
        with torch.random.fork_rng(devices=[]):
            model = cls(config, base)
        expected = _described(trained_on["base"], trained_on["revision"])
        if _shapes(weights) != _shapes(model.state_dict()):
            raise StoryEndError(f"the adapter in {folder} does not fit {base.name}. Give it {expected}.")
        revision_changed = base.revision and trained_on["revision"] and base.revision != trained_on["revision"]
        if revision_changed or model.base_hash != trained_on["base_hash"]:
            log.warning(
                "%s was trained on the base model %s, and is given other weights or another revision, %s. "
                "Its results may be worse.",
                folder.name,
                expected,
                _described(base.name, base.revision),
            )
        model.load_state_dict(weights)
        return model.eval()


def _shapes(weights: Mapping[str, torch.Tensor]) -> dict[str, torch.Size]:
    return {name: weight.shape for name, weight in weights.items()}


def _described(name: str, revision: str | None) -> str:
    return f"{name} (revision {revision[:12]})" if revision else name
