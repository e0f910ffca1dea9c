"""Makes a table from its rows' stored records, as Markdown, LaTeX, JSON and a plot."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import TypedDict

from storyend.metrics.table import Column, metric_column
from storyend.papers import perplexity
from storyend.papers.recipes import REFERENCE_ROWS, Recipe
from storyend.papers.results import Record, Results
from storyend.records import Score, Story
from storyend.render.plot import Point, interval_plot
from storyend.render.report import INTERVAL_TITLE, interval_cell, p_cell
from storyend.render.tables import latex_table, markdown_table
from storyend.storage.atomic import replacing, write_json

FLOORS = {"stories": "floors.stories", "cloze": "floors.cloze"}  # the name of the record of each task's floors
_MAIN_METRICS = {"stories": "bleu2", "cloze": "accuracy"}
_PAPER_DIGITS = 1  # both papers print one decimal


class TableData(TypedDict):
    """A table's JSON. Each of `rows` is a stored record, with its title, note, published scores and seeds' scores."""

    table: str
    title: str
    task: str
    signature: str | None
    rows: list[Record]
    floors: list[Record]
    unfinished: list[str]


def table_data(recipe: Recipe, table: str, results: Results) -> TableData:
    """Gathers the recipe's table named `table` from the records in `results`."""
    task = recipe.tables[table].task
    rows = []
    unfinished = []
    for name in recipe.rows_of(table):
        seed_records = results.seeds(name)
        if not seed_records:
            unfinished.append(name)
            continue
        row = recipe.rows[name]
        rows.append(
            {
                "title": (row.title or name).replace("`", ""),
                "note": _row_note(recipe, name, seed_records[0]),
                "published": row.published,
                **seed_records[0],
                "seeds": [record["figures"][_MAIN_METRICS[task]]["value"] for record in seed_records],
            }
        )

    floors_record = results.record(FLOORS[task]) or {}
    floor_figures = floors_record.get("floors", {})
    return {
        "table": table,
        "title": recipe.tables[table].title,
        "task": task,
        "signature": floors_record.get("signature"),
        "rows": rows,
        "floors": [{"title": f"floor: {name}", "figures": figures} for name, figures in floor_figures.items()],
        "unfinished": unfinished,
    }


def cells(data: TableData) -> list[list[str]]:
    """The table's header and rows. A column that would be empty is left out."""
    rows = [_row_cells(row, data["task"]) for row in (*data["rows"], *data["floors"])]
    if not rows:
        return [["system"]]
    header = []
    for title in rows[0]:
        if any(row[title] for row in rows):
            header.append(title)
    table = [header]
    for row in rows:
        table.append([row[title] for title in header])
    return table


def notes(data: TableData) -> list[str]:
    """The notes that go under the table."""
    lines = [f"{row['title']}: {row['note']}." for row in data["rows"] if row["note"]]
    main_metric = _MAIN_METRICS[data["task"]]
    if any("p" in row["figures"][main_metric] for row in data["rows"]):
        lines.append(f"p is a paired bootstrap test against the row {REFERENCE_ROWS[data['task']]}.")
    if any("p_adjusted" in row["figures"][main_metric] for row in data["rows"]):
        lines.append("p is adjusted for the number of rows that were tested against it.")
    if any(map(perplexity.recorded_perplexity, data["rows"])):
        lines.append("Perplexity is per word. It is not comparable for a model that writes subwords, or copies words.")

    titles_by_cpu: dict[str, list[str]] = {}
    for row in data["rows"]:
        if row.get("minutes"):
            titles_by_cpu.setdefault(row["processor"], []).append(row["title"])
    if len(titles_by_cpu) > 1:
        groups = [f"{cpu} ({'; '.join(titles)})" for cpu, titles in titles_by_cpu.items()]
        lines.append(f"Training minutes are comparable only on the same CPU: {', '.join(groups)}.")

    if data["unfinished"]:
        lines.append(f"Not run: {', '.join(data['unfinished'])}.")
    return lines


def markdown(data: TableData) -> list[str]:
    """The lines of the table and its notes, in Markdown."""
    return markdown_table(cells(data), notes(data))


def plot(data: TableData, path: Path, format: str) -> None:
    """Plots each row's main metric with its interval, and saves it to `path` in the image `format`."""
    metric = _MAIN_METRICS[data["task"]]
    points = []
    for row in (*data["rows"], *data["floors"]):
        score = row["figures"][metric]
        published = row.get("published", {}).get(metric)
        points.append(Point(row["title"], score["value"], score["low"], score["high"], published))
    axis_label = metric_column(metric).title
    figure = interval_plot(points, floor_count=len(data["floors"]), title=data["title"], axis_label=axis_label)
    figure.savefig(path, format=format)


def publish(recipe: Recipe, table: str, results: Results, out: Path) -> tuple[str, ...]:
    """Writes a table of scores to the folder `out` in every format. Returns the files, Markdown first."""
    data = table_data(recipe, table, results)
    plot_path = out / f"{table}.png"
    with replacing(plot_path) as draft:
        plot(data, draft, "png")
    table_files = _write_table(out / table, data, cells(data), notes(data))
    return (*table_files, str(plot_path))


