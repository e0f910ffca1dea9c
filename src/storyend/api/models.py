"""Loading models, and using them on one story."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Unpack, overload

from storyend.api.common import DEFAULT_JUDGE, DEFAULT_WRITER, Names, load_options
from storyend.errors import StoryEndError
from storyend.inference.judge import Judge, JudgeLike, as_judge
from storyend.inference.writer import Writer, WriterLike, as_writer
from storyend.keywords import WriteKeywords
from storyend.models.table import ARCHITECTURES
from storyend.records import Choice, Ending, ModelInfo
from storyend.sources.presets import PRESETS
from storyend.storage import checkpoint
from storyend.storage.opening import FileName
from storyend.text.stories import StoryLike, as_story


def load_writer(
    model: WriterLike = DEFAULT_WRITER,
    *,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
) -> Writer:
    """Loads a writer, to use on many stories.

    Args:
        model: A bundled writer's name, a checkpoint's folder, `hf:NAME`, or a function from a story to its ending.
        device: `cpu`, `cuda`, `cuda:N` or `mps`. By default, the best that the machine has.
        precision: `fp32`, `bf16`, or `auto` for bf16 where it is fast.
        plugin: Modules of yours that storyend may run, for an architecture or a source of your own.
        base: A pretrained model, by name or folder, in place of the one that an adapter names.
    """
    return as_writer(model, load_options(device, precision, plugin, base))


def load_judge(
    model: JudgeLike = DEFAULT_JUDGE,
    *,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
) -> Judge:
    """Loads a judge, to use on many stories.

    Args:
        model: A bundled judge's name, a checkpoint's folder, `hf:NAME`, or a function from a story and an ending to
            a score, where higher is better.
        device, precision, plugin, base: As for `load_writer`.
    """
    return as_judge(model, load_options(device, precision, plugin, base))


class _WriteKeywords(WriteKeywords, total=False):
    """The keywords of `write` that its overloads share."""

    model: WriterLike
    judge: JudgeLike | None
    device: str | None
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
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    **options: Unpack[WriteKeywords],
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
    checked = as_story(story)
    writer = as_writer(model, load_options(device, precision, plugin, base))
    endings = writer.write(checked, n=n, judge=judge, **options)
    if n is not None:
        return endings
    if endings:
        return endings[0]
    if options.get("avoid"):
        raise StoryEndError("found no ending unlike those to avoid. Avoid fewer, or raise the temperature.")
    raise StoryEndError(f"{writer.name} wrote no usable ending. Try another model, or fewer restrictions.")


def choose(
    story: StoryLike,
    endings: Iterable[str] | None = None,
    *,
    model: JudgeLike = DEFAULT_JUDGE,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
) -> Choice:
    """Scores a story's endings, and says which is best.

    Args:
        story: A text, a list of its sentences, or a `Story`.
        endings: From 1 to 64 endings. By default, the `Story`'s own candidates.
        model: The judge, as for `load_judge`, or one that is loaded already.
        device, precision, plugin, base: As for `load_writer`.
    """
    checked = as_story(story)
    return as_judge(model, load_options(device, precision, plugin, base)).choose(checked, endings)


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
    summary = f"an adapter for {manifest.config['base']}" if "base" in manifest.config else entry.summary
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return ModelInfo(name, entry.kind, summary, round(size / 1e6, 1))
