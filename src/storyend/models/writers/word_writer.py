"""The base class of the writers that are trained from scratch: stories to batches, and tokens to endings."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor

from storyend.decoding.space import Tokens
from storyend.models.base import Loader, Loss, NeuralModel, Stage
from storyend.models.writers.base import StepWriter
from storyend.models.writers.bigrams import Bigrams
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
_PARSER_FOLDER = "parser"  # in a checkpoint whose parser is not the bundled one
_LOSS_BATCH = 128  # stories


class Batch(NamedTuple):
    """`inputs` and `targets` are the endings' ids (token,), which `endings` groups into stories."""

    plots: Plots
    inputs: Tensor
    targets: Tensor
    endings: Layout


@dataclass(frozen=True)
class State:
    """The decoding state of a batch of stories.

    Attributes:
        encoded: what the network's `encode` returned, for the stories that are still being decoded.
        stand_ins: (story, token), for those stories, the input id that is fed back for each output id.
        words, constraints: one for each story of the original batch.
        pasts: the decoder's state, as tensors of (story * row, ...).
    """

    encoded: Any
    stand_ins: Tensor
    words: list[StoryWords]
    constraints: list[StoryConstraints]
    pasts: list[Tensor]

    def inputs(self, tokens: Tensor | None) -> Tensor:
        """The input ids for the last output `tokens` (story, row), or the start token if there are none yet."""
        return torch.full_like(self.stand_ins[:, :1], START) if tokens is None else self.stand_ins.gather(1, tokens)

    def select(self, rows: Tensor) -> State:
        state = replace(self, pasts=[past.index_select(0, rows.flatten()) for past in self.pasts])
        if len(rows) == len(self.stand_ins):
            return state
        rows_per_story = len(self.pasts[0]) // len(self.stand_ins) if self.pasts else 1
        stories = rows[:, 0] // rows_per_story
        return replace(state, encoded=self.encoded.select(stories), stand_ins=self.stand_ins[stories])


