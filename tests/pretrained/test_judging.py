import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import storyend
from tests import tiny_models, toys
from tests.conftest import QUICK

STORY = "Ann built a kite. She painted it red, white and blue. Ann tried the kite outside. The kite worked well."
ENDINGS = ["Ann was happy about the kite.", "No kite."]


@pytest.mark.parametrize("kind", ["deberta", "bert"])
@torch.no_grad()
def test_an_nli_model_judges_by_entailment_less_contradiction(tiny_base, kind):
    import transformers

    plain = transformers.AutoModelForSequenceClassification.from_pretrained(tiny_base(kind)).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_base(kind))
    for ending in storyend.choose(STORY, ENDINGS, model=f"hf:{tiny_base(kind)}").endings:
        contradiction, entailment, _ = plain(**tokenizer(STORY, ending.text, return_tensors="pt")).logits[0]
        assert ending.score == pytest.approx((entailment - contradiction).item(), abs=1e-4)


def test_the_labels_come_from_the_config(tiny_base, tmp_path, cli):
    usual = storyend.choose(STORY, ENDINGS, model=f"hf:{tiny_base('bert')}").endings[0].score
    turned = tiny_models.make("bert", tmp_path / "a", labels={0: "ENTAILMENT", 1: "CONTRADICTION", 2: "NEUTRAL"})
    assert storyend.choose(STORY, ENDINGS, model=f"hf:{turned}").endings[0].score == pytest.approx(-usual, abs=1e-4)
    moods = tiny_models.make("bert", tmp_path / "b", labels={0: "negative", 1: "positive"})
    assert cli("choose", STORY, "-e", "A.", "--model", f"hf:{moods}").refuses("negative, positive", "NLI")


def test_an_nli_model_is_scored_on_pairs_and_is_no_writer(tiny_base, nli, cli):
    assert storyend.evaluate(nli, model=f"hf:{tiny_base('bert')}").count == len(toys.pairs())
    assert cli("write", STORY, "--model", f"hf:{tiny_base('bert')}").refuses("a writer is wanted")
    assert cli("write", STORY, "--model", f"hf:{tiny_base('plain-bert')}").refuses("language model")


@pytest.fixture(scope="module")
def tuned(tiny_base, cloze, tmp_path_factory):
    out = tmp_path_factory.mktemp("tuned")
    return storyend.train("cross-encoder", cloze, out=out, from_=f"hf:{tiny_base('deberta')}", layers=2, **QUICK).folder


def test_a_checkpoint_holds_the_adapter_alone_and_names_its_base(tuned, tiny_base):
    from safetensors.torch import load_file

    assert all("lora_" in name or name in ("mix", "scale") for name in load_file(f"{tuned}/model.safetensors"))
    with open(f"{tuned}/config.json") as stream:
        assert json.load(stream)["config"]["base"] == tiny_base("deberta")


@torch.no_grad()
def test_kept_states_and_merged_adapters_change_no_score(tuned):
    from storyend.sources.table import load_trainable

    model, items = load_trainable(tuned).model, toys.cloze_items()[:6]
    examples = model.examples(items)
    assert examples[0].candidates[0].states is not None
    kept = torch.tensor([scores for scores, _ in model.outcomes(examples)]) * model.scale
    merged = torch.tensor(storyend.load_judge(tuned).loaded.model.score(items))
    torch.testing.assert_close(merged, torch.tensor(model.score(items)), atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(kept, merged, atol=0.02 * float(model.scale), rtol=0.02)


def test_another_base_gets_a_warning_and_a_copy_gets_none(tuned, tiny_base, tmp_path, cli):
    ask = ("choose", STORY, "-e", "A.", "-e", "B.", "--model", tuned, "--base")
    assert "warning" not in cli(*ask, shutil.copytree(tiny_base("deberta"), tmp_path / "copy")).err
    other = cli(*ask, tiny_models.make("deberta", tmp_path / "other", seed=1))
    assert other.status == 0
    assert "was trained on the base model" in other.err
    assert cli(*ask, tiny_base("bert")).refuses("does not fit")
    assert cli("write", STORY, "--base", tiny_base("llama")).refuses("--base")


def test_a_long_story_keeps_its_end_and_says_so(tuned):
    one, other = (
        storyend.choose(f"{start} " + f"{STORY} " * 9, ENDINGS, model=tuned) for start in ("Bo ran.", "Di sat.")
    )
    assert [ending.score for ending in one.endings] == [ending.score for ending in other.endings]
    assert "read only the last" in one.warnings[0]


def test_one_judge_serves_many_threads(tuned):
    judge, stories = storyend.load_judge(tuned), [f"{STORY} " * count for count in (1, 9) * 12]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda story: judge.choose(story, ENDINGS), stories))
    assert together == [judge.choose(story, ENDINGS) for story in stories[:2]] * 12
