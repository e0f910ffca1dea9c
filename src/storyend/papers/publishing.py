"""A table from its rows' records alone, as Markdown, LaTeX, JSON and a plot."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from storyend.papers.recipes import REFERENCE_ROWS, Recipe
from storyend.papers.results import Record, Results
from storyend.records import Story
from storyend.render.plot import Point, interval_plot
from storyend.render.tables import latex_table, markdown_table
from storyend.storage.atomic import replacing, write_json

FLOORS = {"stories": "floors.stories", "cloze": "floors.cloze"}
_LEADS = {"stories": ("bleu2", "BLEU-2"), "cloze": ("accuracy", "accuracy")}


def table_data(recipe: Recipe, table: str, results: Results) -> dict[str, Any]:
    task = recipe.tables[table].task
    floors = results.record(FLOORS[task]) or {}
    rows = [
        {
            "title": (recipe.rows[name].title or name).replace("`", ""),
            "note": _note(recipe, name, seeds[0]),
            "published": recipe.rows[name].published,
            **seeds[0],
            "seeds": [record["figures"][_LEADS[task][0]]["value"] for record in seeds],
        }
        for name in recipe.rows_of(table)
        if (seeds := results.seeds(name))
    ]
    return {
        "table": table,
        "title": recipe.tables[table].title,
        "task": task,
        "signature": floors.get("signature"),
        "rows": rows,
        "floors": [{"title": f"floor: {name}", "figures": own} for name, own in floors.get("floors", {}).items()],
        "unfinished": [name for name in recipe.rows_of(table) if not results.record(name)],
    }


def _note(recipe: Recipe, name: str, record: Record) -> str:
    """A row that `--set` has changed must not pass for the recipe's."""
    usual = recipe.settings(name, record["budget"]) if record["budget"] else {}
    changed = ", ".join(f"{key}={value}" for key, value in record["settings"].items() if usual.get(key) != value)
    return "; ".join(filter(None, [recipe.rows[name].note, changed and f"changed here by {changed}"]))


def cells(data: dict[str, Any]) -> list[list[str]]:
    """The header and the rows. A column that would be empty is left out."""
    rows = [_cells(row, data["task"]) for row in (*data["rows"], *data["floors"])]
    columns = [name for name in rows[0] if any(row[name] for row in rows)] if rows else ["system"]
    return [columns, *([row[name] for name in columns] for row in rows)]


def _cells(row: Record, task: str) -> dict[str, str]:
    (lead, title), figures, seeds = _LEADS[task], row["figures"], row.get("seeds", ())
    digits = 2 if task == "stories" else 1

    def shown(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    def figure(name: str, form: str) -> str:
        return shown(figures.get(name, {}).get("value"), form)

    published = row.get("published", {})
    return {
        "system": row["title"],
        title: figure(lead, f".{digits}f"),
        "95% interval": f"{figures[lead]['low']:.{digits}f} to {figures[lead]['high']:.{digits}f}",
        "p": shown(figures[lead].get("p"), ".3f"),
        "over seeds": f"{fmean(seeds):.{digits}f} ± {stdev(seeds):.{digits}f}" if len(seeds) > 1 else "",
        "paper": shown(published.get(lead), ".1f"),
        "BLEU-1": figure("bleu1", ".2f"),
        "paper's BLEU-1": shown(published.get("bleu1"), ".1f"),
        "BLEU-4": figure("bleu4", ".2f"),
        "distinct-2": figure("distinct2", ".1f"),
        "length ratio": figure("length_ratio", ".2f"),
        "arcs removed": shown(row.get("arcs removed"), ","),
        "million parameters": shown(row.get("parameters") and row["parameters"] / 1e6, ",.2f"),
        "training minutes": shown(row.get("minutes"), ".1f"),
    }


def notes(data: dict[str, Any]) -> list[str]:
    lines = [f"{row['title']}: {row['note']}." for row in data["rows"] if row["note"]]
    if any("p" in metric for row in data["rows"] for metric in row["figures"].values()):
        lines.append(f"p is a paired bootstrap test against the row {REFERENCE_ROWS[data['task']]}.")
    timed = [row for row in data["rows"] if row.get("minutes")]
    processors = dict.fromkeys(row["processor"] for row in timed)
    if len(processors) > 1:
        groups = (
            f"{name} ({'; '.join(row['title'] for row in timed if row['processor'] == name)})" for name in processors
        )
        lines.append(f"Minutes compare only within a processor: {', '.join(groups)}.")
    if data["unfinished"]:
        lines.append(f"Not run: {', '.join(data['unfinished'])}.")
    return lines


def markdown(data: dict[str, Any]) -> list[str]:
    return markdown_table(cells(data), notes(data))


def plot(data: dict[str, Any], path: Path, format: str) -> None:
    lead, title = _LEADS[data["task"]]
    points = [
        Point(row["title"], own["value"], own["low"], own["high"], row.get("published", {}).get(lead))
        for row in (*data["rows"], *data["floors"])
        for own in [row["figures"][lead]]
    ]
    interval_plot(points, floors=len(data["floors"]), title=data["title"], axis=title).savefig(path, format=format)


def publish(recipe: Recipe, table: str, results: Results, out: Path) -> tuple[str, ...]:
    data = table_data(recipe, table, results)
    with replacing(out / f"{table}.png") as draft:
        plot(data, draft, "png")
    return (*_write(out / table, data, cells(data), notes(data)), str(out / f"{table}.png"))


def publish_cases(
    recipe: Recipe, table: str, results: Results, stories: Sequence[Story], numbers: Sequence[int], out: Path
) -> tuple[str, ...]:
    outputs = {name: results.outputs(name) for name in recipe.rows_of(table) if results.has_outputs(name)}
    chosen = numbers or [number for number in recipe.tables[table].stories if number <= len(stories)]
    cases, rows = [], [["story", "system", "text"]]
    for number in chosen:
        story, endings = stories[number - 1], {name: lines[number - 1] for name, lines in outputs.items()}
        cases.append({"number": number, "story": story.sentences, "reference": story.ending, "endings": endings})
        texts = {"the story": str(story), **endings, "the reference": story.ending or ""}
        rows += [[str(number), name, text] for name, text in texts.items()]
    return _write(out / table, {"table": table, "title": recipe.tables[table].title, "cases": cases}, rows, [], left=3)


def _write(stem: Path, data: dict[str, Any], rows: list[list[str]], notes: list[str], left: int = 1) -> tuple[str, ...]:
    texts = {
        ".md": [f"# {data['title']}", "", *markdown_table(rows, notes, left=left)],
        ".tex": latex_table(rows[:1], rows[1:], comments=notes, left=left),
    }
    for suffix, lines in texts.items():
        with replacing(stem.with_suffix(suffix)) as draft:
            draft.write_text("\n".join(lines) + "\n", encoding="utf-8")
    write_json(stem.with_suffix(".json"), data)
    return tuple(str(stem.with_suffix(suffix)) for suffix in (*texts, ".json"))
