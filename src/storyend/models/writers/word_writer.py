"""The base of the writers that learn from scratch: stories to batches, and tokens to endings."""

from __future__ import annotations

import logging
import shutil
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from random import Random
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor

from storyend.decoding.space import Tokens
from storyend.models.base import Loader, Loss, NeuralModel
from storyend.models.writers.base import StepWriter
from storyend.models.writers.constraints import DecodingConstraints, StoryConstraints
from storyend.models.writers.lexicon import Passage, StoryWords, build_vocabulary, is_name
from storyend.models.writers.word_network import Plots, WordConfig
from storyend.nn.layout import Layout, pack
from storyend.records import Story, Tree
from storyend.storage import checkpoint
from storyend.text import spelling
from storyend.text.cleaning import clean
from storyend.text.graphs import kept_heads
from storyend.text.parser import BUNDLED_PARSER, Parser, load_parser
from storyend.text.vectors import narrowed_vectors
from storyend.text.vocabulary import START, UNKNOWN, Vocabulary
from storyend.text.words import unknown_share

log = logging.getLogger(__name__)
_OWN_PARSER = "parser"


class Batch(NamedTuple):
    plots: Plots
    inputs: Tensor
    targets: Tensor
    endings: Layout


@dataclass(frozen=True)
class State:
    """`stand_ins` is (story, token): the id that is read back for each id that can be written."""

    encoded: Any
    stand_ins: Tensor
    words: list[StoryWords]
    constraints: list[StoryConstraints]
    pasts: list[Tensor]

    def select(self, rows: Tensor) -> State:
        state = replace(self, pasts=[past.index_select(0, rows.flatten()) for past in self.pasts])
        if len(rows) == len(self.stand_ins):
            return state
        stories = rows[:, 0] // (len(self.pasts[0]) // len(self.stand_ins) if self.pasts else 1)
        return replace(state, encoded=self.encoded.select(stories), stand_ins=self.stand_ins[stories])


