import pytest

import storyend
from storyend.decoding.consensus import agreement, consensus
from storyend.options import Request
from storyend.records import Ending, Story
from storyend.text.sentiment import mood_of
from tests import toys


def test_consensus_takes_the_candidate_most_like_the_others():
    texts = ["She went home.", "She went home very happy.", "He went home happy."]
    scored = consensus([Ending("Bananas fly north.", -0.9)], [Ending(text, -1.0) for text in texts])
    assert max(scored, key=lambda ending: ending.score).text == "She went home very happy."
    assert min(scored, key=lambda ending: ending.score).text == "Bananas fly north."
    assert agreement(["A cat.", "A cat.", "Dogs bark"], [1, 1, 1]) == pytest.approx([0.5, 0.5, 0])


def test_a_consensus_is_of_the_beams_endings_and_the_samples(tiny_lm):
    writer, story = storyend.load_writer(tiny_lm), [Story((toys.MARA,))]
    with writer.loaded.running():
        found = [
            [own.text for own in writer.loaded.model.propose(story, Request(decode=decode, n=6, seed=0))[0]]
            for decode in ("beam", "sample", "consensus")
        ]
    assert found[0] + found[1] == found[2]


def test_consensus_repeats_itself_unless_the_seed_changes():
    endings = [storyend.write(toys.MARA, decode="consensus", seed=seed).score for seed in (None, None, 1, 2, 3)]
    assert endings[0] == endings[1]
    assert len(set(endings)) > 1


@pytest.mark.parametrize("decode", ["beam", "greedy", "consensus"])
@pytest.mark.parametrize("mood", ["happy", "sad"])
def test_an_ending_has_the_wanted_mood(mood, decode):
    ending = storyend.write(toys.MARA, mood=mood, decode=decode)
    assert (mood_of(ending.text), ending.warnings) == (mood, ())


def test_a_mood_that_no_ending_has_gets_a_warning(cli):
    outcome = cli("write", toys.MARA, "--mood", "sad", "--start", "What a wonderful, happy, lovely, perfect day, said")
    assert (outcome.status, len(outcome.out.splitlines())) == (0, 1)
    assert "found no clearly sad ending" in outcome.err


@pytest.mark.parametrize(
    "start", ["Luckily,", "Zygmunt's", "She wept. Then", "She wept.", "the fair", "Dr. Quill", '"Oh']
)
@pytest.mark.parametrize("options", [{}, {"decode": "consensus", "judge": "logic"}])
def test_every_ending_begins_with_the_start_as_typed(start, options):
    for ending in storyend.write(toys.MARA, start=start, n=2, **options):
        assert ending.text.startswith(start)
        assert ending.text[len(start) :].strip()
        assert "<unk>" not in ending.text
        assert ",," not in ending.text


def test_avoided_endings_do_not_come_again():
    first = [ending.text for ending in storyend.write(toys.MARA, n=3)]
    more = [ending.text for ending in storyend.write(toys.MARA, n=3, avoid=first)]
    assert len({*first, *more}) == 6


@pytest.mark.parametrize("flags", [("--mood", "cross"), ("--sentences", 0), ("--samples", 1), ("--start", "a " * 500)])
def test_bad_steering_is_refused(cli, flags):
    assert cli("write", toys.MARA, *flags).refuses(flags[0][2:])


def test_one_ending_is_refused_when_all_are_avoided(tiny_writer, monkeypatch):
    model = storyend.load_writer(tiny_writer).loaded.model
    monkeypatch.setattr(model, "propose", lambda stories, settings: [[Ending("It ended.", -1.0)] for _ in stories])
    assert storyend.write(toys.MARA, model=tiny_writer, avoid=["It ended."], n=1) == []
    with pytest.raises(storyend.StoryEndError, match="Avoid fewer"):
        storyend.write(toys.MARA, model=tiny_writer, avoid=["It ended."])
