"""The tables and rows that `reproduce` makes: the papers' own, with a user's recipe merged over them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal, Self, TypeVar

from pydantic import Field, PositiveInt, model_validator

from storyend.errors import StoryEndError, suggest
from storyend.settings import Settings
from storyend.storage.opening import FileName, read_toml

# The keys of a section that apply at each budget, in order.
BUDGETS = {"cpu": ("settings", "cpu"), "long": ("settings", "cpu", "long"), "paper": ("settings", "paper")}
REFERENCE_ROWS = {"stories": "mgcn-dp", "cloze": "logic"}  # what each row's paired test is against
_SECTIONS = ("tables", "shared", "rows", "data")

SectionT = TypeVar("SectionT", bound=Settings)


class Table(Settings):
    """A `[tables.NAME]` section.

    A table with `shows` has no scores. It prints the endings of that other table's rows, for the test stories whose
    numbers are in `stories`. With `first`, a table is scored on only that many of the test items.
    """

    title: str
    task: Literal["stories", "cloze"]
    shows: str | None = None
    stories: list[PositiveInt] = Field(default_factory=list)
    first: PositiveInt | None = None

    def results_folder(self, root: Path) -> Path:
        """Scores on a part of the test set are kept apart, since a row may also have scores on all of it."""
        return root / f"first-{self.first}" if self.first else root


class SharedSettings(Settings):
    """A `[shared.NAME]` section.

    `settings` apply at every budget, and `cpu` and `paper` only at theirs. `long` has what that budget changes in
    `cpu`. `inputs` maps a setting to the kinds of data whose files are its value.
    """

    settings: dict[str, object] = Field(default_factory=dict)
    cpu: dict[str, object] = Field(default_factory=dict)
    long: dict[str, object] = Field(default_factory=dict)
    paper: dict[str, object] = Field(default_factory=dict)
    inputs: dict[str, str | list[str]] = Field(default_factory=dict)


class Row(SharedSettings):
    """A `[rows.NAME]` section.

    Its outputs come from one of: an `architecture` to train, a finished `model`, the trained row that it is a
    `variant_of`, or a kind of data that is published `outputs`. `like` names the shared settings that it starts from.
    `write` has its decoding options, `published` its paper's scores, and `minutes` its rough time at the cpu budget.
    """

    title: str = ""
    tables: list[str] = Field(min_length=1)
    architecture: str | None = None
    model: str | None = None
    variant_of: str | None = None
    outputs: str | None = None
    like: list[str] = Field(default_factory=list)
    write: dict[str, object] = Field(default_factory=dict)
    published: dict[str, float] = Field(default_factory=dict)
    minutes: float = Field(0, ge=0)
    note: str = ""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        sources = (self.architecture, self.model, self.variant_of, self.outputs)
        given_sources = [source for source in sources if source is not None]
        if len(given_sources) != 1:
            raise ValueError("it needs exactly one of architecture, model, variant_of and outputs.")
        return self


class Recipe:
    """The papers' recipe, with the user's TOML `file` merged over it if there is one."""

    def __init__(self, file: FileName | None = None) -> None:
        self.name = str(file or "the papers' recipe")
        document: Mapping[str, object] = read_toml(Path(__file__).with_name("recipe.toml"))
        if file:
            document = _merged(document, read_toml(file))
        for section in document:
            if section not in _SECTIONS:
                raise StoryEndError(
                    f"{self.name}: [{section}] is not a section. Use [rows.NAME], [shared.NAME] or [data]."
                )
        self.tables = self._read_sections(document, "tables", Table)
        self.shared = self._read_sections(document, "shared", SharedSettings)
        self.rows = self._read_sections(document, "rows", Row)
        self.data = self._read_data(document)
        self._check_references()

    def rows_of(self, table: str) -> list[str]:
        """The names of the rows of `table`."""
        source_table = self.tables[table].shows or table
        return [name for name, row in self.rows.items() if source_table in row.tables]

    def layers(self, name: str) -> list[SharedSettings]:
        """The sections that the settings of the row `name` come from. A later one overrides an earlier one."""
        row = self.rows[name]
        inherited = self.layers(row.variant_of) if row.variant_of else []
        shared = [self.shared[shared_name] for shared_name in row.like]
        return [*inherited, *shared, row]

    def settings(self, name: str, budget: str) -> dict[str, object]:
        """The training settings of the row `name` at `budget`, which is one of `BUDGETS`."""
        settings: dict[str, object] = {}
        for layer in self.layers(name):
            for key in BUDGETS[budget]:
                settings.update(getattr(layer, key))
        return settings

    def inputs(self, name: str) -> dict[str, str | list[str]]:
        """The settings of the row `name` that take files, each with the kinds of data that it needs."""
        inputs: dict[str, str | list[str]] = {}
        for layer in self.layers(name):
            inputs.update(layer.inputs)
        return inputs

    def _read_sections(self, document: Mapping[str, object], group: str, schema: type[SectionT]) -> dict[str, SectionT]:
        """Validates every `[group.NAME]` section against `schema`."""
        values_by_name = document[group]
        if not isinstance(values_by_name, dict) or not all(isinstance(v, dict) for v in values_by_name.values()):
            raise StoryEndError(f"{self.name}: {group} must have named sections. Begin each with [{group}.NAME].")
        sections = {}
        for name, values in values_by_name.items():
            location = f"{self.name}, [{group}.{name}]"
            if not name.replace("-", "").replace("_", "").isalnum():
                raise StoryEndError(f"{location}: its name is used as a file name. Use letters, digits and hyphens.")
            try:
                sections[name] = schema.of(values)
            except StoryEndError as error:
                raise StoryEndError(f"{location}: {error}") from error
        return sections

    def _read_data(self, document: Mapping[str, object]) -> dict[str, str]:
        files = document.get("data", {})
        if not isinstance(files, dict) or not all(isinstance(file, str) for file in files.values()):
            raise StoryEndError(f'{self.name}: [data] gives files by kind. Write it as roc-test = "test.csv".')
        return files

    def _check_references(self) -> None:
        """Checks that every table, row and shared section that a section names exists."""
        trained_rows = [name for name, row in self.rows.items() if row.architecture]
        for name, row in self.rows.items():
            section = f"rows.{name}"
            for table_name in row.tables:
                self._require_known(section, "table", table_name, self.tables)
            for shared_name in row.like:
                self._require_known(section, "shared section", shared_name, self.shared)
            if row.variant_of:
                self._require_known(section, "trained row", row.variant_of, trained_rows)
            tasks = {self.tables[table_name].task for table_name in row.tables}
            if len(tasks) > 1:
                raise StoryEndError(
                    f"{self.name}, [{section}]: a row is either a writer or a judge. Name tables of one kind only."
                )
        for name, table in self.tables.items():
            if table.shows:
                self._require_known(f"tables.{name}", "table", table.shows, self.tables)

    def _require_known(self, section: str, kind: str, name: str, known: Collection[str]) -> None:
        if name not in known:
            raise StoryEndError(f"{self.name}, [{section}]: there is no {kind} named {name}. {suggest(name, known)}")


def _merged(base: Mapping[str, object], overrides: Mapping[str, object]) -> dict[str, object]:
    """`base` with `overrides` applied. Tables are merged key by key, and any other value is replaced."""
    merged = dict(base)
    for key, value in overrides.items():
        base_value = base.get(key)
        if isinstance(base_value, dict) and isinstance(value, dict):
            merged[key] = _merged(base_value, value)
        else:
            merged[key] = value
    return merged
