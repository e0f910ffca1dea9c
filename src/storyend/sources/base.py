"""What a source is given, and what it returns."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

from storyend.chat.writer import ChatWriter
from storyend.errors import StoryEndError
from storyend.options import EngineOptions
from storyend.protocols import Insight, Proposer, Scorer
from storyend.records import Pair, Story, Tree
from storyend.sources.presets import Preset

Kind = Literal["writer", "judge", "nli", "parser"]

_DESCRIPTIONS = {"writer": "a writer", "judge": "a judge", "nli": "an NLI model", "parser": "a parser"}
_EXAMPLES = {"writer": "mgcn-dp", "judge": "logic", "nli": "esim", "parser": "parser"}


@dataclass(frozen=True)
class LoadOptions:
    """How to load a model. A source uses the options that apply to it."""

    device: str | None = None
    precision: str = "fp32"
    plugins: frozenset[str] = frozenset()
    base: str | None = None  # replaces the pretrained model that an adapter names
    engine: EngineOptions = field(default_factory=EngineOptions)
    private: bool = False  # a torch model that is not shared, and lacks the changes that speed up inference
    trainable: bool = False  # the torch model, even of a checkpoint that another engine would run
    quiet: bool = False  # a writer logs no advice, and no warning about its options

    def refuse_base(self, name: str) -> None:
        if self.base is not None:
            raise StoryEndError(f"{name} is not built on a pretrained model. Leave --base out.")


class Loaded:
    """A model that is ready to run. It writes if it has a `proposer`, and judges if it has a `scorer`.

    The methods are optional abilities, which a subclass overrides where its model has them. A model that takes
    stories one at a time, rather than in batches, has a `concurrency`: how many it may be given at once.
    """

    # Whether an ending that fails a check ranks last. A baseline, or a user's own code, must show what it does alone.
    defers_to_checks = False
    # The bundled judges read only English.
    is_bundled_judge = False

    def __init__(
        self,
        name: str,
        *,
        proposer: Proposer | None = None,
        scorer: Scorer | None = None,
        concurrency: int | None = None,
    ) -> None:
        self.name = name
        self.proposer = proposer
        self.scorer = scorer
        self.concurrency = concurrency
        self.preset: Preset | None = None  # the one that it was loaded by, whatever it is named
        self.warned: set[str] = set()  # so that a loop over stories does not repeat a warning about its options

    def kinds(self) -> list[Kind]:
        kinds: list[Kind] = []
        if self.proposer is not None:
            kinds.append("writer")
        if self.scorer is not None:
            kinds.append("judge")
        return kinds

    def require(self, kind: Kind) -> Self:
        if kind not in self.kinds():
            raise self.wrong_kind(kind)
        return self

    def wrong_kind(self, wanted: Kind) -> StoryEndError:
        kinds = self.kinds()
        actual = _DESCRIPTIONS[kinds[0]] if kinds else "neither a writer nor a judge"
        return StoryEndError(
            f"{self.name} is {actual}, and {_DESCRIPTIONS[wanted]} is wanted here. "
            f"Name one, such as {_EXAMPLES[wanted]}."
        )

    def identity(self) -> Hashable:
        """Equal for two names of one model, so that a judge never grades the endings that it picked."""
        return self.name

    def chat_writer(self) -> ChatWriter | None:
        """The chat model inside, whose engine takes any prompt, if there is one."""
        return self.proposer if isinstance(self.proposer, ChatWriter) else None

    def seen(self) -> set[bytes]:
        """The keys of the records that the model was trained on, as far as they are known."""
        return set()

    def caveats(self, story: Story) -> tuple[str, ...]:
        """Warnings that the model may do badly on this story."""
        return ()

    def cuts_ending(self, story: Story, ending: str) -> bool:
        """Whether the ending is too long for a judge to read all of it."""
        return False

    def rough_fit(self, score: float) -> float:
        """A judge's score on a scale from 0 to 1, for a judge that gives no calibrated fit. This is the sigmoid."""
        return (1 + math.tanh(score / 2)) / 2

    def advice(self, story: Story) -> str | None:
        """What would write a better ending for this story. It is said once."""
        return None

    def insight(self, story: Story, endings: Sequence[str]) -> Insight | None:
        """What a writer attends to in the story, for each ending."""
        return None

    def entailments(self, pairs: Sequence[Pair]) -> list[list[float]]:
        """The probabilities of `NLI_LABELS` for each pair, from an NLI model or a judge; else an empty list."""
        return []

    def trees(self, sentences: Sequence[str]) -> Sequence[Tree] | None:
        """The sentences as a writer parses them, if it has a parser."""
        return None

    def reparse(self, trees: Sequence[Tree]) -> Iterable[Tree]:
        """A parser's own trees for a treebank's sentences."""
        raise self.wrong_kind("parser")


# Takes the name as the user gave it, prefix included.
Source = Callable[[str, LoadOptions], Loaded]


def without_prefix(name: str) -> str:
    """`hf:gpt2` gives `gpt2`."""
    return name.partition(":")[2]


def location_of(name: str) -> str:
    """The file or folder after a prefix. A shell leaves ~ alone after the colon, so it is expanded here."""
    return os.path.expanduser(without_prefix(name))
