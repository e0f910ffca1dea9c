import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

import storyend
from storyend.records import Tree
from storyend.text.graphs import clue_words, degrees
from tests import toys
from tests.conftest import QUICK

NASTY = 'Ann typed <script>alert("x")</script> & <img src=x onerror="go()"> \uffff here. She left ]]> at once.'


def test_the_clue_chain_keeps_content_words_that_tie_for_second_place():
    tree = Tree(
        ("He", "decided", "to", "change", "a", "new", "one", "."),
        ("PRON", "VERB", "PART", "VERB", "DET", "ADJ", "NOUN", "PUNCT"),
        (1, 1, 3, 1, 6, 6, 3, 1),
        ("nsubj", "root", "mark", "xcomp", "det", "amod", "obj", "punct"),
    )
    assert degrees(tree) == [1, 2, 1, 3, 1, 1, 3, 0]
    assert clue_words(tree) == [3, 6]
    shorter = Tree(
        *((*part[:4], *part[5:]) for part in (tree.words, tree.tags)),
        (1, 1, 3, 1, 5, 3, 1),
        tree.relations[:4] + tree.relations[5:],
    )
    assert [shorter.words[at] for at in clue_words(shorter)] == ["decided", "change", "one"]


def test_the_explanation_agrees_with_write_and_choose():
    explanation = storyend.explain(toys.MARA)
    (ending,) = explanation.endings
    sentences = [sentence.text for sentence in explanation.sentences]
    assert (ending.text, ending.written) == (storyend.write(toys.MARA).text, True)
    whole, shorter = (storyend.choose(own, [ending.text]).best.score for own in (sentences, sentences[1:]))
    assert (ending.score, ending.without[0]) == pytest.approx((whole, shorter - whole), abs=1e-3)
    assert [own.entail + own.neutral + own.contradict for own in ending.logic] == pytest.approx([1] * 4, abs=1e-3)
    assert sum(token.pooled for token in explanation.sentences[0].tokens) == pytest.approx(1, abs=1e-3)
    for attended in (own for word in ending.attention for own in word.attends):
        assert explanation.sentences[attended.sentence].tokens[attended.token].text == attended.text


def test_every_format_opens_with_the_verdict_that_review_and_choose_give(diagnoser):
    endings = ["!!!", toys.CONTRADICTING, toys.SOUND, toys.FAULTY]
    explanation = storyend.explain(toys.MARA, endings, model=None, judge=diagnoser)
    review = storyend.review(toys.MARA, endings, model=diagnoser)
    assert [(each.fit, each.findings) for each in explanation.endings] == [
        (each.fit, each.findings) for each in review.endings
    ]
    assert (
        tuple(each.rank for each in explanation.endings) == storyend.choose(toys.MARA, endings, model=diagnoser).ranks
    )
    assert explanation.verdict == "Ending 3 ranks first."
    assert [each.verdict for each in explanation.endings] == [
        "It does not fit the story. The ending has no words.",
        f"It does not fit the story. {review.endings[1].findings[0].message}",
        "It fits the story: no fault was found in it.",
        f"It fits the story, but ranks below the best ending. {review.endings[3].findings[0].message}",
    ]
    for text in (str(explanation), explanation.to_svg(), explanation.to_html()):
        places = [text.index(part) for part in ("Ending 3 ranks", "Ending 3:", "Ending 4:", "Ending 2:", "Ending 1:")]
        assert places == sorted(places)
        assert places[-1] < text.index("lue chain")
    assert [line.split()[0] for line in str(explanation).splitlines() if "named in the verdict" in line] == ["2"]


@pytest.mark.parametrize(
    ("endings", "verdict"),
    [
        ([toys.SOUND], "It fits the story: no fault was found in it."),
        ([toys.OFF_TOPIC, toys.CONTRADICTING], "Ending 2 ranks first, but every ending has a fault."),
        ([toys.SOUND, "!!!", toys.SOUND], "Endings 1 and 3 tie for first place."),
        (["Ganó el premio en la feria.", toys.SOUND], "Ending 1 ranks first, but it could not be reviewed."),
        (["Ganó el premio en la feria."], "It could not be reviewed. The ending does not seem to be in English."),
    ],
)
def test_the_verdict_claims_no_more_than_was_found(diagnoser, endings, verdict):
    assert storyend.explain(toys.MARA, endings, model=None, judge=diagnoser).verdict.startswith(verdict)


