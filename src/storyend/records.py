"""The plain data that passes between the layers, and out to callers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from storyend.wording import count_of

NLI_LABELS = ("entailment", "neutral", "contradiction")

# A row as its file had it, so that an output table can keep the input's columns.
Cells = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Story:
    """`ending` is the reference, which no model sees when it writes.

    `candidates` are endings to choose between, and `label` is the right one's number, from 1.
    `other_endings` are further references, which only scores use.
    """

    sentences: tuple[str, ...]
    id: str = ""
    ending: str | None = None
    candidates: tuple[str, ...] = ()
    label: int | None = None
    cells: Cells = field(default_factory=dict, compare=False, repr=False)
    other_endings: tuple[str, ...] = field(default=(), repr=False)  # stored fingerprints are hashes of the repr

    @property
    def references(self) -> tuple[str, ...]:
        """Every reference ending."""
        return () if self.ending is None else (self.ending, *self.other_endings)

    def __str__(self) -> str:
        return " ".join(self.sentences)


@dataclass(frozen=True, slots=True)
class Pair:
    """An item of natural language inference; `label` is one of `NLI_LABELS`."""

    premise: str
    hypothesis: str
    label: str
    id: str = "1"


@dataclass(frozen=True, slots=True)
class Tree:
    """A parsed sentence. Heads count from 0, and the root is its own head."""

    words: tuple[str, ...]
    tags: tuple[str, ...]
    heads: tuple[int, ...]
    relations: tuple[str, ...]
    text: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class BadRow:
    """Keeps the place of a row that `skip_bad` passed over."""

    id: str
    error: str
    cells: Cells = field(default_factory=dict, compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "error": self.error}


Record = Story | Pair | Tree


@dataclass(frozen=True, slots=True)
class Ending:
    """`probability` is relative to the other endings of a choice. It is not a grade."""

    text: str
    score: float
    probability: float | None = None
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.text


FindingKind = Literal["contradicts", "off-topic", "repeats", "nonsense", "language"]


@dataclass(frozen=True, slots=True)
class Finding:
    """A fault of an ending. `sentence` is the story's sentence that shows it, from 1, or `None` if no one does."""

    kind: FindingKind
    sentence: int | None
    message: str


@dataclass(frozen=True, slots=True)
class Written:
    """A story's endings, best first."""

    id: str
    story: Story
    endings: tuple[Ending, ...]
    model: str
    judge: str | None = None
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "story": list(self.story.sentences),
            "endings": [{"text": ending.text, "score": ending.score} for ending in self.endings],
            "model": self.model,
            "judge": self.judge,
            "warnings": list(self.warnings),
        }


@dataclass(frozen=True, slots=True)
class Choice:
    """A judge's scores for a story's endings, in the order given."""

    id: str
    story: Story
    endings: tuple[Ending, ...]
    model: str
    warnings: tuple[str, ...] = ()

    @property
    def ranks(self) -> tuple[int, ...]:
        """Each ending's place, from 1. Endings with one score share a place."""
        scores = [ending.score for ending in self.endings]
        return tuple(1 + sum(other > score for other in scores) for score in scores)

    @property
    def choice(self) -> int:
        """The best ending's number, from 1; of tied endings, the first."""
        return self.ranks.index(1) + 1

    @property
    def tie(self) -> bool:
        return self.ranks.count(1) > 1

    @property
    def best(self) -> Ending:
        return self.endings[self.choice - 1]

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "story": list(self.story.sentences),
            "endings": [
                {"text": ending.text, "score": ending.score, "probability": ending.probability}
                for ending in self.endings
            ],
            "choice": self.choice,
            "tie": self.tie,
            "model": self.model,
            "warnings": list(self.warnings),
        }


@dataclass(frozen=True, slots=True)
class ReviewedEnding:
    """`fit` is the chance that a reader would accept the ending. A sound ending has no `findings`.

    An ending that could not be reviewed has no fit, and its `error` says why.
    """

    text: str
    fit: float | None
    findings: tuple[Finding, ...] = ()
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        entry = {"text": self.text, "fit": self.fit, "findings": [asdict(finding) for finding in self.findings]}
        return entry if self.error is None else entry | {"error": self.error}


@dataclass(frozen=True, slots=True)
class Review:
    """What a judge makes of each of a story's endings by itself, in the order given."""

    id: str
    story: Story
    endings: tuple[ReviewedEnding, ...]
    model: str
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "story": list(self.story.sentences),
            "endings": [ending.to_dict() for ending in self.endings],
            "model": self.model,
            "warnings": list(self.warnings),
        }


