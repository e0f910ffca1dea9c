"""Fits a small spaCy tagger and dependency parser to a treebank, and scores one against it."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from storyend.records import Tree

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.training import Example


def fit_pipeline(
    trees: Sequence[Tree],
    *,
    width: int,
    depth: int,
    dropout: float,
    lower_case: float,
    epochs: int,
    max_steps: int | None,
    batch_size: int,
    learning_rate: float,
    seed: int,
    on_step: Callable[[int, int], None],
) -> Language:
    """`lower_case` is the share of sentences shown without capitals, as people also type them."""
    import spacy
    from thinc.api import Adam, fix_random_seed

    fix_random_seed(seed)
    chance = random.Random(seed)
    nlp = spacy.blank("en")
    _add_components(nlp, width=width, depth=depth)
    examples = [(_example(nlp, tree, str), _example(nlp, tree, str.lower)) for tree in trees]
    nlp.initialize(lambda: [cased for cased, _ in examples])
    optimizer = Adam(learning_rate, L2=0.01, grad_clip=1.0, use_averages=False)

    starts = range(0, len(examples), batch_size)
    total = min(epochs * len(starts), max_steps or epochs * len(starts))
    for step in range(total):
        start = starts[step % len(starts)]
        if start == 0:
            chance.shuffle(examples)
        batch = [pair[chance.random() < lower_case] for pair in examples[start : start + batch_size]]
        optimizer.learn_rate = learning_rate * min((step + 1) / 100, 1 - step / total)
        nlp.update(batch, drop=dropout, sgd=optimizer)
        on_step(step + 1, total)
    return nlp


def _add_components(nlp: Language, *, width: int, depth: int) -> None:
    encoder = {
        "@architectures": "spacy.Tok2Vec.v2",
        "embed": {
            "@architectures": "spacy.MultiHashEmbed.v2",
            "width": width,
            "attrs": ["NORM", "PREFIX", "SUFFIX", "SHAPE"],
            "rows": [5000, 500, 2000, 500],
            "include_static_vectors": False,
        },
        "encode": {
            "@architectures": "spacy.MaxoutWindowEncoder.v2",
            "width": width,
            "depth": depth,
            "window_size": 1,
            "maxout_pieces": 3,
        },
    }
    shared = {"@architectures": "spacy.Tok2VecListener.v1", "width": width, "upstream": "*"}
    parser: dict[str, Any] = {
        "@architectures": "spacy.TransitionBasedParser.v2",
        "state_type": "parser",
        "extra_state_tokens": False,
        "hidden_width": 128,
        "maxout_pieces": 2,
        "use_upper": True,
        "tok2vec": shared,
    }
    nlp.add_pipe("tok2vec", config={"model": encoder})
    nlp.add_pipe("tagger", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": shared}})
    nlp.add_pipe("parser", config={"model": parser})


def _example(nlp: Language, tree: Tree, spell: Callable[[str], str]) -> Example:
    from spacy.tokens import Doc
    from spacy.training import Example

    words = [spell(word) for word in tree.words]
    starts: list[bool | int | None] = [index == 0 for index in range(len(words))]
    gold = Doc(
        nlp.vocab,
        words=words,
        tags=list(tree.tags),
        heads=list(tree.heads),
        deps=["ROOT" if relation == "root" else relation for relation in tree.relations],
    )
    return Example(Doc(nlp.vocab, words=words, sent_starts=starts), gold)
