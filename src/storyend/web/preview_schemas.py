"""What the route of previews takes and gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from storyend.web.schemas import FileQuery


class PreviewQuery(FileQuery):
    """Whatever is left out is found from the file."""

    holds: Literal["stories", "endings"] = Field("stories", description="Stories, or a class's endings for one story.")
    header: bool | None = Field(None, description="For endings: whether the table has a header.")
    ending_column: str | None = Field(None, description="For endings.")
    name_column: str | None = Field(None, description="For endings. An empty string is for no names.")


@dataclass
class PreviewRow:
    """`text` is a story, with its `ending` if the file has one, or else the ending of the pupil `name`."""

    number: int
    name: str
    text: str
    error: str | None
    ending: str | None = None


@dataclass
class Preview:
    """`sample` has the first rows' cells, shortened. `rows` has the first 1,000 of `total` rows, as they were read.

    `options` make an upload read the file in the same way. `left_out` names the parts of the file that are not read.
    """

    sheets: list[str] = field(default_factory=list)
    sheet: str | None = None
    columns: list[str] = field(default_factory=list)
    header: bool = True
    layout: str | None = None
    text_columns: list[str] = field(default_factory=list)
    name_columns: list[str] = field(default_factory=list)
    options: dict[str, str] = field(default_factory=dict)
    sample: list[list[str]] = field(default_factory=list)
    unit: str = "row"
    rows: list[PreviewRow] = field(default_factory=list)
    total: int = 0
    left_out: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