class WordWriter(NeuralModel, StepWriter):
    """All share one way of reading, one vocabulary and one set of constraints, so that their scores compare.

    An architecture brings a `Network` with `words`, `output`, `encode`, `losses` and `step`, as `WordNetwork` has.
    """

    Network: ClassVar[Any]
    mood_pull = 3.0
    settled_by_prepare = (*NeuralModel.settled_by_prepare, "parser")
    config: WordConfig

    def __init__(self, config: Any, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.network = type(self).Network(config, len(vocabulary))
        self.copies, self.hide_names = False, 0.0
        self.dropped_relations: Sequence[str] = ()

    @cached_property
    def parser(self) -> Parser:
        return load_parser(self.config.parser)

    @cached_property
    def constraints(self) -> DecodingConstraints:
        return DecodingConstraints(self.vocabulary)

    @classmethod
    def prepare(cls, config: Any, records: Sequence[Story], load: Loader) -> Self:
        parsed = _parse_with_endings(load_parser(config.parser), records)
        model = cls(config, build_vocabulary(parsed, config.vocabulary_size))
        if config.vectors is not None:
            vectors = narrowed_vectors(config.vectors, model.vocabulary.ids, width=config.width)
            model.network.words.adopt(vectors, model.vocabulary.words)
        # Starting from each word's frequency saves the first hundreds of steps.
        counts = Counter(chain(*(model.vocabulary.encode(ending) for _, ending in parsed)))
        frequencies = torch.tensor([counts[index] + 1.0 for index in range(len(model.vocabulary))])
        model.network.output.bias.data = (frequencies / frequencies.mean()).log()
        return model

    def examples(self, records: Sequence[Story]) -> list[Passage]:
        parsed = _parse_with_endings(self.parser, records)
        return [Passage.of(trees, ending, self.vocabulary.ids) for trees, ending in parsed]

    def size(self, example: Passage) -> int:
        return sum(map(len, example.sentences))

    def batch(self, examples: Sequence[Passage], rng: Random | None = None) -> Batch:
        passages, words, inputs, targets = [], [], [], []
        for example in examples:
            passage, hidden = self._varied(example, rng) if rng else (example, ())
            own = StoryWords(self.vocabulary, passage.words, hidden=hidden)
            passages.append(passage)
            words.append(own)
            inputs.append([START, *own.read(passage.ending[:-1])])
            targets += self._targets(own, passage.ending)
        ids, endings = pack(inputs, self.device)
        return Batch(self.plots(passages, words), ids, torch.tensor(targets, device=self.device), endings)

    def _varied(self, passage: Passage, rng: Random) -> tuple[Passage, set[str]]:
        """People's stories are not all four sentences long, nor their names all known."""
        if rng.random() < self.config.shorten_stories:
            first = rng.randrange(len(passage.sentences))
            passage = Passage(passage.sentences[first:], passage.trees[first:], passage.ending)
        hides = self.copies and rng.random() < self.hide_names
        return passage, set(filter(is_name, passage.words)) if hides else set()

    def _targets(self, words: StoryWords, ending: Sequence[str]) -> list[int]:
        return words.written(ending) if self.copies else self.vocabulary.encode(ending)

    def plots(self, passages: Sequence[Passage], words: Sequence[StoryWords]) -> Plots:
        pairs = list(zip(passages, words, strict=True))
        dropped = self.dropped_relations
        heads, sentences = pack([kept_heads(tree, dropped) for p in passages for tree in p.trees], self.device)
        return Plots(
            torch.tensor([i for passage, own in pairs for i in own.read(passage.words)], device=self.device),
            torch.tensor([i for passage, own in pairs for i in own.written(passage.words)], device=self.device),
            heads,
            sentences,
            Layout([len(passage.sentences) for passage in passages], self.device),
        )

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        encoded = self.network.encode(batch.plots)
        losses = self.network.losses(encoded, batch.inputs, batch.targets, batch.endings)
        return {"words": Loss(losses.sum(), len(losses))}

    def passages(self, stories: Sequence[Story]) -> list[Passage]:
        return [Passage.of(trees, (), self.vocabulary.ids) for trees in _parse(self.parser.parse, stories)]

    def start(self, stories: Sequence[Story]) -> State:
        passages = self.passages(stories)
        words = [StoryWords(self.vocabulary, passage.words) for passage in passages]
        extra = max(len(own.extra) for own in words) if self.copies else 0
        stand_ins = torch.arange(len(self.vocabulary) + extra).repeat(len(stories), 1)
        for line, own in zip(stand_ins, words, strict=True):
            line[len(self.vocabulary) :] = torch.tensor([*own.read(own.extra), *[UNKNOWN] * extra][:extra])
        constraints = [
            StoryConstraints(self.constraints, own, p.sentences) for own, p in zip(words, passages, strict=True)
        ]
        encoded = self.network.encode(self.plots(passages, words))
        return State(encoded, stand_ins.to(self.device), words, constraints, [])

    def step(self, state: State, tokens: Tensor | None) -> tuple[Tensor, State]:
        stand_ins = state.stand_ins
        inputs = torch.full_like(stand_ins[:, :1], START) if tokens is None else stand_ins.gather(1, tokens)
        extra = stand_ins.shape[1] - len(self.vocabulary)
        log_probs, pasts = self.network.step(state.encoded, inputs, state.pasts, extra=extra)
        return log_probs, replace(state, pasts=pasts)

    def stops(self) -> list[int]:
        return self.constraints.stops

    def banned(self, start: State) -> Tensor:
        known = len(self.vocabulary)
        banned = torch.ones(len(start.words), known + max(len(own.extra) for own in start.words), dtype=torch.bool)
        banned[:, :known] = False
        banned[:, self.constraints.names] = True
        for line, constraints in zip(banned, start.constraints, strict=True):
            line[constraints.own] = False
            line[constraints.unfit] = True
        banned[:, self.constraints.unfit] = True
        return banned[:, : start.stand_ins.shape[1]].to(self.device)

    def banned_after(self, start: State, story: int, prefix: Tokens) -> list[int]:
        return start.constraints[story].after(prefix)

    def to_text(self, start: State, story: int, tokens: Tokens) -> str:
        own = start.words[story]
        return spelling.as_typed(spelling.whole_names(own.spell(tokens), own.story))

    def to_tokens(self, start: State, story: int, ending: str) -> Tokens:
        return self._tokens(start, story, spelling.one_sentence(self.parser.tokenise([clean(ending)])[0]))

    def opening(self, start: State, story: int, text: str) -> Tokens:
        words = self.parser.tokenise([text])[0]
        return self._tokens(start, story, [word for word in words if word not in (*spelling.STOPS, '"')])

    def spellings(self) -> Sequence[str]:
        return self.vocabulary.words

    def _tokens(self, start: State, story: int, words: Sequence[str]) -> Tokens:
        own = start.words[story]
        forms = spelling.ending_forms(words, own.spell(start.constraints[story].own), self.vocabulary)
        return tuple(self._targets(own, forms))

    def unknown_share(self, story: Story) -> float:
        return unknown_share(str(story), self.vocabulary)

    def provenance(self) -> dict[str, Any]:
        return {"parser": self.parser.hash}

    def save(self, folder: Path, *, half: bool = False) -> None:
        source, copy = self.parser.source, folder / _OWN_PARSER
        if self.config.parser != BUNDLED_PARSER and isinstance(source, Path) and source != copy:
            shutil.copytree(source, copy, dirs_exist_ok=True)
        super().save(folder, half=half)

    @classmethod
    def load(cls, folder: Path, config: Any) -> Self:
        model = super().load(folder, config)
        if (folder / _OWN_PARSER).is_dir():
            model.parser = Parser(folder / _OWN_PARSER)
        elif config.parser == BUNDLED_PARSER and (folder / checkpoint.RECORD).exists():
            with checkpoint.reading(folder, checkpoint.RECORD):
                trained_with = checkpoint.read_json(folder, checkpoint.RECORD).get("parser")
            if trained_with not in (None, model.parser.hash):
                log.warning("%s was trained with another parser than the bundled one, and may write worse.", folder)
        return model


def _parse(parse: Callable[[list[str]], list[Tree]], stories: Sequence[Story]) -> list[list[Tree]]:
    kept = [story.sentences[-WordWriter.max_sentences :] for story in stories]
    trees = iter(parse([spelling.calm(sentence) for sentences in kept for sentence in sentences]))
    return [list(islice(trees, len(sentences))) for sentences in kept]


def _parse_with_endings(parser: Parser, stories: Sequence[Story]) -> list[tuple[list[Tree], list[str]]]:
    endings = parser.tokenise_cached([spelling.calm(clean(story.ending or "")) for story in stories])
    return list(zip(_parse(parser.parse_cached, stories), endings, strict=True))
