"""The papers' tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from storyend.api.common import Device, Names, OnStep, device_name, listed, no_progress
from storyend.errors import StoryEndError, require_one_of
from storyend.papers.inputs import find_inputs
from storyend.papers.recipes import BUDGETS, Recipe
from storyend.records import Reproduced
from storyend.storage.opening import FileName


def reproduce(
    table: str,
    *,
    data: FileName,
    out: FileName,
    budget: str = "cpu",
    only: Names = (),
    seeds: int = 1,
    recipe: FileName | None = None,
    story: int | Iterable[int] = (),
    set: Mapping[str, object] | None = None,
    device: Device | None = None,
    plugin: Names = (),
    on_step: OnStep = no_progress,
) -> Reproduced:
    """Trains and scores the rows of one of the papers' tables. Finished rows are kept, and the others resume.

    Args:
        table: `writers`, `ablations`, `relations`, `encoders`, `chat`, `cases`, `judges` or `judge-ablations`.
        data: The folder of the downloaded corpora, under any file names.
        out: The folder for the runs and the table.
        budget: `cpu`; `long`, which trains the writers four times as long; or `paper` for the published sizes.
        only: The rows to run. By default, all.
        seeds: How many times each row is trained.
        recipe: A TOML file with rows of your own.
        story: For `cases`, the numbers of the test stories, from 1.
        set: Settings for every trained row.
        device, plugin: As for `load_writer`.
        on_step: Called as `on_step(done, total)` as each row trains and runs.
    """
    require_one_of("--budget", budget, BUDGETS)
    if min([seeds, *listed(story)]) < 1:
        raise StoryEndError("--seeds and --story count from 1. Pass 1 or more.")
    plan = Recipe(recipe)
    require_one_of("the table", table, plan.tables)
    files = find_inputs(data, Path(out), plan.data)

    from storyend.papers.reproduction import Reproduction
    from storyend.papers.rows import Bench
    from storyend.papers.upgrades import keep_folders_recipe

    keep_folders_recipe(plan, budget, Path(out))
    bench = Bench(
        plan, plan.tables[table].task, budget, files, Path(out), set or {}, device_name(device), listed(plugin), on_step
    )
    return Reproduction(bench, table)(listed(only), seeds, listed(story))
