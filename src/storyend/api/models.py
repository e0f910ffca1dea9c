"""Loading models, and using them on one story."""

from __future__ import annotations

from typing import Unpack, overload

from storyend.api.common import DEFAULT_JUDGE, DEFAULT_WRITER, Device, Names, load_options, split_engine_options
from storyend.api.unused import warn_of_unused_loading
from storyend.files.memory import given_story
from storyend.inference.judge import Judge, JudgeLike, as_judge
from storyend.inference.writer import Writer, WriterLike, as_writer, no_ending
from storyend.keywords import EngineKeywords, WriteKeywords
from storyend.models.table import ARCHITECTURES
from storyend.options import Request
from storyend.records import Choice, Ending, ModelInfo, Written
from storyend.sources.presets import PRESETS
from storyend.storage import checkpoint
from storyend.storage.opening import FileName
from storyend.text.stories import EndingsLike, StoryLike


def load_writer(
    model: WriterLike = DEFAULT_WRITER,
    *,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    **engine: Unpack[EngineKeywords],
) -> Writer:
    """Loads a writer, to use on many stories.

    Args:
        model: A bundled writer's name, a checkpoint's folder, `hf:NAME`, `gguf:FILE`, `openai:MODEL`,
            `ollama:MODEL`, or a function from a story to its ending.
        device: `cpu`, `cuda`, `cuda:N`, `mps` or a `torch.device`. By default, the best that the machine has.
        precision: `fp32`, `bf16`, or `auto` for bf16 where it is fast.
        plugin: Modules of yours that storyend may run, for an architecture or a source of your own.
        base: A pretrained model, by name or folder, in place of the one that an adapter names.
        **engine: How to reach a server, and the size of a chat model's context.
    """
    return as_writer(model, load_options(device, precision, plugin, base, engine))


def load_judge(
    model: JudgeLike = DEFAULT_JUDGE,
    *,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    **engine: Unpack[EngineKeywords],
) -> Judge:
    """Loads a judge, to use on many stories.

    Args:
        model: A bundled judge's name, a checkpoint's folder, a name with a prefix as for `load_writer`, or a function
            from a story and an ending to a score, where higher is better.
        device, precision, plugin, base: As for `load_writer`.
        **engine: How to reach a server, and the size of a chat model's context.
    """
    loading = load_options(device, precision, plugin, base, engine)
    warn_of_unused_loading(loading, [model])
    return as_judge(model, loading)


class _Options(WriteKeywords, EngineKeywords):
    """How to write, and how to reach the models."""


class _WriteKeywords(_Options, total=False):
    """The keywords of `write` that its overloads share."""

    model: WriterLike
    judge: JudgeLike | None
    device: Device | None
    precision: str
    plugin: Names
    base: FileName | None


@overload
def write(story: StoryLike, *, n: None = None, **options: Unpack[_WriteKeywords]) -> Ending: ...
@overload
def write(story: StoryLike, *, n: int, **options: Unpack[_WriteKeywords]) -> list[Ending]: ...
def write(
    story: StoryLike,
    *,
    n: int | None = None,
    model: WriterLike = DEFAULT_WRITER,
    judge: JudgeLike | None = None,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    **options: Unpack[_Options],
) -> Ending | list[Ending]:
    """Writes an ending for a story.

    Args:
        story: A text, a list of its sentences, or a `Story`.
        n: If given, a list of this many different endings is returned, best first.
        model: The writer, as for `load_writer`, or one that is loaded already.
        judge: A judge that picks among the writer's candidates.
        device, precision, plugin, base: As for `load_writer`.
        **options: What to write and how to search, as the flags of `storyend write`.
    """
    checked = given_story(story)
    engine, write_options = split_engine_options(options)
    loading = load_options(device, precision, plugin, base, engine)
    warn_of_unused_loading(loading, [model, judge])
    writer = as_writer(model, loading)
    endings = writer.write(checked, n=n, judge=judge, **write_options)
    if n is not None:
        return endings
    if not endings:
        raise no_ending(writer.name, Request.given(write_options))
    return endings[0]


def choose(
    story: StoryLike,
    endings: EndingsLike | None = None,
    *,
    model: JudgeLike = DEFAULT_JUDGE,
    device: Device | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    **engine: Unpack[EngineKeywords],
) -> Choice:
    """Scores a story's endings, and says which is best.

    Args:
        story: A text, a list of its sentences, or a `Story`.
        endings: From 1 to 64 endings. By default, the `Story`'s own candidates.
        model: The judge, as for `load_judge`, or one that is loaded already.
        device, precision, plugin, base: As for `load_writer`.
        **engine: How to reach a server, and the size of a chat model's context.
    """
    if endings is None and isinstance(story, Written):
        endings = story
    checked = given_story(story)
    return load_judge(model, device=device, precision=precision, plugin=plugin, base=base, **engine).choose(
        checked, endings
    )


def list_models() -> list[ModelInfo]:
    """Lists the bundled models, then the architectures that can be trained."""
    models = [_bundled(name) for name in checkpoint.bundled_names()]
    models += [ModelInfo(name, "writer", preset.summary, 0.0) for name, preset in PRESETS.items()]
    models += [ModelInfo(name, entry.kind, entry.summary) for name, entry in ARCHITECTURES.items()]
    return models


def _bundled(name: str) -> ModelInfo:
    folder = checkpoint.BUNDLED / name
    manifest = checkpoint.read_manifest(folder)
    entry = ARCHITECTURES[manifest.architecture]
    summary = entry.summary
    if "base" in manifest.config:
        base = manifest.config["base"]
        summary = f"an adapter for {base}" if manifest.config["base_hash"] else f"a prompt for {base}, run by llama.cpp"
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return ModelInfo(name, entry.kind, summary, round(size / 1e6, 1))
