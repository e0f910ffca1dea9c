"""`--metric`, seeds, each item's scores, stock endings and adjusted tests."""

import json
import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import sacrebleu
import torch

import storyend
from storyend.metrics.bootstrap import mean_scores
from tests import toys

CASES = toys.ROOT / "tests" / "evaluation" / "outputs"
DATA, GOOD = CASES / "data.csv", CASES / "good-outputs.txt"
STORIES = list(storyend.read_stories(DATA))
GOLD = [story.ending for story in STORIES]
ENDINGS = GOOD.read_text().splitlines()
TWO_REFERENCES = [[ending, "Tavi got the scarf home."] for ending in GOLD]


def score(data, outputs, metric):
    return storyend.evaluate(data, outputs=outputs, metric=metric).systems[0].metrics[metric.partition("=")[0]]


# From rouge-score 0.1.2 and pycocoevalcap 1.2, on the same tokens.
@pytest.mark.parametrize(
    ("metric", "with_one", "with_two"),
    [("rouge1", 55.174825, 57.272727), ("rouge2", 8.391608, 9.545455), ("cider", 116.756006, 54.272149)],
)
def test_rouge_and_cider_match_their_reference_implementations(metric, with_one, with_two):
    assert score(GOLD, ENDINGS, metric).value == pytest.approx(with_one)
    assert score(TWO_REFERENCES, ENDINGS, metric).value == pytest.approx(with_two)


def test_fit_is_the_mean_of_reviews_fits_and_an_empty_ending_has_none(diagnoser):
    data = [{"story": toys.MARA, "ending": toys.SOUND}] * 4
    outputs = {"good": [toys.SOUND] * 4, "poor": [toys.FAULTY, toys.CONTRADICTING, "!!!", ""]}
    report = storyend.evaluate(data, outputs=outputs, metric=f"fit={diagnoser}")
    good, poor = (system.metrics["fit"] for system in report.systems)
    assert (good.value, poor.value, *poor.items) == pytest.approx((90, 20, 60, 20, 0, 0))
    assert poor.low < poor.value < poor.high
    assert poor.p < 0.05
    assert f"fit({diagnoser})" in report.signature


def test_fit_needs_stories_and_a_judge_that_did_not_pick_the_endings(cli):
    assert cli("evaluate", "--data", "absent.csv", "--metric", "fit=logc").refuses("no model named logc")
    picked = ("evaluate", "--data", DATA, "--model", "mgcn-dp", "--judge", "logic")
    assert cli(*picked, "--metric", "fit=logic").refuses("cannot also give their fit")
    with pytest.raises(storyend.StoryEndError, match="stor"):
        storyend.evaluate(GOLD, outputs=ENDINGS, metric="fit=logic")


def test_chrf_is_sacrebleus():
    outputs = [*ENDINGS[:3], ""]
    chrf = score(TWO_REFERENCES, outputs, "chrf")
    assert chrf.value == pytest.approx(sacrebleu.corpus_chrf(outputs, list(zip(*TWO_REFERENCES, strict=True))).score)
    assert chrf.items[0] == pytest.approx(sacrebleu.sentence_chrf(outputs[0], TWO_REFERENCES[0]).score)


def test_meteor_matches_stems_and_synonyms(monkeypatch):
    corpus = pytest.importorskip("nltk.corpus")
    synset = SimpleNamespace(lemmas=lambda: [SimpleNamespace(name=lambda: "glad")])
    wordnet = SimpleNamespace(synsets=lambda word: [synset] if word == "cheer" else [])
    monkeypatch.setitem(vars(corpus), "wordnet", wordnet)
    # All four words match, in one chunk, so only the penalty of 0.5 * (1 / 4) ** 3 is lost.
    assert score(["ann looks so glad"], ["Ann looked so cheer"], "meteor").value == pytest.approx(100 * (1 - 0.5 / 64))


def test_meteor_without_wordnet_says_how_to_get_it(monkeypatch, cli):
    corpus = pytest.importorskip("nltk.corpus")
    monkeypatch.setitem(vars(corpus), "wordnet", corpus.LazyCorpusLoader("absent", corpus.WordNetCorpusReader))
    assert cli("evaluate", "--data", "absent.csv", "--metric", "meteor").refuses("nltk.downloader wordnet")


def test_bertscore_is_the_greedy_match_of_a_layers_states(tiny_base):
    folder = tiny_base("plain-bert")
    import transformers

    tokenizer, model = (
        transformers.AutoTokenizer.from_pretrained(folder),
        transformers.AutoModel.from_pretrained(folder),
    )

    def f1(*texts):
        ids = [tokenizer(text, return_tensors="pt").input_ids for text in texts]
        output, reference = (model(row, output_hidden_states=True).hidden_states[2][0].detach() for row in ids)
        cosines = torch.cosine_similarity(output[:, None], reference[None], dim=2)
        precision, recall = cosines.amax(1)[1:-1].mean(), cosines.amax(0)[1:-1].mean()
        return float(200 * precision * recall / (precision + recall))

    expected = [max(f1(output, text) for text in texts) for output, texts in zip(ENDINGS, TWO_REFERENCES, strict=True)]
    bertscore = score(TWO_REFERENCES, [*ENDINGS[:3], ""], f"bertscore={folder}@2")
    assert bertscore.items == pytest.approx([*expected[:3], 0], abs=1e-3)


