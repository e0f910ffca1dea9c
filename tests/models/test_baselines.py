from random import Random

import pytest
import torch

import storyend
from storyend.files.knowledge import read_triples
from storyend.models.writers.ke_gpt2 import REPEATED, REPLACED, SHUFFLED, faked
from storyend.text.keywords import keywords
from storyend.text.verbalising import as_sentence
from tests import toys
from tests.conftest import QUICK


@pytest.mark.parametrize("name", toys.TINY_BASELINES)
def test_a_writer_trains_on_a_file_and_writes_each_story_as_it_would_alone(name, roc, knowledge, tmp_path):
    fields = toys.TINY_BASELINES[name] | ({"knowledge": knowledge} if name == "ie-msa" else {})
    writer = storyend.load_writer(storyend.train(name, roc, out=tmp_path, epochs=8, **QUICK, **fields))
    stories = toys.stories()[:5]
    for options in ({}, {"decode": "consensus", "samples": 4}):
        together = [result.endings[0].text for result in writer.write_many(stories, **options)]
        assert together == [writer.write(story, **options)[0].text for story in stories]
    assert " was " in together[0]


def test_ie_msa_keeps_its_triples_in_the_checkpoint_and_uses_them(roc, knowledge, tmp_path):
    copy = tmp_path / "triples.txt"
    copy.write_bytes(knowledge.read_bytes())
    folder = storyend.train(
        "ie-msa", roc, out=tmp_path / "m", max_steps=2, knowledge=copy, **toys.TINY_BASELINES["ie-msa"]
    )
    copy.unlink()
    model = storyend.load_writer(folder).loaded.model
    graphs, (kite, outside) = model.network.graphs, model.vocabulary.encode(["kite", "outside"])
    assert graphs.table[kite, 1, 1] == outside
    with torch.no_grad():
        before = graphs(torch.tensor([kite]), model.network.words)
        graphs.table[kite, 1] = 0
        assert not torch.allclose(before, graphs(torch.tensor([kite]), model.network.words))


def test_ke_gpt2_learns_knowledge_first_then_stories(roc, knowledge, tiny_base, tmp_path):
    trained = storyend.train("ke-gpt2", roc, out=tmp_path, base=tiny_base("gpt2"), knowledge=knowledge, batch_size=22)
    assert trained.steps == 1 + 2
    assert storyend.write(toys.MARA, model=trained, beam=2).text


def test_each_kind_of_fake_story():
    true = list("abcde")
    shuffled, replaced, repeated = (faked(true, kind, ["x"], Random(1)) for kind in (SHUFFLED, REPLACED, REPEATED))
    assert (sorted(shuffled), shuffled == true) == (true, False)
    assert (replaced.count("x"), len(set(repeated)), len(repeated)) == (1, 4, 5)


def test_rake_takes_the_head_of_the_longest_phrase():
    sentences = [["Ann", "saw", "a", "big", "red", "kite", "."], ["it", "was", "not", "."], ["she", "smiled", "."]]
    assert keywords(sentences, {word for words in sentences for word in words}) == ["kite", None, "smiled"]


def test_triples_in_each_form_become_sentences(knowledge, tmp_path):
    (tmp_path / "more.tsv").write_bytes(
        b'\xef\xbb\xbfBo naps\toReact\tnone\r\n\r\nBo naps\txWant\t\r\n"LocatedNear"\t"cup"\tjug\t1.0\r\n'
    )
    assert [as_sentence(*triple) for triple in read_triples([knowledge, tmp_path / "more.tsv"])] == [
        "Kite is related to outside.",
        "Boat is used for sailing.",
        "Ann built a sled. They feel happy.",
        "Drum is a kind of clock.",
        "Cup located near jug.",
    ]


@pytest.mark.parametrize("name", ["ie-msa", "ke-gpt2"])
@pytest.mark.parametrize(
    ("text", "said"), [("a /r/IsA b\njust two\n", "line 2"), ("", "no triple"), ("a b c\n", "line 1")]
)
def test_a_malformed_knowledge_file_stops_the_run_before_it_starts(cli, roc, tmp_path, name, text, said):
    (tmp_path / "k.txt").write_text(text)
    outcome = cli("train", name, "--train", roc, "--out", tmp_path / "m", "--set", f"knowledge={tmp_path / 'k.txt'}")
    assert outcome.refuses("k.txt", said)
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(("name", "base"), [("hcm", None), ("ftlm", "gpt2"), ("ls-skip", "plain-bert")])
def test_a_judge_trains_on_a_file_and_scores_each_ending_by_itself(name, base, cloze, roc, tiny_base, tmp_path):
    fields = {"base": tiny_base(base), "epochs": 2} if base else {"stories": roc}
    judge = storyend.load_judge(storyend.train(name, cloze, out=tmp_path, **fields))
    item = toys.cloze_items()[0]
    together = [ending.score for ending in judge.choose(item).endings]
    assert together == pytest.approx([judge.choose(item, [own]).best.score for own in item.candidates], abs=1e-3)
    assert together[0] != together[1]
    if name == "hcm":
        assert storyend.evaluate(cloze, model=judge).systems[0].metrics["accuracy"].value > 90


@pytest.mark.parametrize("header", ["head\trelation\ttail\tweight", "Head Relation Tail", "event\trelation\tinference"])
def test_a_knowledge_file_may_have_a_header(tmp_path, header):
    (tmp_path / "k.txt").write_text(f"{header}\nhead /r/PartOf body\n")
    assert read_triples([tmp_path / "k.txt"]) == [("head", "PartOf", "body")]
