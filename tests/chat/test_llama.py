"""The storyteller and `gguf:`, on llama.cpp itself, with a tiny model that has been taught one ending."""

import json
import shutil
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest
import torch

import storyend
from storyend.chat.prompting import built_in, writing_messages
from storyend.files.options import ReadOptions
from storyend.options import Request
from storyend.protocols import Sampling
from storyend.sources.table import load_trainable
from storyend.training.data import read_records
from tests import toys
from tests.conftest import QUICK

pytest.importorskip("xllamacpp")
STORY = toys.stories()[0]


@pytest.fixture(scope="module")
def base(tiny_base):
    return tiny_base("storyteller")


@pytest.fixture(scope="module")
def tuned(data, base):
    file = toys.write_jsonl(data / "told.jsonl", [{"story": str(STORY), "ending": STORY.ending}])
    settings = QUICK | {"epochs": 60, "rank": 16, "learning_rate": 0.01, "validate_every": 60, "save_every": 100}
    return storyend.train("storyteller", file, validation=file, out=data / "storyteller", base=base, **settings).folder


def test_llama_cpp_computes_what_torch_does(tuned):
    """This fails if the base's conversion, the adapter's or the chat template differs from training's."""
    from storyend.engines.llama_cpp import request_body
    from storyend.engines.transformers_chat import chat_prompt

    messages = writing_messages(built_in("write"), toys.stories()[18], Request())
    language = load_trainable(tuned).model.language
    prompt = chat_prompt(language, messages)
    with torch.no_grad():
        expected = language.grow([prompt]).logits[0].log_softmax(dim=0)
    body = request_body(messages, Sampling(4)) | {"stream": False, "logprobs": True, "top_logprobs": 5}
    answer = storyend.load_writer(tuned).loaded.engine.server.handle_chat_completions(body)
    likeliest = answer["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
    assert answer["usage"]["prompt_tokens"] == len(prompt)
    assert [token["logprob"] for token in likeliest] == pytest.approx(
        [expected[token["id"]].item() for token in likeliest], abs=0.15
    )


def test_the_steering_works_on_the_engine(tuned):
    writer, story = storyend.load_writer(tuned), STORY
    first, second, *_ = story.ending.split()
    assert "".join(writer.stream(story)) == story.ending
    assert writer.write(story, start=f"{first} {second}")[0].text == story.ending
    assert second not in "".join(writer.stream(story, ban=[second.upper()])).split()
    samples = [writer.write(story, n=3, temperature=2, seed=seed) for seed in (1, 1, 2)]
    assert samples[0] == samples[1] != samples[2]


def test_the_base_model_runs_without_the_adapter_and_then_with_it_again(tuned, base):
    from storyend.engines.quantized import quantized_base

    def first_piece(model, **options):
        engine = storyend.load_writer(model).loaded.engine
        return next(engine.generate(writing_messages(built_in("write"), STORY, Request()), Sampling(8, **options)))

    before, without, after = first_piece(tuned), first_piece(tuned, without_adapter=True), first_piece(tuned)
    assert before == after != without == first_piece(f"gguf:{quantized_base(base, None)}")


def test_several_replies_come_from_one_pass(tuned):
    engine = storyend.load_writer(tuned).loaded.engine
    replies = ["", "", ""]
    for index, piece in engine.generate_many(writing_messages(built_in("write"), STORY, Request()), Sampling(40), 3):
        replies[index] += "|" if piece is None else piece
    assert replies == [STORY.ending + "|"] * 3


def test_the_next_stage_goes_on_from_an_adapter(tuned, data, tmp_path):
    file = data / "told.jsonl"
    trained = storyend.train("storyteller", file, validation=file, from_=tuned, out=tmp_path, max_steps=1)
    before = json.loads(Path(tuned, "record.json").read_text())["validation"]
    assert trained.validation["words"] == pytest.approx(before["words"], abs=0.2)


def test_a_hugging_face_chat_model_writes_the_same(tuned, tmp_path):
    from storyend.pretrained.lora import merge_lora

    model = load_trainable(tuned).model
    merge_lora(model.network)
    model.network.save_pretrained(shutil.copytree(model.base.folder, tmp_path / "merged"))
    (tmp_path / "prompt.txt").write_text(built_in("write"))
    ending = storyend.write(STORY, model=f"hf:{tmp_path / 'merged'}", prompt=tmp_path / "prompt.txt")
    assert ending.text == STORY.ending


def test_any_gguf_file_is_run_or_refused(cli, base, tmp_path):
    from storyend.engines.quantized import quantized_base

    file = quantized_base(base, None)
    assert cli("write", "The road went on. " * 200, "--model", f"gguf:{file}", "--context", 256).refuses("too long")
    assert cli("write", toys.MARA, "--model", f"gguf:{file}", "--output", file).refuses("also an input")
    assert cli("write", toys.MARA, "--model", f"gguf:{tmp_path / 'none.gguf'}").refuses("not a file")
    assert cli("write", toys.MARA, "--model", f"gguf:{base}/config.json").refuses("not a GGUF file")
    (tmp_path / "half.gguf").write_bytes(file.read_bytes()[:20_000])
    assert cli("write", toys.MARA, "--model", f"gguf:{tmp_path / 'half.gguf'}").refuses("cannot load", "incomplete")


def test_two_processes_convert_once_and_a_killed_one_leaves_no_model(base, tmp_path, monkeypatch):
    monkeypatch.setenv("STORYEND_CACHE", str(tmp_path))
    program = (
        "import logging, os, sys; logging.basicConfig(level='INFO')\n"
        "from storyend.engines import gguf_writing, quantized\n"
        "if sys.argv[2:]: gguf_writing._in_rotary_order = lambda *_: os._exit(9)\n"
        "quantized.quantized_base(sys.argv[1], None)"
    )
    command = [sys.executable, "-c", program, base]
    assert subprocess.run([*command, "die"], capture_output=True, check=False).returncode == 9
    assert (len(list(tmp_path.rglob("*.partial"))), list(tmp_path.rglob("*.gguf"))) == (1, [])
    processes = [subprocess.Popen(command, stderr=subprocess.PIPE, text=True) for _ in range(2)]
    logs = "".join(process.communicate()[1] for process in processes)
    assert (logs.count("is converted once"), [process.returncode for process in processes]) == (1, [0, 0])
    assert (list(tmp_path.rglob("*.partial")), len(list(tmp_path.rglob("*.gguf")))) == ([], 1)


def test_a_full_disk_is_found_before_the_work(cli, base, tmp_path, monkeypatch):
    monkeypatch.setenv("STORYEND_CACHE", str(tmp_path))
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(1000))
    assert cli("write", toys.MARA, "--model", "storyteller", "--base", base).refuses("are needed", "STORYEND_CACHE")


