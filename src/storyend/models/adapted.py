"""The base of the models that adapt a pretrained one. A checkpoint holds only what was trained."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from pydantic import Field
from torch import nn

from storyend.errors import StoryEndError
from storyend.models.base import Loader, NeuralModel
from storyend.nn.hardware import Hardware
from storyend.nn.products import pack_products
from storyend.pretrained.hub import Base, find_base, weights_hash
from storyend.pretrained.lora import add_lora, merge_lora
from storyend.settings import Settings
from storyend.storage import checkpoint
from storyend.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)


class AdaptedConfig(Settings):
    base: str = Field(min_length=1)
    revision: str | None = None
    base_hash: str | None = None  # of the weights that the adapter was trained on
    rank: int = Field(8, ge=1, le=256)
    layers: int = Field(12, ge=1)


class Adapted(NeuralModel):
    """A subclass loads its network, and hands it to `adapt`. With `tuned` off it stays as it came."""

    settled_by_prepare = ("rank", "layers")
    network: Any

    def __init__(self, config: Any, base: Base, *, tuned: bool = True) -> None:
        super().__init__(config, Vocabulary([]))
        self.base = base
        self.tuned = tuned
        self.adapter = nn.ParameterDict()

    def adapt(self, network: Any, new_weights: Collection[str] = ()) -> None:
        """The network is no submodule: it stays out of the state, and its dropout stays off."""
        vars(self)["network"] = network
        for name in new_weights:
            network.get_parameter(name).requires_grad_(True)
        self.base_hash = weights_hash(network)
        if self.tuned:
            new = [network.get_parameter(name) for name in new_weights]
            add_lora(network, rank=self.config.rank, layers=self.config.layers)
            for weight in new:
                weight.requires_grad_(True)
            for name, weight in network.eval().named_parameters():
                if weight.requires_grad:
                    self.adapter[name.replace(".", "/")] = weight

    @classmethod
    def prepare(cls, config: Any, records: Sequence[Any], load: Loader) -> Self:
        model = cls(config, find_base(config.base, config.revision))
        found = {"base": model.base.name, "revision": model.base.revision, "base_hash": model.base_hash}
        model.config = config.model_copy(update=found)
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

    def for_inference(self, hardware: Hardware) -> None:
        merge_lora(self.network)
        pack_products(self.network, hardware)

    @classmethod
    def load(cls, folder: Path, config: Any) -> Self:
        weights, _ = checkpoint.read_tensors(folder / checkpoint.WEIGHTS)
        with torch.random.fork_rng(devices=[]):
            model = cls(config, find_base(config.base, config.revision))
        base, own = model.base, model.state_dict()
        trained_on = checkpoint.read_manifest(folder).config if (folder / checkpoint.CONFIG).exists() else dict(config)
        wanted = _described(trained_on["base"], trained_on["revision"])
        if {name: weight.shape for name, weight in weights.items()} != {name: own[name].shape for name in own}:
            raise StoryEndError(f"the adapter in {folder} does not fit {base.name}. Give it {wanted}.")
        moved = base.revision and trained_on["revision"] and base.revision != trained_on["revision"]
        if moved or model.base_hash != trained_on["base_hash"]:
            given = _described(base.name, base.revision)
            log.warning(
                "%s was trained on the base model %s, and is given other weights or another revision, %s. "
                "Its results may be worse.",
                *(folder.name, wanted, given),
            )
        model.load_state_dict(weights)
        return model.eval()


def _described(name: str, revision: str | None) -> str:
    return f"{name} (revision {revision[:12]})" if revision else name
