"""A model that torch runs in this process, behind the protocols."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from storyend.chat.writer import PROMPT_OPTIONS, ChatWriter
from storyend.decoding.variety import has_mood, unused_by_search, varied_endings
from storyend.engines.transformers_chat import TransformersEngine
from storyend.errors import StoryEndError
from storyend.models.adapted import Adapted
from storyend.models.base import Model, NeuralModel
from storyend.models.judges.base import JudgeModel, PairModel
from storyend.models.parser import ParserModel
from storyend.models.untuned import UntunedLm
from storyend.models.writers.base import StepWriter, WriterModel
from storyend.nn.hardware import Hardware
from storyend.options import Request, Search
from storyend.protocols import Diagnosis, Insight
from storyend.records import Ending, Pair, Story, Tree
from storyend.sources import cache
from storyend.sources.base import Kind, Loaded, LoadOptions
from storyend.storage import checkpoint
from storyend.text.stories import KEY_BYTES

_FAR_LONGER = 3  # times the mean length of the training stories
_MANY_UNKNOWN = 0.3
_SOME_UNKNOWN = 0.12
_CHECKED_ARCHITECTURES = ("logic", "cross-encoder", "hf:")


class _SearchProposer:
    def __init__(self, name: str, model: WriterModel, hardware: Hardware) -> None:
        self.name, self.model, self.hardware = name, model, hardware
        self.supports = frozenset({"mood", "start", *Search.names()})
        if model.writes_sentences:
            self.supports |= {"sentences", "longest_copy"}

    def propose(self, stories: Sequence[Story], request: Request) -> list[list[Ending]]:
        with self.hardware.inference():
            candidates = varied_endings(self.model.propose, stories, request)
        if not (all(candidates) or request.avoid or request.ban or request.for_children):
            raise StoryEndError(f"{self.name} knows too few words to write an ending. Train it on more stories.")
        return [_with_mood_warning(endings, request) for endings in candidates]

    def unused_options(self, request: Request) -> dict[str, str]:
        # A writer that searches in its own way may use any option.
        return unused_by_search(request) if isinstance(self.model, StepWriter) else {}


class _SearchOrChat:
    """A chat model is asked in a prompt for what a search cannot be told, such as an instruction."""

    def __init__(self, search: _SearchProposer, chat: ChatWriter) -> None:
        self.search, self.chat = search, chat
        self.supports = search.supports | chat.supports

    def propose(self, stories: Sequence[Story], request: Request) -> list[list[Ending]]:
        proposer = self.chat if PROMPT_OPTIONS.intersection(request.changed()) else self.search
        return proposer.propose(stories, request)

    def unused_options(self, request: Request) -> dict[str, str]:
        if not PROMPT_OPTIONS.intersection(request.changed()):
            return self.search.unused_options(request)
        reason = "when the model is prompted. Drop --instruction, --prompt and --examples"
        search_only = sorted(self.search.supports - self.chat.supports - {"seed"})
        return self.chat.unused_options(request) | dict.fromkeys(search_only, reason)


@dataclass(frozen=True)
class _TorchScorer:
    model: JudgeModel
    hardware: Hardware

    def score(self, stories: Sequence[Story]) -> list[list[float]]:
        with self.hardware.inference():
            return self.model.score(stories)


class _TorchDiagnoser(_TorchScorer):
    def diagnose(self, stories: Sequence[Story]) -> list[list[Diagnosis]] | None:
        with self.hardware.inference():
            return self.model.diagnose(stories)


class TorchModel(Loaded):
    """A checkpoint. `model` is an instance of its architecture, and `record` says how it was trained."""

    def __init__(
        self,
        name: str,
        model: Model,
        hardware: Hardware,
        *,
        folder: Path,
        architecture: str,
        record: Mapping[str, Any],
    ) -> None:
        proposer = _SearchProposer(name, model, hardware) if isinstance(model, WriterModel) else None
        scorer = None
        if isinstance(model, JudgeModel):
            scorer = _TorchDiagnoser(model, hardware) if model.can_diagnose() else _TorchScorer(model, hardware)
        super().__init__(name, proposer=proposer, scorer=scorer)
        if isinstance(model, NeuralModel):
            with hardware.exclusive():
                model.to(hardware.device)
        self.model = model
        self.hardware = hardware
        self.folder = folder
        self.architecture = architecture
        self.record = record
        self.defers_to_checks = architecture in _CHECKED_ARCHITECTURES
        self.is_bundled_judge = scorer is not None and folder.parent == checkpoint.BUNDLED

    def running(self) -> AbstractContextManager[None]:
        """The context in which to call `model` directly."""
        return self.hardware.inference()

    def kinds(self) -> list[Kind]:
        kinds = super().kinds()
        if isinstance(self.model, PairModel):
            kinds.append("nli")
        if isinstance(self.model, ParserModel):
            kinds.append("parser")
        return kinds

    def identity(self) -> Hashable:
        return checkpoint.file_hash(self.folder / checkpoint.WEIGHTS)

    def seen(self) -> set[bytes]:
        return checkpoint.read_seen(self.folder, KEY_BYTES)

    def caveats(self, story: Story) -> tuple[str, ...]:
        model = self.model
        if not isinstance(model, WriterModel | JudgeModel):
            return ()
        caveats = []
        sentences, words = len(story.sentences), len(str(story).split())
        if sentences > model.max_sentences:
            caveats.append(
                f"the story has {sentences} sentences, and {self.name} read only the last {model.max_sentences}."
            )
        elif (words_read := model.words_read(story)) is not None:
            caveats.append(f"the story has {words} words, and {self.name} read only the last {words_read} or so.")
        # An adapter's base model has read far longer texts than the adapter was trained on.
        usual_words = None if isinstance(model, Adapted) else self.record.get("words")
        if usual_words and words > _FAR_LONGER * usual_words:
            caveats.append(
                f"the story has {words} words, far longer than the {usual_words} or so that {self.name} was trained "
                "on. Its last sentences count most."
            )
        if (share := model.unknown_share(story)) > _MANY_UNKNOWN:
            caveats.append(
                f"{share:.0%} of the story's words are unknown to {self.name}, which knows everyday English."
            )
        return tuple(caveats)

    def cuts_ending(self, story: Story, ending: str) -> bool:
        return isinstance(self.model, JudgeModel) and self.model.cuts_ending(story, ending)

    def advice(self, story: Story) -> str | None:
        if self.name != "mgcn-dp" or not isinstance(self.model, WriterModel):
            return None
        text = str(story)
        is_long = len(text.split()) > 2 * self.record["words"]
        if not (is_long or '"' in text or self.model.unknown_share(story) > _SOME_UNKNOWN):
            return None
        return (
            "mgcn-dp was trained on plain everyday stories of five sentences, and your input is unlike them. "
            "For a better ending, pass --model storyteller, or a larger model such as --model ollama:NAME."
        )

    def insight(self, story: Story, endings: Sequence[str]) -> Insight | None:
        if not isinstance(self.model, WriterModel):
            return None
        with self.running():
            return self.model.explain(story, endings)

    def entailments(self, pairs: Sequence[Pair]) -> list[list[float]]:
        probabilities = None
        with self.running():
            if isinstance(self.model, PairModel):
                probabilities = self.model.classify(pairs)
            elif isinstance(self.model, JudgeModel):
                probabilities = self.model.entailments(pairs)
            return [] if probabilities is None else probabilities.tolist()

    def trees(self, sentences: Sequence[str]) -> Sequence[Tree] | None:
        parser = getattr(self.model, "parser", None)
        return parser.parse(sentences) if parser else None

    def reparse(self, trees: Sequence[Tree]) -> Iterable[Tree]:
        if not isinstance(self.model, ParserModel):
            raise self.wrong_kind("parser")
        return self.model.parse(trees)


class UntunedModel(TorchModel):
    """A pretrained model without an adapter. It has no checkpoint, and its training data is unknown."""

    def __init__(self, name: str, model: Adapted, hardware: Hardware) -> None:
        super().__init__(name, model, hardware, folder=model.base.folder, architecture="hf:", record={})
        self._base_hash = model.base_hash
        if isinstance(self.proposer, _SearchProposer) and isinstance(model, UntunedLm) and model.chats:
            engine = TransformersEngine(name, model.language, hardware)
            self.proposer = _SearchOrChat(self.proposer, ChatWriter(name, engine, local=True))

    def identity(self) -> Hashable:
        return self._base_hash

    def chat_writer(self) -> ChatWriter | None:
        return self.proposer.chat if isinstance(self.proposer, _SearchOrChat) else None

    def seen(self) -> set[bytes]:
        return set()


def load_torch(name: str, folder: Path | None, options: LoadOptions, read: Callable[[Hardware], TorchModel]) -> Loaded:
    """Reads a model onto its device. Unless it is private, it is sped up for inference and kept loaded."""
    hardware = Hardware.of(options.device, options.precision)
    if options.private:
        return read(hardware)

    def read_for_inference() -> Loaded:
        loaded = read(hardware)
        with hardware.exclusive():
            loaded.model.for_inference(hardware)
        return loaded

    return cache.shared((name, hardware, options.plugins, options.base), folder, read_for_inference)


def require_torch(loaded: Loaded) -> TorchModel:
    """For training, and for whatever else needs the network itself."""
    if not isinstance(loaded, TorchModel):
        raise StoryEndError(f"{loaded.name} has no weights that storyend can use here. Name a checkpoint.")
    return loaded


def _with_mood_warning(endings: list[Ending], request: Request) -> list[Ending]:
    if all(has_mood(ending, request) for ending in endings):
        return endings
    warning = f"found no clearly {request.mood} ending, and gives the nearest. A --start may lead to one."
    return [Ending(ending.text, ending.score, warnings=(warning,)) for ending in endings]
