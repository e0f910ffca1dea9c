"""`python -m docs.make_results [RESULTS]` regenerates the tables of results.md from the shipped records.

Given a run's results folder, it first copies those records into the package. `encoders` shows the long budget's.
"""

import re
import shutil
import sys
from pathlib import Path

from storyend.papers import publishing
from storyend.papers.recipes import Recipe
from storyend.papers.results import SHIPPED, SHIPPED_LONG, Results

PAGE = Path(__file__).with_name("results.md")
_TABLE = re.compile(r"(<!-- table (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def renewed(page):
    def table(match):
        results = Results(SHIPPED_LONG if match[2] == "encoders" else SHIPPED)
        lines = publishing.markdown(publishing.table_data(Recipe(), match[2], results))
        return match[1] + "\n".join(lines) + "\n" + match[3]

    return _TABLE.sub(table, page)


def ship(folder):
    """Copies the records, their losses and the first seed's outputs, but not the outputs that others published."""
    is_long = any((Results(Path(folder)).record(row) or {}).get("budget") == "long" for row in Recipe().rows)
    destination = SHIPPED_LONG if is_long else SHIPPED
    destination.mkdir(exist_ok=True)
    for path in Path(folder).iterdir():
        row = Recipe().rows.get(path.name.removesuffix(".txt.xz"))
        if path.name.endswith((".json", ".losses.xz")) or (row and not row.outputs):
            shutil.copy(path, destination)


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        ship(folder)
    page = renewed(PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(page, encoding="utf-8")
    for table in re.findall(r"pictures/(\S+)\.png", page):
        publishing.plot(
            publishing.table_data(Recipe(), table, Results()), PAGE.parent / "pictures" / f"{table}.png", "png"
        )
