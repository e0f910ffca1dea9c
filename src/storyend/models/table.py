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
    "seq2seq": Entry("writer", "writers.seq2seq:Seq2Seq", "an LSTM encoder and decoder, with Luong's attention"),
    "transformer": Entry("writer", "writers.transformer:Transformer", "the plain encoder-decoder Transformer"),
    "gcn": Entry("writer", "writers.gcn:Gcn", "graph convolutions over one fully connected graph"),
    "ie-msa": Entry("writer", "writers.ie_msa:IeMsa", "incremental encoding, with attention to ConceptNet"),
    "t-cvae": Entry("writer", "writers.t_cvae:TCvae", "a Transformer as a conditional variational autoencoder"),
    "plan-write": Entry("writer", "writers.plan_write:PlanWrite", "plans the ending's keyword, then writes"),
    "ke-gpt2": Entry("writer", "writers.ke_gpt2:KeGpt2", "GPT-2, taught common sense and to tell fake stories"),
    "lm": Entry("writer", "writers.lm:Lm", "a pretrained language model, with LoRA"),
    "storyteller": Entry("writer", "writers.storyteller:Storyteller", "a chat model with LoRA, run by llama.cpp"),
    "cross-encoder": Entry("judge", "judges.cross_encoder:CrossEncoder", "a pretrained NLI encoder, with LoRA"),
    "logic": Entry("judge", "judges.logic:Logic", "a content unit, and a logic unit borrowed from NLI"),
    "hepa": Entry("judge", "judges.hepa:Hepa", "a hierarchical LSTM with attention from the ending"),
    "ls-skip": Entry("judge", "judges.ls_skip:LsSkip", "sentence vectors of the last sentence and the ending"),
    "hcm": Entry("judge", "judges.hcm:Hcm", "events, sentiment and topic, mixed by a hidden aspect"),
    "ftlm": Entry("judge", "judges.ftlm:Ftlm", "a language model, fine-tuned with a choice head"),
    "ending-only": Entry("judge", "judges.ending_only:EndingOnly", "the ending's style, without the story"),
    "esim": Entry("nli", "judges.esim:Esim", "entailment, contradiction or neither, for two sentences"),
    "parser": Entry("parser", "parser:ParserModel", "a spaCy dependency parser with Universal Dependencies labels"),
}


def architecture_class(name: str, plugins: Collection[str]) -> type[Model]:
    """Imports an architecture's class.

    Args:
        name: a key of `ARCHITECTURES`, or `package.module:Class` for a user's class.
        plugins: the modules that the user trusts. Importing a user's class runs its module, which must be among them.
    """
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
        architecture = getattr(import_module(module), attribute)
    except (ImportError, AttributeError, ValueError, TypeError) as error:
        raise StoryEndError(f"{name} cannot be imported ({error}). Install its package, or check the name.") from error
    if not (isinstance(architecture, type) and issubclass(architecture, Model)):
        raise StoryEndError(f"{name} is no architecture. Derive it from storyend.models.base.NeuralModel.")
    return architecture
