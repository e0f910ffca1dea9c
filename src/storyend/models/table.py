"""The one table that names the architectures."""

from __future__ import annotations

from collections.abc import Collection
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from storyend.errors import StoryEndError, suggest

if TYPE_CHECKING:
    from storyend.models.base import Model


class Entry(NamedTuple):
    """`target` is a name rather than a class, so that listing the table imports no torch."""

    kind: str
    target: str
    summary: str


ARCHITECTURES = {
    "mgcn-dp": Entry("writer", "writers.mgcn_dp:MgcnDp", "graph convolutions over dependency trees"),
    "lm": Entry("writer", "writers.lm:Lm", "a pretrained language model, with LoRA"),
    "cross-encoder": Entry("judge", "judges.cross_encoder:CrossEncoder", "a pretrained NLI encoder, with LoRA"),
    "logic": Entry("judge", "judges.logic:Logic", "a content unit, and a logic unit borrowed from NLI"),
    "hepa": Entry("judge", "judges.hepa:Hepa", "a hierarchical LSTM with attention from the ending"),
    "ending-only": Entry("judge", "judges.ending_only:EndingOnly", "the ending's style, without the story"),
    "esim": Entry("nli", "judges.esim:Esim", "entailment, contradiction or neither, for two sentences"),
    "parser": Entry("parser", "parser:ParserModel", "a spaCy dependency parser with Universal Dependencies labels"),
}


def architecture_class(name: str, plugins: Collection[str]) -> type[Model]:
    """`package.module:Class` runs the user's own code, so its module must be among `plugins`."""
    from storyend.models.base import Model

    if name in ARCHITECTURES:
        module, _, attribute = f"storyend.models.{ARCHITECTURES[name].target}".partition(":")
    elif ":" in name:
        module, _, attribute = name.partition(":")
        if module not in plugins:
            raise StoryEndError(
                f"this model runs code from the module {module}. If you trust that, pass --plugin {module}."
            )
    else:
        raise StoryEndError(f"there is no architecture named {name}. {suggest(name, ARCHITECTURES)}")
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise StoryEndError(f"{name} cannot be imported ({error}). Install its package, or check the name.") from error
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise StoryEndError(f"{name} is no architecture. Derive it from storyend.models.base.NeuralModel.")
    return found
