"""The tables and rows that `reproduce` makes: the papers' own, with a user's recipe laid over them."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, PositiveInt, model_validator

from storyend.errors import StoryEndError, suggest
from storyend.settings import Settings
from storyend.storage.opening import FileName, read_toml

BUDGETS = ("cpu", "paper")
REFERENCE_ROWS = {"stories": "mgcn-dp", "cloze": "logic"}  # what each row's paired test is against
Part = TypeVar("Part", bound=Settings)


class Table(Settings):
    title: str
    task: Literal["stories", "cloze"]
    shows: str | None = None  # the table whose rows' endings it prints, for these `stories`
    stories: list[PositiveInt] = Field(default_factory=list)


class Shared(Settings):
    """`settings` hold at both budgets. `inputs` gives a setting the files that were found for a kind of data."""

    settings: dict[str, Any] = Field(default_factory=dict)
    cpu: dict[str, Any] = Field(default_factory=dict)
    paper: dict[str, Any] = Field(default_factory=dict)
    inputs: dict[str, str | list[str]] = Field(default_factory=dict)


class Row(Shared):
    title: str = ""
    tables: list[str] = Field(min_length=1)
    architecture: str | None = None
    model: str | None = None
    variant_of: str | None = None
    outputs: str | None = None
    like: list[str] = Field(default_factory=list)
    write: dict[str, Any] = Field(default_factory=dict)
    published: dict[str, float] = Field(default_factory=dict)
    minutes: float = Field(0, ge=0)
    note: str = ""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if sum(own is not None for own in (self.architecture, self.model, self.variant_of, self.outputs)) != 1:
            raise ValueError("it needs exactly one of architecture, model, variant_of and outputs.")
        return self


class Recipe:
    def __init__(self, file: FileName | None = None) -> None:
        self.name = str(file or "the papers' recipe")
        whole = _merged(read_toml(Path(__file__).with_name("recipe.toml")), read_toml(file) if file else {})
        if unknown := [key for key in whole if key not in ("tables", "shared", "rows", "data")]:
            raise StoryEndError(f"{self.name}: [{unknown[0]}] is no section. Use [rows.NAME], [shared.NAME] or [data].")
        self.tables = self._parts(whole, "tables", Table)
        self.shared = self._parts(whole, "shared", Shared)
        self.rows = self._parts(whole, "rows", Row)
        self.data: dict[str, str] = whole.get("data", {})
        if not (isinstance(self.data, dict) and all(isinstance(own, str) for own in self.data.values())):
            raise StoryEndError(f'{self.name}: [data] gives files by kind. Write it as roc-test = "test.csv".')
        trained = [name for name, row in self.rows.items() if row.architecture]
        for name, row in self.rows.items():
            self._require(f"rows.{name}", "table", row.tables, self.tables)
            self._require(f"rows.{name}", "shared settings", row.like, self.shared)
            self._require(f"rows.{name}", "trained row", [row.variant_of] if row.variant_of else [], trained)
            if len({self.tables[table].task for table in row.tables}) > 1:
                raise StoryEndError(f"{self.name}, [rows.{name}]: a row is a writer or a judge. Name tables of one.")
        for name, table in self.tables.items():
            self._require(f"tables.{name}", "table", [table.shows] if table.shows else [], self.tables)

    def rows_of(self, table: str) -> list[str]:
        shown = self.tables[table].shows or table
        return [name for name, row in self.rows.items() if shown in row.tables]

    def layers(self, name: str) -> list[Shared]:
        """What a row's settings are made of. A later one overrides an earlier."""
        row = self.rows[name]
        return [*(self.layers(row.variant_of) if row.variant_of else ()), *map(self.shared.__getitem__, row.like), row]

    def settings(self, name: str, budget: str) -> dict[str, Any]:
        parts = (part for layer in self.layers(name) for part in (layer.settings, getattr(layer, budget)))
        return {key: value for part in parts for key, value in part.items()}

    def inputs(self, name: str) -> dict[str, str | list[str]]:
        return {key: value for layer in self.layers(name) for key, value in layer.inputs.items()}

    def _parts(self, whole: Mapping[str, Any], section: str, kind: type[Part]) -> dict[str, Part]:
        given, parts = whole[section], {}
        if not (isinstance(given, dict) and all(isinstance(values, dict) for values in given.values())):
            raise StoryEndError(f"{self.name}: {section} holds named sections. Begin each with [{section}.NAME].")
        for name, values in given.items():
            try:
                if not name.replace("-", "").replace("_", "").isalnum():
                    raise StoryEndError("its name becomes a file's. Use letters, digits and hyphens.")
                parts[name] = kind.of(values)
            except StoryEndError as error:
                raise StoryEndError(f"{self.name}, [{section}.{name}]: {error}") from error
        return parts

    def _require(self, place: str, what: str, names: list[str], known: Any) -> None:
        for name in names:
            if name not in known:
                raise StoryEndError(f"{self.name}, [{place}]: there is no {what} named {name}. {suggest(name, known)}")


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}