def publish_cases(
    recipe: Recipe, table: str, results: Results, stories: Sequence[Story], numbers: Sequence[int], out: Path
) -> tuple[str, ...]:
    """Writes a table of each row's endings to the folder `out`. Returns the files, Markdown first.

    `stories` is the test set. `numbers` picks the stories to show, from 1; if it is empty, the recipe does.
    """
    outputs = {name: results.outputs(name) for name in recipe.rows_of(table) if results.has_outputs(name)}
    default_numbers = [number for number in recipe.tables[table].stories if number <= len(stories)]
    cases = []
    rows = [["story", "system", "text"]]
    for number in numbers or default_numbers:
        story = stories[number - 1]
        endings = {name: lines[number - 1] for name, lines in outputs.items()}
        cases.append({"number": number, "story": story.sentences, "reference": story.ending, "endings": endings})
        texts = {"the story": str(story), **endings, "the reference": story.ending or ""}
        rows += [[str(number), name, text] for name, text in texts.items()]
    data = {"table": table, "title": recipe.tables[table].title, "cases": cases}
    return _write_table(out / table, data, rows, notes=[], left=3)


def _row_note(recipe: Recipe, name: str, record: Record) -> str:
    """The recipe's note, and any settings that `--set` changed, so that the row is not mistaken for the recipe's."""
    parts = []
    if recipe.rows[name].note:
        parts.append(recipe.rows[name].note)
    recipe_settings = recipe.settings(name, record["budget"]) if record["budget"] else {}
    changes = [f"{key}={value}" for key, value in record["settings"].items() if recipe_settings.get(key) != value]
    if changes:
        parts.append(f"changed here by {', '.join(changes)}")
    return "; ".join(parts)


def _row_cells(row: Record, task: str) -> dict[str, str]:
    """The row's cells, by their columns' titles."""
    main_metric = _MAIN_METRICS[task]
    main_column = metric_column(main_metric)
    if task == "cloze":
        main_column = main_column._replace(digits=_PAPER_DIGITS)
    main_score = Score(**row["figures"][main_metric])
    published = row.get("published", {})
    parameters = row.get("parameters")
    million_parameters = None if parameters is None else parameters / 1e6
    return {
        "system": row["title"],
        main_column.title: main_column.format(main_score.value),
        INTERVAL_TITLE: interval_cell(main_score, main_column),
        "p": p_cell(main_score),
        "over seeds": _seeds_cell(row.get("seeds", ()), main_column),
        "paper": _number_cell(published.get(main_metric), f".{_PAPER_DIGITS}f"),
        **_metric_cells(row, ["bleu1"]),
        f"paper's {metric_column('bleu1').title}": _number_cell(published.get("bleu1"), f".{_PAPER_DIGITS}f"),
        **_metric_cells(row, ["bleu4", "distinct2", "length_ratio"]),
        **_perplexity_cells(row),
        "arcs removed": _number_cell(row.get("arcs removed"), ","),
        "million parameters": _number_cell(million_parameters, ",.2f"),
        "training minutes": _number_cell(row.get("minutes"), ".1f"),
    }


def _metric_cells(row: Record, metrics: Sequence[str]) -> dict[str, str]:
    cell_by_title = {}
    for metric in metrics:
        column = metric_column(metric)
        value = row["figures"].get(metric, {}).get("value")
        cell_by_title[column.title] = column.format(value)
    return cell_by_title


def _perplexity_cells(row: Record) -> dict[str, str]:
    column = Column(perplexity.TITLE, digits=1, headline=False)
    score = perplexity.recorded_perplexity(row)
    return {
        column.title: column.format(score.value) if score else "",
        f"its {INTERVAL_TITLE}": interval_cell(score, column) if score and score.low else "",
        "its p": p_cell(score) if score else "",
    }


def _seeds_cell(values: Sequence[float], column: Column) -> str:
    if len(values) < 2:
        return ""
    return f"{column.format(fmean(values))} ± {column.format(stdev(values))}"


def _number_cell(value: float | None, format_spec: str) -> str:
    return "" if value is None else format(value, format_spec)


def _write_table(
    stem: Path, data: Mapping[str, object], rows: list[list[str]], notes: list[str], left: int = 1
) -> tuple[str, ...]:
    lines_by_path = {
        stem.with_suffix(".md"): [f"# {data['title']}", "", *markdown_table(rows, notes, left=left)],
        stem.with_suffix(".tex"): latex_table(rows[:1], rows[1:], comments=notes, left=left),
    }
    for path, lines in lines_by_path.items():
        with replacing(path) as draft:
            draft.write_text("\n".join(lines) + "\n", encoding="utf-8")
    json_path = stem.with_suffix(".json")
    write_json(json_path, data)
    return tuple(str(path) for path in (*lines_by_path, json_path))
