"""Loading models, and using them on one story."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

from storyend.api.common import DEFAULT_JUDGE, DEFAULT_WRITER, Names, listed, loaded
from storyend.errors import StoryEndError
from storyend.inference.presets import PRESETS
from storyend.models.table import ARCHITECTURES
from storyend.records import Choice, Ending, ModelInfo
from storyend.storage import checkpoint
from storyend.storage.opening import FileName
from storyend.text.stories import StoryLike, as_story

if TYPE_CHECKING:
    from storyend.inference.judge import Judge
    from storyend.inference.writer import Writer


def load_writer(
    model: FileName | Writer = DEFAULT_WRITER,
    *,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
) -> Writer:
    """A bundled writer by its name, a checkpoint by its folder, or `hf:NAME`. `base` replaces an adapter's base."""
    from storyend.inference.writer import Writer

    return Writer(loaded(model, device, precision, plugin, base), listed(plugin))


def load_judge(
    model: FileName | Judge = DEFAULT_JUDGE,
    *,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
) -> Judge:
    """A bundled judge by its name, a checkpoint by its folder, or `hf:NAME`. `base` replaces an adapter's base."""
    from storyend.inference.judge import Judge

    return Judge(loaded(model, device, precision, plugin, base))


@overload
def write(story: StoryLike, *, n: None = None, **options: Any) -> Ending: ...
@overload
def write(story: StoryLike, *, n: int, **options: Any) -> list[Ending]: ...
def write(
    story: StoryLike,
    *,
    n: int | None = None,
    model: FileName | Writer = DEFAULT_WRITER,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
    **options: Any,
) -> Ending | list[Ending]:
    """An ending for the story; with `n`, a list of them, best first. `options` are those of `Writer.write`."""
    checked = as_story(story)
    endings = load_writer(model, device=device, precision=precision, plugin=plugin, base=base).write(
        checked, n=n, **options
    )
    if n is None and not endings:
        raise StoryEndError("found no ending unlike those to avoid. Avoid fewer, or raise the temperature.")
    return endings[0] if n is None else endings


def choose(
    story: StoryLike,
    endings: Iterable[str] | None = None,
    *,
    model: FileName | Judge = DEFAULT_JUDGE,
    device: str | None = None,
    precision: str = "fp32",
    plugin: Names = (),
    base: FileName | None = None,
) -> Choice:
    """Scores 1 to 64 endings for the story."""
    checked = as_story(story)
    return load_judge(model, device=device, precision=precision, plugin=plugin, base=base).choose(checked, endings)


def list_models() -> list[ModelInfo]:
    """The bundled models, then the architectures that can be trained."""
    bundled = []
    for name in checkpoint.bundled_names():
        folder = checkpoint.BUNDLED / name
        manifest = checkpoint.read_manifest(folder)
        entry = ARCHITECTURES[manifest.architecture]
        summary = f"an adapter for {manifest.config['base']}" if "base" in manifest.config else entry.summary
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        bundled.append(ModelInfo(name, entry.kind, summary, round(size / 1e6, 1)))
    bundled += [ModelInfo(name, "writer", preset.summary, 0.0) for name, preset in PRESETS.items()]
    return [*bundled, *(ModelInfo(name, entry.kind, entry.summary) for name, entry in ARCHITECTURES.items())]