class WordWriter(NeuralModel, StepWriter):
    """A word-level writer. All share their tokenisation, vocabulary and decoding constraints, so their scores compare.

    Attributes:
        Config: a subclass of `WordConfig`.
        Network: the network's class, which is called with the config and the vocabulary's size. It is usually a
            subclass of `WordNetwork`, and must have that class's `words`, `output`, `encode`, `losses` and `step`.
        copies: whether the network can copy words of the story that are outside the vocabulary.
        hide_names: the probability that a training story's names are treated as unknown, if the network copies.
        dropped_relations: the dependency relations that are removed from the trees.
        bigrams: those of the training endings, if the config has a `stock_penalty`.
    """

    Network: ClassVar[Any]
    mood_pull = 3.0
    settled_by_prepare = (*NeuralModel.settled_by_prepare, "parser")
    extended_by = ("stock_penalty",)
    config: WordConfig

    def __init__(self, config: Any, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        self.network = type(self).Network(config, len(vocabulary))
        self.copies = False
        self.hide_names = 0.0
        self.dropped_relations: Sequence[str] = ()
        self.bigrams: Bigrams | None = None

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
        # Initialising the output bias to the words' log-frequencies saves hundreds of steps.
        counts: Counter[int] = Counter()
        for _, ending in parsed:
            counts.update(model.vocabulary.encode(ending))
        frequencies = torch.tensor([counts[index] + 1.0 for index in range(len(model.vocabulary))])
        model.network.output.bias.data = (frequencies / frequencies.mean()).log()
        return model

    def examples(self, records: Sequence[Story]) -> list[Passage]:
        parsed = _parse_with_endings(self.parser, records)
        return [Passage.of(trees, ending, self.vocabulary.ids) for trees, ending in parsed]

    def stages(self, records: Sequence[Story]) -> list[Stage]:
        """Also counts the endings' bigrams. Fine-tuning keeps the old counts, since its data may be very small."""
        stages = super().stages(records)
        if self.config.stock_penalty and self.bigrams is None:
            endings = (self.vocabulary.encode(passage.ending) for passage in stages[-1].examples)
            self.bigrams = Bigrams.of(endings, len(self.vocabulary))
        return stages

    def size(self, example: Passage) -> int:
        return sum(map(len, example.sentences))

    def batch(self, examples: Sequence[Passage], rng: Random | None = None) -> Batch:
        passages, words, inputs, targets = [], [], [], []
        for example in examples:
            passage, hidden = self._augmented(example, rng) if rng else (example, ())
            story_words = StoryWords(self.vocabulary, passage.words, hidden=hidden)
            passages.append(passage)
            words.append(story_words)
            inputs.append([START, *story_words.read(passage.ending[:-1])])
            targets += self._targets(story_words, passage.ending)
        ids, endings = pack(inputs, self.device)
        return Batch(self.plots(passages, words), ids, torch.tensor(targets, device=self.device), endings)

    def _augmented(self, passage: Passage, rng: Random) -> tuple[Passage, set[str]]:
        """A passage that may be shortened, and the names to hide in it. Users' stories vary in length and in names."""
        if rng.random() < self.config.shorten_stories:
            first = rng.randrange(len(passage.sentences))
            passage = Passage(passage.sentences[first:], passage.trees[first:], passage.ending)
        if self.copies and rng.random() < self.hide_names:
            return passage, set(filter(is_name, passage.words))
        return passage, set()

    def _targets(self, words: StoryWords, ending: Sequence[str]) -> list[int]:
        return words.written(ending) if self.copies else self.vocabulary.encode(ending)

    def plots(self, passages: Sequence[Passage], words: Sequence[StoryWords]) -> Plots:
        """The encoder's input for `passages`. `words` has each one's extended vocabulary."""
        ids, copy_ids, sentence_heads = [], [], []
        for passage, story_words in zip(passages, words, strict=True):
            ids += story_words.read(passage.words)
            copy_ids += story_words.written(passage.words)
            sentence_heads += [kept_heads(tree, self.dropped_relations) for tree in passage.trees]
        heads, sentences = pack(sentence_heads, self.device)
        return Plots(
            ids=torch.tensor(ids, device=self.device),
            copy_ids=torch.tensor(copy_ids, device=self.device),
            heads=heads,
            sentences=sentences,
            stories=Layout([len(passage.sentences) for passage in passages], self.device),
        )

    def forward(self, batch: Batch, step: int) -> dict[str, Loss]:
        encoded = self.network.encode(batch.plots)
        losses = self.network.losses(encoded, batch.inputs, batch.targets, batch.endings)
        return {"words": Loss(losses.sum(), len(losses))}

    def ending_losses(self, stories: Sequence[Story]) -> list[tuple[float, int]]:
        """For each story's own ending, its negative log-probability in nats, and its number of tokens."""
        examples = self.examples(stories)
        results = []
        for start in range(0, len(examples), _LOSS_BATCH):
            batch = self.batch(examples[start : start + _LOSS_BATCH])
            losses = self.network.losses(self.network.encode(batch.plots), batch.inputs, batch.targets, batch.endings)
            for ending in losses.split(batch.endings.lengths.tolist()):
                results.append((ending.sum().item(), len(ending)))
        return results

    def passages(self, stories: Sequence[Story]) -> list[Passage]:
        """Parses `stories`, without their endings."""
        return [Passage.of(trees, (), self.vocabulary.ids) for trees in _parse(self.parser.parse, stories)]

    def start(self, stories: Sequence[Story]) -> State:
        passages = self.passages(stories)
        words = [StoryWords(self.vocabulary, passage.words) for passage in passages]
        vocabulary_size = len(self.vocabulary)
        extra = _most_extra_words(words) if self.copies else 0
        stand_ins = torch.arange(vocabulary_size + extra).repeat(len(stories), 1)
        for row, story_words in zip(stand_ins, words, strict=True):
            padded = story_words.read(story_words.extra) + [UNKNOWN] * extra
            row[vocabulary_size:] = torch.tensor(padded[:extra])
        constraints = [
            StoryConstraints(self.constraints, story_words, passage.sentences)
            for story_words, passage in zip(words, passages, strict=True)
        ]
        encoded = self.network.encode(self.plots(passages, words))
        return State(encoded, stand_ins.to(self.device), words, constraints, [])

    def step(self, state: State, tokens: Tensor | None) -> tuple[Tensor, State]:
        extra = state.stand_ins.shape[1] - len(self.vocabulary)
        log_probs, pasts = self.network.step(state.encoded, state.inputs(tokens), state.pasts, extra=extra)
        return log_probs, replace(state, pasts=pasts)

    def search_step(self, state: State, tokens: Tensor | None) -> tuple[Tensor, State]:
        """Subtracts a story-blind model's log-probabilities, as in MMI-antiLM (Li et al. 2016)."""
        scores, next_state = self.step(state, tokens)
        if self.bigrams:
            commonness = self.bigrams.commonness(state.inputs(tokens))
            scores[..., : len(self.vocabulary)].sub_(commonness, alpha=self.config.stock_penalty)
        return scores, next_state

    def stops(self) -> list[int]:
        return self.constraints.stops

    def banned(self, start: State) -> Tensor:
        """Bans symbols and special tokens, and any name or extra word that is not in the story."""
        vocabulary_size = len(self.vocabulary)
        banned = torch.ones(len(start.words), vocabulary_size + _most_extra_words(start.words), dtype=torch.bool)
        banned[:, :vocabulary_size] = False
        banned[:, self.constraints.names] = True
        for row, constraints in zip(banned, start.constraints, strict=True):
            row[constraints.story_tokens] = False
            row[constraints.unfit] = True
        banned[:, self.constraints.unfit] = True
        return banned[:, : start.stand_ins.shape[1]].to(self.device)

    def banned_after(self, start: State, story: int, prefix: Tokens) -> list[int]:
        return start.constraints[story].after(prefix)

    def to_text(self, start: State, story: int, tokens: Tokens) -> str:
        story_words = start.words[story]
        words = spelling.whole_names(story_words.spell(tokens), story_words.story)
        return spelling.as_typed(words)

    def to_tokens(self, start: State, story: int, ending: str) -> Tokens:
        words = self.parser.tokenise([clean(ending)])[0]
        return self._tokens(start, story, spelling.one_sentence(words))

    def opening(self, start: State, story: int, text: str) -> Tokens:
        words = self.parser.tokenise([text])[0]
        return self._tokens(start, story, [word for word in words if word not in (*spelling.STOPS, '"')])

    def spellings(self) -> Sequence[str]:
        return self.vocabulary.words

    def _tokens(self, start: State, story: int, words: Sequence[str]) -> Tokens:
        story_words = start.words[story]
        in_story = story_words.spell(start.constraints[story].story_tokens)
        forms = spelling.ending_forms(words, in_story, self.vocabulary)
        return tuple(self._targets(story_words, forms))

    def unknown_share(self, story: Story) -> float:
        return unknown_share(str(story), self.vocabulary)

    def provenance(self) -> dict[str, Any]:
        return {"parser": self.parser.hash}

    def save(self, folder: Path, *, half: bool = False) -> None:
        source = self.parser.source
        copy = folder / _PARSER_FOLDER
        if self.config.parser != BUNDLED_PARSER and isinstance(source, Path) and source != copy:
            checkpoint.copy_folder(source, copy)
        if self.bigrams:
            self.bigrams.save(folder)
        super().save(folder, half=half)

    @classmethod
    def load(cls, folder: Path, config: Any) -> Self:
        model = super().load(folder, config)
        if config.stock_penalty:
            model.bigrams = Bigrams.load(folder, len(model.vocabulary))
        if (folder / _PARSER_FOLDER).is_dir():
            model.parser = Parser(folder / _PARSER_FOLDER)
        elif config.parser == BUNDLED_PARSER and (folder / checkpoint.RECORD).exists():
            with checkpoint.reading(folder, checkpoint.RECORD):
                trained_with = checkpoint.read_json(folder, checkpoint.RECORD).get("parser")
            if trained_with not in (None, model.parser.hash):
                log.warning("%s was trained with another parser than the bundled one, and may write worse.", folder)
        return model


def _most_extra_words(words: Sequence[StoryWords]) -> int:
    return max(len(story_words.extra) for story_words in words)


def _parse(parse: Callable[[list[str]], list[Tree]], stories: Sequence[Story]) -> list[list[Tree]]:
    """Parses all the stories' sentences in one call, and regroups the trees by story."""
    kept = [story.sentences[-WordWriter.max_sentences :] for story in stories]
    trees = iter(parse([spelling.calm(sentence) for sentences in kept for sentence in sentences]))
    return [list(islice(trees, len(sentences))) for sentences in kept]


def _parse_with_endings(parser: Parser, stories: Sequence[Story]) -> list[tuple[list[Tree], list[str]]]:
    endings = parser.tokenise_cached([spelling.calm(clean(story.ending or "")) for story in stories])
    return list(zip(_parse(parser.parse_cached, stories), endings, strict=True))
