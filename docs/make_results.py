"""`python -m docs.make_results [RESULTS]` regenerates the tables of results.md from the shipped records.

Given a run's results folder, it first copies those records into the package.
"""

import re
import shutil
import sys
from pathlib import Path

from storyend.papers import publishing
from storyend.papers.recipes import Recipe
from storyend.papers.results import SHIPPED, Results

PAGE = Path(__file__).with_name("results.md")
_TABLE = re.compile(r"(<!-- table (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def renewed(page):
    def table(match):
        lines = publishing.markdown(publishing.table_data(Recipe(), match[2], Results()))
        return match[1] + "\n".join(lines) + "\n" + match[3]

    return _TABLE.sub(table, page)


def ship(folder):
    """Copies the records, their losses and the first seed's outputs, but not the outputs that others published."""
    SHIPPED.mkdir(exist_ok=True)
    for path in Path(folder).iterdir():
        row = Recipe().rows.get(path.name.removesuffix(".txt.xz"))
        if path.name.endswith((".json", ".losses.xz")) or (row and not row.outputs):
            shutil.copy(path, SHIPPED)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        ship(folder)
    page = renewed(PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
    for table in re.findall(r"pictures/(\S+)\.png", page):
        publishing.plot(
            publishing.table_data(Recipe(), table, Results()), PAGE.parent / "pictures" / f"{table}.png", "png"
        )