@dataclass(frozen=True, slots=True)
class ReviewCount:
    """How many endings were reviewed, how many of those have findings, and how many endings or rows were not."""

    reviewed: int = 0
    with_findings: int = 0
    not_reviewed: int = 0

    def plus(self, result: Review | BadRow) -> ReviewCount:
        endings = result.endings if isinstance(result, Review) else ()
        errors = sum(ending.error is not None for ending in endings)
        bad_rows = 1 if isinstance(result, BadRow) else 0
        return ReviewCount(
            self.reviewed + len(endings) - errors,
            self.with_findings + sum(bool(ending.findings) for ending in endings),
            self.not_reviewed + errors + bad_rows,
        )

    def __str__(self) -> str:
        text = f"{count_of(self.reviewed, 'ending')} reviewed, {self.with_findings} with findings"
        return f"{text}; {self.not_reviewed} not reviewed" if self.not_reviewed else text


@dataclass(frozen=True, slots=True)
class Score:
    """A figure, its 95% interval, and its paired test against the first system.

    `p_adjusted` is corrected for the number of systems that are tested. For a system with several seeds, `value` is
    the mean of `seeds`. `items` has each item's own score, and is not in JSON.
    """

    value: float
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    seeds: tuple[float, ...] = ()
    items: tuple[float, ...] = field(default=(), compare=False, repr=False)

    def to_dict(self) -> dict[str, Any]:
        figures = {"value": self.value, "low": self.low, "high": self.high, "p": self.p, "p_adjusted": self.p_adjusted}
        entries = {**figures, "seeds": list(self.seeds) or None}
        return {key: value for key, value in entries.items() if value is not None}


@dataclass(frozen=True, slots=True)
class Share:
    """A text, and the share of a system's endings that have it, from 0 to 1."""

    text: str
    share: float


@dataclass(frozen=True, slots=True)
class Commonest:
    """A system's commonest ending, counted without its first word, and its commonest phrases."""

    ending: Share
    phrases: tuple[Share, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"ending": asdict(self.ending), "phrases": [asdict(phrase) for phrase in self.phrases]}


@dataclass(frozen=True, slots=True)
class System:
    """`outputs` are those of the first of its `seeds`. `commonest` is there for written endings."""

    name: str
    metrics: Mapping[str, Score]
    outputs: tuple[str, ...] = field(default=(), repr=False)
    commonest: Commonest | None = None
    seeds: int = 1

    def to_dict(self) -> dict[str, Any]:
        metrics = {name: score.to_dict() for name, score in self.metrics.items()}
        entry: dict[str, Any] = {"name": self.name, "metrics": metrics}
        if self.seeds > 1:
            entry["seeds"] = self.seeds
        if self.commonest:
            entry["commonest"] = self.commonest.to_dict()
        return entry


@dataclass(frozen=True, slots=True)
class Report:
    """Systems scored alike on one set. `floors` are the rows that need no model."""

    count: int
    signature: str
    systems: tuple[System, ...]
    floors: tuple[System, ...] = ()
    warnings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {
            "count": self.count,
            "signature": self.signature,
            "systems": [system.to_dict() for system in self.systems],
            "floors": [floor.to_dict() for floor in self.floors],
            "warnings": list(self.warnings),
        }


@dataclass(frozen=True, slots=True)
class Inspection:
    """What `check` read from one file, and what is odd about it."""

    file: str
    layout: str
    count: int
    facts: tuple[str, ...] = ()
    oddities: tuple[str, ...] = ()
    bad_rows: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Overlap:
    """The stories of `second` that also stand in `first`."""

    first: str
    second: str
    count: int
    ids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Checked:
    files: tuple[Inspection, ...]
    overlaps: tuple[Overlap, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class ModelInfo:
    """A bundled model (which has a size), or an architecture that can be trained."""

    name: str
    kind: str
    summary: str
    megabytes: float | None = None


@dataclass(frozen=True, slots=True)
class Trained:
    """Where a training run left its checkpoint, and how that did on validation."""

    folder: str
    steps: int
    validation: Mapping[str, float]

    def __fspath__(self) -> str:
        return self.folder


@dataclass(frozen=True, slots=True)
class Reproduced:
    """A table's finished rows, what the others lack, and the files that it was written to, Markdown first."""

    table: str
    rows: tuple[str, ...]
    lacking: Mapping[str, tuple[str, ...]]
    files: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Rated:
    """Each system's mean `grammar` and `logic`, from 1 to 3. `agreement` is Krippendorff's ordinal alpha."""

    count: int
    raters: int
    systems: tuple[System, ...]
    agreement: Mapping[str, float | None]

    def to_dict(self) -> dict[str, Any]:
        systems = [system.to_dict() for system in self.systems]
        return {"count": self.count, "raters": self.raters, "systems": systems, "agreement": dict(self.agreement)}