def test_a_base_that_the_adapter_does_not_fit_is_refused(cli, base):
    adapter = Path(__file__).parents[2] / "recipes" / "storyteller-stage-1"
    assert cli("write", toys.MARA, "--model", adapter, "--base", base).refuses("does not fit", "Leave --base out")


def test_without_the_network_it_says_how_to_bring_the_model(cli, tmp_path, monkeypatch):
    import huggingface_hub

    def unreachable(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "snapshot_download", unreachable)
    assert cli("write", toys.MARA, "--model", "storyteller").refuses("cannot be reached", "--base DIR")


def test_a_base_that_cannot_be_converted_is_refused_before_training(cli, tiny_base, roc, tmp_path):
    outcome = cli("train", "storyteller", "--train", roc, "--set", f"base={tiny_base('gpt2')}", "--out", tmp_path)
    assert outcome.refuses("cannot convert", "gguf:FILE")


def test_training_reads_the_extra_columns(base, tmp_path):
    from storyend.models.writers.storyteller import Storyteller

    row = {
        "story": "Ann fell.",
        "ending": "She rose. She ran.",
        "instruction": "be kind",
        "clue": "A fall.",
        "bad_ending": "No.",
    }
    stories = read_records([toys.write_jsonl(tmp_path / "one.jsonl", [row])], ReadOptions(), Storyteller)
    model = Storyteller.prepare(Storyteller.Config(base=base, clues=True, preference=1), stories, None)
    (lesson,) = model.batch(stories)
    prompt, reply, bad_reply = map(model.language.decode, [lesson.prompt, *lesson.replies])
    assert ("be kind" in prompt, reply, bad_reply) == (True, "Clue: A fall.\nShe rose. She ran.", "Clue: A fall.\nNo.")
    assert model([lesson], 0)["preference"].total.requires_grad


def test_todays_date_stays_out_of_the_prompt():
    from storyend.engines.templates import with_fixed_date

    assert with_fixed_date('{{ strftime_now("%d %B %Y") }}') == "{{ '01 July 2025' }}"


def test_a_storyteller_without_an_adapter_cannot_be_fine_tuned(cli, base, roc, tmp_path):
    config = {"format": 1, "architecture": "storyteller", "config": {"base": base, "revision": None, "base_hash": None}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    outcome = cli("train", "storyteller", "--from", tmp_path, "--train", roc, "--out", tmp_path / "next")
    assert outcome.refuses("no adapter", "Leave --from out")


def test_focus_weights_each_token_by_its_probability_but_only_in_training(base):
    from storyend.models.writers.storyteller import Storyteller
    from storyend.pretrained.replies import reply_losses

    stories = [storyend.Story(("Ann fell.",), ending="She rose.")]
    model = Storyteller.prepare(Storyteller.Config(base=base, focus=1), stories, None)
    (lesson,) = model.batch(stories)
    [[losses]] = reply_losses(model.network, [lesson.prompt], [lesson.replies])
    weighted = (losses * (-losses).exp()).sum().item()
    assert model.train()([lesson], 0)["words"].total.item() == pytest.approx(weighted, rel=1e-3)
    assert model.eval()([lesson], 0)["words"].total.item() == pytest.approx(losses.sum().item(), rel=1e-3)
