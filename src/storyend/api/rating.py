"""The paper's human evaluation, for users to run with their own raters."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable
from pathlib import Path
from random import Random
from typing import Any

from storyend.api.common import Names, OnStep, listed, no_progress, split_options
from storyend.api.scoring import evaluate
from storyend.api.systems import data_rows, lined_up, named_outputs
from storyend.errors import StoryEndError
from storyend.files.sinks import open_sink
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


def rate_sheet(
    data: FileName | Iterable[Story],
    *,
    out: FileName,
    model: Any = None,
    outputs: Any = None,
    baselines: bool = False,
    reference: bool = False,
    stories: int = 100,
    raters: int = 5,
    seed: int = 0,
    plugin: Names = (),
    on_step: OnStep = no_progress,
    **options: Any,
) -> list[str]:
    """Makes a blind, shuffled sheet for each rater, and a key, of what `evaluate` takes. Returns the files."""
    if stories < 1 or not 1 <= raters <= _MOST_RATERS:
        raise StoryEndError(
            f"there must be a story, and 1 to {_MOST_RATERS} raters. Pass other --stories and --raters."
        )
    if Path(out).exists() and (not Path(out).is_dir() or any(Path(out).iterdir())):
        raise StoryEndError(f"{out} is not empty, and ratings in it would be lost. Name a new folder with --out.")
    read_options, running = split_options(options)
    rows, holds, _ = data_rows(data, read_options)
    good = [row for row in rows if isinstance(row, Story) and row.sentences]
    if holds != "stories" or not good:
        raise StoryEndError("raters rate written endings. Give stories that have one ending each.")
    if len(good) < stories:
        log.warning("the data has only %d stories, so all are rated", len(good))
    places = sorted(Random(seed).sample(range(len(good)), min(stories, len(good))))
    drawn = [good[place] for place in places]
    given: dict[str, list[str]] = {}
    for name, own in named_outputs(outputs):
        lines = lined_up(name, own, rows, choices=False)
        given[f"{name} ({len(given) + 1})" if name in given else name] = [lines[place] for place in places]
    given |= {f"{name} (baseline)": own for name, own in (shipped(drawn, holds) if baselines else {}).items()}
    folder = make_folder(out)
    report = evaluate(drawn, model=model, outputs=given, seed=seed, plugin=plugin, on_step=on_step, **running)
    endings = {system.name: system.outputs for system in report.systems}
    endings |= {"the reference": tuple(story.ending or "" for story in drawn)} if reference else {}
    shown = {name: list(map(as_shown, own, map(str, drawn))) for name, own in endings.items()}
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
    """Reads filled sheets, or a folder of them. By default the key is the one among them, or beside the first."""
    given = [Path(name) for name in listed(sheets)]
    found = [path for name in given for path in (sorted(name.iterdir()) if name.is_dir() else [name])]
    files = [path for path in found if path in given or path.suffix.lower() in (".xlsx", ".ods", ".csv", ".tsv")]
    keys = [path for path in files if path.suffix == ".json"]
    files = [path for path in files if path not in keys and not path.name.startswith(("~$", "."))]
    if not files:
        raise StoryEndError("no sheet was found. Name the raters' filled sheets, or their folder.")
    key = key or next(iter(keys), files[0].with_name(KEY))
    if not Path(key).exists():
        raise StoryEndError(f"the key {key} does not exist. Pass --key with the {KEY} that `rate sheet` wrote.")
    with open_sink(output, format, ("text", "json", "markdown", "latex"), [*files, key]) as sink:
        answers = read_key(key)
        rated = summarise(answers, read_sheets(files, answers))
        if (dealt := len({item.rater for item in answers.items.values()})) > rated.raters:
            log.warning("only %d of the %d raters' sheets were read", rated.raters, dealt)
        if output is not None or format is not None:
            as_json = [json.dumps(rated.to_dict(), indent=2)]
            sink.write_lines(as_json if sink.format == "json" else rated_lines(rated, sink.format))
    return rated