def test_perplexity_is_that_of_the_endings_tokens_after_the_story(tiny_base):
    folder = tiny_base("gpt2")
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    outputs = [*ENDINGS[:3], ""]
    total_loss = token_count = 0
    for story, output in zip(STORIES, outputs, strict=True):
        prompt = [tokenizer.eos_token_id, *tokenizer(str(story)).input_ids]
        ending = tokenizer(f" {output}").input_ids if output else [tokenizer.eos_token_id]
        labels = torch.tensor([[-100] * len(prompt) + ending])
        total_loss += len(ending) * model(torch.tensor([prompt + ending]), labels=labels).loss.item()
        token_count += len(ending)
    expected = math.exp(total_loss / token_count)
    assert score(DATA, outputs, f"perplexity={folder}").value == pytest.approx(expected, rel=1e-4)


def test_an_added_metric_has_an_interval_a_test_and_a_place_in_the_signature(cli, tmp_path, monkeypatch):
    (tmp_path / "my_metrics.py").write_text("def words(story, output, references):\n    return len(output.split())\n")
    monkeypatch.syspath_prepend(tmp_path)
    command = ["evaluate", "--data", DATA, "--outputs", GOOD]
    added = [*command, "--metric", "rouge1", "--metric", "my_metrics:words"]
    plain, report = (json.loads(cli(*flags, "--format", "json").out) for flags in (command, added))
    assert report["signature"] == plain["signature"] + "|metrics:my_metrics:words,rouge1"
    assert plain["systems"][0]["metrics"].items() < report["systems"][0]["metrics"].items()
    assert report["systems"][0]["metrics"]["my_metrics:words"]["value"] == 4.75
    assert report["floors"][0]["metrics"]["rouge1"].keys() == {"value", "low", "high", "p", "p_adjusted"}
    assert r"ROUGE-1 & 95\% interval & p & my\_metrics:words & 95" in cli(*added, "--format", "latex").out


def test_a_function_of_an_item():
    def first_word(item):
        return item.output_tokens[0] == item.reference_tokens[0][0]

    assert storyend.evaluate(DATA, outputs=GOOD, metric=first_word).systems[0].metrics["first_word"].value == 0.75


@pytest.mark.parametrize(
    ("metric", "phrases"),
    [
        ("meteo", ["no metric named meteo", "Did you mean meteor?"]),
        ("absent.module:f", ["cannot be imported", "PYTHONPATH"]),
        ("math:pi", ["not a function"]),
        ("operator:add", ["wrong arguments"]),
        ("meteor", ["storyend[pretrained]"]),
        ("bertscore", ["storyend[pretrained]"]),
    ],
)
def test_a_bad_metric_is_refused_before_the_data_is_opened(metric, phrases, cli, monkeypatch):
    for module in ("nltk", "transformers"):
        monkeypatch.setitem(sys.modules, module, None)
    assert cli("evaluate", "--data", "absent.csv", "--metric", metric).refuses(*phrases)


def test_seeds_are_averaged_and_each_item_is_saved(cli, tmp_path):
    gold = tmp_path / GOOD.name
    gold.write_text("\n".join(GOLD))
    seeds = ["--outputs", f"m={GOOD}", "--outputs", f"m={gold}"]
    command = ["evaluate", "--data", DATA, *seeds, "--outputs", GOOD, "--outputs", gold]
    mean, one, other = json.loads(cli(*command, "--format", "json", "--items", tmp_path / "i.csv").out)["systems"]
    assert (mean["name"], mean["seeds"], other["name"]) == ("m", 2, "good-outputs.txt (2)")
    for name, figures in mean["metrics"].items():
        assert figures["seeds"] == [one["metrics"][name]["value"], other["metrics"][name]["value"]]
        assert figures["value"] == pytest.approx(np.mean(figures["seeds"]))
    # Seeds that disagree widen the interval to both of them.
    assert mean["metrics"]["bleu2"]["low"] < 25 < 99 < mean["metrics"]["bleu2"]["high"]
    assert "m (mean of 2 seeds)" in cli(*command).out

    row = toys.read_csv(tmp_path / "i.csv")[1]
    assert (row["m"], row["m (seed 2)"]) == ("Bram got home wet.", "Bram paddled home after dark.")
    assert [float(row[f"{name} rouge_l"]) for name in (GOOD.name, "m")] == pytest.approx([600 / 11, 50 + 300 / 11])
    assert storyend.evaluate(DATA, outputs={"m": [ENDINGS, GOLD]}).systems[0].to_dict() == mean


def test_tests_are_adjusted_for_their_number():
    rng = np.random.default_rng(0)
    first, *equals = rng.random((21, 200))
    _, clear, *others = (scores["a"] for scores in mean_scores("a", [first, first + 0.5, *equals]))
    assert clear.p == clear.p_adjusted == 1 / 1001
    luckiest = min(others, key=lambda other: other.p)
    assert 3 * luckiest.p < luckiest.p_adjusted <= 20 * luckiest.p
    assert all(other.p <= other.p_adjusted for other in others)
    _, alone = mean_scores("a", [first, equals[0]])
    assert alone["a"].p == alone["a"].p_adjusted


def test_a_system_that_has_collapsed_gets_a_warning():
    references = [f"Ann found {number} shells." for number in range(40)]
    stock = [f"{name} went to the hospital." for name in ("He", "She", "He", "Tom") * 2] + references[8:]
    phrase = [f"{number} was very happy with {number}." for number in range(40)]
    report = storyend.evaluate(references, outputs={"stock": stock, "phrase": phrase, "people": references})
    assert [warning for warning in report.warnings if "collapsed" in warning] == [
        'stock: it has collapsed: 20% of its endings are "He went to the hospital.", their first word aside.',
        'phrase: it has collapsed: 100% of its endings say "was very happy".',
    ]
    commonest = report.to_dict()["systems"][0]["commonest"]
    assert commonest["ending"] == {"text": "He went to the hospital.", "share": 0.2}
    assert commonest["phrases"][0] == {"text": "went to the", "share": 0.2}
