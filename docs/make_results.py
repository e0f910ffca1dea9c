"""`python -m docs.make_results [RESULTS]` regenerates the tables of results.md from the shipped records.

Given a run's results folder, it first copies those records into the package. The page marks a table with
`<!-- table NAME -->`, or with `<!-- table NAME long -->` for the long budget's records.
"""

import re
import shutil
import sys
from pathlib import Path

from storyend.papers import publishing
from storyend.papers.recipes import Recipe
from storyend.papers.results import SHIPPED, SHIPPED_LONG, Results

RECIPE = Recipe()
PAGE = Path(__file__).with_name("results.md")
_TABLE = re.compile(r"(?P<start><!-- table (?P<name>\S+)(?P<long> long)? -->\n).*?(?P<end><!-- end -->)", re.DOTALL)


def renewed(page):
    def table(match):
        folder = RECIPE.tables[match["name"]].results_folder(SHIPPED_LONG if match["long"] else SHIPPED)
        lines = publishing.markdown(publishing.table_data(RECIPE, match["name"], Results(folder)))
        return match["start"] + "\n".join(lines) + "\n" + match["end"]

    return _TABLE.sub(table, page)


def ship(folder):
    """Copies the records, their losses and the first seed's outputs, but not the outputs that others published."""
    root = Path(folder)
    is_long = any((Results(root).record(row) or {}).get("budget") == "long" for row in RECIPE.rows)
    for path in root.rglob("*"):
        row = RECIPE.rows.get(path.name.removesuffix(".txt.xz"))
        if path.name.endswith((".json", ".losses.xz")) or (row and not row.outputs):
            destination = (SHIPPED_LONG if is_long else SHIPPED) / path.relative_to(root)
            destination.parent.mkdir(exist_ok=True)
            shutil.copy(path, destination)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        ship(folder)
    page = renewed(PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
    for table in re.findall(r"pictures/(\S+)\.png", page):
        publishing.plot(
            publishing.table_data(RECIPE, table, Results()), PAGE.parent / "pictures" / f"{table}.png", "png"
        )