def test_a_judge_that_only_ranks_vouches_for_no_ending():
    explanation = storyend.explain(toys.MARA, ["!!!", toys.SOUND], model=None, judge=lambda story, text: -len(text))
    assert explanation.verdict == "Ending 1 ranks first, but it has a fault."
    sound = explanation.endings[1]
    assert (sound.fit, sound.verdict) == (None, "It ranks below the best ending, and the judge cannot say why.")
    assert storyend.explain(toys.MARA, [toys.SOUND], model=None, judge=None).verdict.startswith("No judge")


def test_a_long_storys_verdict_is_about_all_of_it(diagnoser):
    story = [f"Ann counted {number} hens." for number in range(1, 71)]
    explanation = storyend.explain(story, [story[0], story[68], toys.OFF_TOPIC], model=None, judge=diagnoser)
    assert [(each.rank, each.findings[0].sentence) for each in explanation.endings] == [(2, 1), (2, 69), (1, None)]
    lines = str(explanation).splitlines()
    assert f"Sentence 7: {story[6]}" in lines
    assert [line.split()[0] for line in lines if "named in the verdict" in line] == ["69"]


@pytest.mark.parametrize("fields", [{"memory": "last"}, {"levels": False}])
def test_attention_covers_the_story_in_every_ablation(roc, tmp_path, fields):
    model = storyend.train("mgcn-dp", roc, out=tmp_path, max_steps=1, **QUICK, **toys.TINY_WRITER, **fields)
    writer = storyend.load_writer(model)
    with writer.loaded.running():
        insight = writer.loaded.model.explain(toys.stories()[0], ["Ann won."])
    assert [sum(weights) for _, weights in insight.attention[0]] == pytest.approx([1] * 3, abs=1e-4)


def test_a_model_without_such_parts_still_gets_the_rest(tiny_lm, cloze, tmp_path):
    judge = storyend.train("ending-only", cloze, out=tmp_path)
    explanation = storyend.explain(toys.MARA, ["A pity.", "Hooray."], model=tiny_lm, judge=judge)
    assert [(own.attention, own.logic, own.without) for own in explanation.endings] == [((), (), (0, 0, 0, 0))] * 2
    assert len(explanation.clue_chain) == 4
    assert all("not proof" in text for text in (str(explanation), explanation.to_svg(), explanation._repr_html_()))


@pytest.mark.parametrize("story", ["Rain.", "Rain fell. ...", "Ann ran. " * 70])
def test_odd_stories_are_explained(story):
    explanation = storyend.explain(story, ["Oh."])
    assert ElementTree.fromstring(explanation.to_svg()).tag.endswith("svg")
    assert len(explanation.sentences) <= 64
    assert ("the last 64" in str(explanation.warnings)) == (len(story) > 100)


def test_markup_stays_text():
    explanation = storyend.explain(NASTY, ["</title></style><b onclick='x'>End</b>."])
    elements = []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, attributes: elements.extend([name, *(key for key, _ in attributes)])
    parser.feed(explanation.to_html())
    drawn = ElementTree.fromstring(explanation.to_svg())
    elements += [part for node in drawn.iter() for part in (node.tag.rpartition("}")[2], *node.attrib)]
    assert not {"script", "img", "onerror", "onclick", "src"} & set(elements)
    assert "</title></style><b onclick='x'>End</b>." in "".join(drawn.itertext())


def test_the_command_writes_each_format(cli, tmp_path):
    found = json.loads(cli("explain", toys.MARA, "--ending", "She won.", "--format", "json").out)
    assert found["sentences"][0]["tokens"][0].keys() >= {"text", "head", "relation", "degree"}
    assert (len(found["clue_chain"]), found["endings"][0]["text"]) == (4, "She won.")
    for name, start in (
        ("why.svg", "<svg"),
        ("why.html", "<!doctype"),
        ("why.txt", storyend.explain(toys.MARA).verdict),
    ):
        assert cli("explain", toys.MARA, "-o", tmp_path / name).status == 0
        assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)
    assert cli("explain", " ").refuses("empty")
    assert cli("explain", toys.MARA, "--format", "csv").refuses("--format")
