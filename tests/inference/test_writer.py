import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import combinations, count, islice

import pytest
import torch
from rapidfuzz.distance import Levenshtein

import storyend
from storyend import StoryEndError
from storyend.text.cleaning import letters_and_digits
from storyend.text.spelling import COMMON_CAPITALS
from storyend.text.stories import as_story
from tests import toys

STORIES = list(storyend.read_stories(toys.EXAMPLES / "stories.csv"))
AS_TYPED = [
    "Ngozi lost her wallet.",
    "my dog ran off. i looked everywhere. then i heard a bark",
    '"Wait!" Ilse shouted. "You forgot your hat." The man turned round.',
    "Dr. Vasquez-Oyelaran saw me at 9 a.m. on Friday. She took an X-ray (my third). It wasn't good.",
    "BO WAS VERY LATE. HE RAN FOR THE BUS.",
    "She was happy. She was very happy. She was so happy.",
    " ".join(f"On day {k} Zoë fed the goats." for k in range(1, 11)),
    "Xochitl drew a cat 🐈. =SUM(A1) <b>bold</b>. It was cute.",
]


@pytest.fixture(scope="module")
def writer():
    return storyend.load_writer()


def texts(results):
    return [[ending.text for ending in result.endings] for result in results]


@pytest.mark.parametrize("options", [{}, {"decode": "greedy"}, {"decode": "sample", "seed": 1, "n": 4}])
def test_an_ending_reads_as_a_person_would_type_it(writer, options):
    for result in writer.write_many([*AS_TYPED, *STORIES], **options):
        story = str(result.story).lower()
        for text in texts([result])[0]:
            assert re.fullmatch(r"[A-Z0-9$][^<>\t\n\"]*[.!?]", text), text
            assert not re.search(r" [.,!?]| n't| 's|  |\bi\b|\b(\w+) \1\b", text), text
            assert letters_and_digits(text) not in map(letters_and_digits, result.story.sentences)
            capitalised = set(re.findall(r"(?<= )[A-Z]\w*", text)) - COMMON_CAPITALS
            assert all(word.lower() in story for word in capitalised), text


@pytest.mark.parametrize("name", ["Zephyrine", "Oluwaseun", "McKinleigh", "Søren"])
def test_a_name_that_it_has_never_seen_is_spelt_as_the_story_spells_it(writer, name):
    story = f"{name} wanted a new bike. {name} saved up all summer. At last there was enough money."
    assert name not in writer.loaded.model.vocabulary
    assert any(name in ending.text for ending in writer.write(story, n=3))


@pytest.mark.parametrize("options", [{}, {"n": 3}, {"decode": "sample", "seed": 7, "n": 2}])
def test_an_ending_does_not_depend_on_its_neighbours(writer, options):
    together = list(writer.write_many(STORIES, **options))
    alone = [writer.write(story, **options) for story in STORIES]
    assert texts(together) == [[ending.text for ending in endings] for endings in alone]
    assert [r.endings[0].score for r in together] == pytest.approx([endings[0].score for endings in alone], abs=1e-4)


def test_no_writer_sees_the_reference(writer):
    blind = [replace(story, ending=None) for story in STORIES]
    assert texts(writer.write_many(STORIES)) == texts(writer.write_many(blind))


@pytest.mark.parametrize(("decode", "n"), [("beam", 5), ("sample", 5), ("beam", 64)])
def test_several_endings_differ_by_more_than_a_word_or_two(writer, decode, n):
    endings = writer.write(toys.MARA, n=n, decode=decode, seed=0)
    assert len(endings) == n
    assert [ending.score for ending in endings] == sorted((ending.score for ending in endings), reverse=True)
    assert all(Levenshtein.distance(a.text.split(), b.text.split()) > 2 for a, b in combinations(endings, 2))


def test_samples_follow_the_seed(writer):
    def sampled(seed):
        return texts(writer.write_many(STORIES, decode="sample", seed=seed))

    assert sampled(1) == sampled(1) != sampled(2)
    assert sampled(None) != sampled(None)


def test_a_judge_picks_the_ending_that_it_scores_highest(writer):
    (result,) = writer.write_many([toys.MARA], judge="logic", n=3)
    choice = storyend.choose(toys.MARA, texts([result])[0])
    assert (result.judge, choice.ranks) == ("logic", (1, 2, 3))
    assert [ending.score for ending in result.endings] == pytest.approx([e.score for e in choice.endings], abs=1e-4)


def test_threads_share_a_writer(writer):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(writer.write, STORIES)) == list(map(writer.write, STORIES))


def test_writing_and_choosing_leave_no_trace(tmp_path, monkeypatch, tiny_writer, tiny_judge):
    from storyend.sources import cache

    cache.clear()
    monkeypatch.setenv("STORYEND_CACHE", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    before = torch.get_rng_state().tolist(), torch.get_num_threads()
    storyend.write(toys.MARA, model=tiny_writer, judge=tiny_judge, decode="sample")
    assert (torch.get_rng_state().tolist(), torch.get_num_threads()) == before
    assert not list(tmp_path.iterdir())


def test_stories_may_be_an_endless_stream(tiny_writer):
    results = storyend.load_writer(tiny_writer).write_many(f"Bo built {k} kites." for k in count())
    assert [result.id for result in islice(results, 3)] == ["1", "2", "3"]


def test_unusual_stories_are_warned_of(writer):
    assert storyend.write(toys.MARA).warnings == ()
    assert "unknown" in storyend.write("der kleine hund lief schnell nach hause.").warnings[0]
    long = as_story(" ".join(f"Bo fed goat number {k}." for k in range(70)))
    (ending,) = writer.write(long)
    assert ["last 64" in ending.warnings[0], "far longer" in ending.warnings[1]] == [True, True]
    assert ending.text == writer.write(long.sentences[-64:])[0].text


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda writer: writer.write_many(toys.MARA), "must be a list"),
        (lambda writer: list(writer.write_many(["Fine.", ""])), "story 2: the story is empty"),
        (lambda writer: writer.write(toys.MARA, n=65), "64"),
        (lambda writer: writer.write(toys.MARA, beams=2), "Did you mean beam?"),
        (lambda writer: writer.write(toys.MARA, decode="greedy", n=2), "one ending"),
        (lambda writer: writer.write(toys.MARA, temperature=0), "temperature"),
        (lambda writer: writer.write(toys.MARA, judge="mgcn-dp"), "is a writer"),
        (lambda writer: storyend.load_writer("logic"), "is a judge"),
        (lambda writer: storyend.load_writer("nowhere"), "no model named"),
        (lambda writer: storyend.load_writer(device="tpu"), "no device"),
    ],
)
def test_misuse_is_the_users_error(writer, call, cause):
    with pytest.raises(StoryEndError, match=cause):
        call(writer)
