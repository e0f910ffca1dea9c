from dataclasses import replace
from random import Random

import pytest
import torch

import storyend
from storyend.models.judges.logic import Logic
from storyend.models.judges.wrong_endings import cloze_items, written_items
from storyend.records import Story
from storyend.sources.table import load_trainable
from storyend.text.stories import record_key
from tests import toys


def test_each_sentence_is_encoded_once_however_many_endings(tiny_judge):
    judge = storyend.load_judge(tiny_judge)
    model, counts = judge.loaded.model, []
    hooks = [
        encoder.register_forward_pre_hook(lambda _, inputs: counts.append(len(inputs[1].lengths)))
        for encoder in (model.esim.encoder, model.content.word_encoder)
    ]
    judge.choose(toys.MARA, [f"Ending number {k}." for k in range(16)])
    for hook in hooks:
        hook.remove()
    assert counts == [4 + 16, 4 + 16]


def test_a_frozen_esim_runs_once_for_all_epochs_and_does_not_change(tmp_path, cloze, tiny_esim, monkeypatch):
    calls, extract = [], Logic.extract
    monkeypatch.setattr(Logic, "extract", lambda self, texts: calls.append(1) or extract(self, texts))
    trained = storyend.train("logic", cloze, out=tmp_path / "j", esim=tiny_esim, epochs=3, **toys.TINY_LOGIC)
    assert len(calls) == 2  # the training items, and those held out
    original = Logic.prepare(Logic.Config.of({"esim": tiny_esim}), [], load)
    torch.testing.assert_close(load(trained).esim.state_dict(), original.esim.state_dict(), rtol=0, atol=0)


def load(name):
    return load_trainable(name).model


def test_stored_features_of_a_shortened_story_are_those_of_the_short_story(tiny_judge):
    model = load(tiny_judge)
    long = toys.cloze_items()[0]
    (whole,), (short,) = model.examples([long]), model.examples([replace(long, sentences=long.sentences[2:])])
    shortened = replace(whole, plot=whole.plot[2:])
    assert model.outcomes([shortened])[0][0] == pytest.approx(model.outcomes([short])[0][0], abs=1e-5)


def test_pre_training_leaves_esim_alone_and_is_rehearsed_afterwards(tiny_esim, roc):
    config = Logic.Config.of({"esim": tiny_esim, "stories": str(roc), "freeze_esim": False, "rehearsal": 0.5})
    model = Logic.prepare(config, [], load)
    before, after = model.stages(toys.cloze_items())
    esim = {id(parameter) for parameter in model.esim.parameters()}
    assert [esim <= set(map(id, stage.parameters)) for stage in (before, after)] == [False, True]
    assert esim.isdisjoint(map(id, before.parameters))
    sizes = [len(model.batch(stage.examples[:8], Random(0)).right) for stage in (before, after)]
    assert [*sizes, len(model.batch(after.examples[:8]).right)] == [8, 12, 8]


def test_written_wrong_endings_find_their_stories_by_hash(tmp_path, tiny_esim, roc):
    stories = list(storyend.read_stories(roc))
    file = tmp_path / "wrong.tsv"
    file.write_text(f"story\twrong\n{record_key(stories[3]).hex()}\tIt ate a hat.\n000000000000\tOf another.\n")
    (item,) = written_items(stories, str(file))
    assert (item.sentences, item.candidates, item.label) == (
        stories[3].sentences,
        (stories[3].ending, "It ate a hat."),
        1,
    )
    with pytest.raises(storyend.StoryEndError, match="none of the stories"):
        written_items(stories[4:], str(file))
    config = {"esim": tiny_esim, "stories": str(roc), "wrong_endings": str(file), "rehearsal": 0}
    model = Logic.prepare(Logic.Config.of(config), [], load)
    examples = model.stages(toys.cloze_items())[-1].examples
    assert (len(examples), len(model.batch(examples[:8], Random(0)).right)) == (48, 16)


def test_wrong_endings_carry_the_storys_own_name(tiny_esim):
    esim = load(tiny_esim)
    stories = [Story(tuple(row[2:6]), ending=row[6]) for row in toys.roc_rows()]
    items = cloze_items(stories, esim.vocabulary, esim.words.weight)
    assert len(items) == len(stories)
    for item in items:
        right, *wrong = item.candidates
        assert right not in wrong
        assert {ending.split()[0] for ending in item.candidates} == {item.sentences[0].split()[0]}
