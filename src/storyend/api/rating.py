"""The paper's human evaluation, for users to run with their own raters."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from typing import Unpack

from storyend.api.common import Device, Names, OnStep, listed, no_progress, split_options
from storyend.api.scoring import evaluate
from storyend.api.systems import ModelLike, SystemOutputs, data_rows, lined_up, named_outputs
from storyend.errors import StoryEndError
from storyend.files.memory import Data
from storyend.files.sinks import open_sink
from storyend.inference.judge import JudgeLike
from storyend.keywords import (
    CountKeyword,
    EngineKeywords,
    PromptKeywords,
    ReadKeywords,
    RerankingKeywords,
    SearchKeywords,
    SteeringKeywords,
)
from storyend.papers.results import baselines as shipped
from storyend.rating.key import KEY, deal, read_key
from storyend.rating.sheets import read_sheets, write_sheet
from storyend.rating.summary import summarise
from storyend.records import Rated, Story
from storyend.render.report import rated_lines
from storyend.storage.atomic import make_folder, replacing, write_json
from storyend.storage.opening import FileName
from storyend.text.spelling import as_shown

log = logging.getLogger(__name__)
_MOST_RATERS = 100
_SHEET_SUFFIXES = (".xlsx", ".ods", ".csv", ".tsv")


class RatingKeywords(
    SteeringKeywords,
    PromptKeywords,
    EngineKeywords,
    SearchKeywords,
    RerankingKeywords,
    CountKeyword,
    ReadKeywords,
    total=False,
):
    """How to read the data and run the writers, as for `evaluate`."""

    judge: JudgeLike | None
    device: Device | None
    precision: str
    base: FileName | None


def rate_sheet(
    data: Data,
    *,
    out: FileName,
    model: ModelLike | Iterable[ModelLike] | None = None,
    outputs: SystemOutputs | None = None,
    output_column: str | None = None,
    baselines: bool = False,
    reference: bool = False,
    stories: int = 100,
    raters: int = 5,
    seed: int = 0,
    plugin: Names = (),
    on_step: OnStep = no_progress,
    **options: Unpack[RatingKeywords],
) -> list[str]:
    """Makes a blind, shuffled sheet for each rater, and a key. Returns the files, with the key last.

    Args:
        data: A file or a list of stories with endings.
        out: A new folder for the sheets and the key.
        model, outputs, output_column, baselines: The systems whose endings are rated, as for `evaluate`.
        reference: Whether the stories' own endings are rated too.
        stories: How many stories are drawn.
        raters: How many sheets are made.
        seed: For drawing the stories, shuffling the sheets and sampling the endings.
        plugin: As for `load_writer`.
        on_step: Called as `on_step(done, total)` after each ending that a model writes.
        **options: How to read the data and run the writers, as for `evaluate`.
    """
    if stories < 1 or not 1 <= raters <= _MOST_RATERS:
        raise StoryEndError(
            f"there must be a story, and 1 to {_MOST_RATERS} raters. Pass other --stories and --raters."
        )
    if Path(out).exists() and (not Path(out).is_dir() or any(Path(out).iterdir())):
        raise StoryEndError(f"{out} is not empty, and ratings in it would be lost. Name a new folder with --out.")
    read_options, write_options = split_options(options)
    rows, kind, _ = data_rows(data, read_options)
    usable = [row for row in rows if isinstance(row, Story) and row.sentences]
    if kind != "stories" or not usable:
        raise StoryEndError("raters rate written endings. Give stories that have one ending each.")
    if len(usable) < stories:
        log.warning("the data has only %d stories, so all are rated", len(usable))
    indices = sorted(Random(seed).sample(range(len(usable)), min(stories, len(usable))))
    drawn = [usable[index] for index in indices]

    given: dict[str, list[str]] = {}
    for name, source, _ in named_outputs(outputs, rows):
        texts = lined_up(name, source, rows, choices=False, column=output_column)
        label = f"{name} ({len(given) + 1})" if name in given else name
        given[label] = [texts[index] for index in indices]
    if baselines:
        given |= {f"{name} (baseline)": texts for name, texts in shipped(drawn, kind).items()}
    folder = make_folder(out)
    if model or not given:
        write_options["seed"] = seed
    report = evaluate(drawn, model=model, outputs=given, plugin=plugin, on_step=on_step, **write_options)
    endings = {system.name: system.outputs for system in report.systems}
    if reference:
        endings["the reference"] = tuple(story.ending or "" for story in drawn)

    plots = [str(story) for story in drawn]
    shown = {name: list(map(as_shown, texts, plots)) for name, texts in endings.items()}
    key, sheets = deal(drawn, shown, raters, seed)
    files = [folder / f"rater-{rater}.xlsx" for rater in range(1, raters + 1)]
    for file, sheet in zip(files, sheets, strict=True):
        with replacing(file) as draft:
            write_sheet(draft, sheet)
    write_json(folder / KEY, key.model_dump())
    return [*map(str, files), str(folder / KEY)]


def rate_report(
    sheets: FileName | Iterable[FileName],
    *,
    key: FileName | None = None,
    output: FileName | None = None,
    format: str | None = None,
) -> Rated:
    """Reads filled rating sheets, and gives each system's mean ratings and the raters' agreement.

    Args:
        sheets: The filled sheets, or their folder.
        key: The key that `rate_sheet` wrote. By default, the one among the sheets, or beside the first.
        output: A file to write the report to as well; `-` is standard output.
        format: `text`, `json`, `markdown` or `latex`. By default, the output's extension, else text.
    """
    paths = _files_of([Path(name) for name in listed(sheets)])
    keys = [path for path in paths if path.suffix == ".json"]
    files = [path for path in paths if path not in keys and not path.name.startswith(("~$", "."))]
    if not files:
        raise StoryEndError("no sheet was found. Name the raters' filled sheets, or their folder.")
    if not key:
        key = keys[0] if keys else files[0].with_name(KEY)
    if not Path(key).exists():
        raise StoryEndError(f"the key {key} does not exist. Pass --key with the {KEY} that `rate sheet` wrote.")
    with open_sink(output, format, ("text", "json", "markdown", "latex"), [*files, key]) as sink:
        answers = read_key(key)
        rated = summarise(answers, read_sheets(files, answers))
        expected_raters = len({item.rater for item in answers.items.values()})
        if rated.raters < expected_raters:
            log.warning("only %d of the %d raters' sheets were read", rated.raters, expected_raters)
        if sink.format == "json":
            sink.write_object(rated.to_dict())
        elif output is not None or format is not None:
            sink.write_lines(rated_lines(rated, sink.format))
    return rated


def _files_of(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the tables in it."""
    files = []
    for path in paths:
        if path.is_dir():
            files += [file for file in sorted(path.iterdir()) if file.suffix.lower() in _SHEET_SUFFIXES]
        else:
            files.append(path)
    return files
