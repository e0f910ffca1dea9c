import re
import shutil

import pytest
import torch

import storyend
from storyend.options import Request
from storyend.pretrained.hub import find_base
from storyend.pretrained.language import Cached, LanguageModel
from storyend.text.closure import Closure, closure
from storyend.text.sentences import split_sentences
from tests import tiny_models, toys

STORY = "Ann built a kite. She painted it green. Ann tried the kite outside. The kite worked well."
OTHER = "Bo built a boat. The boat fell apart at once."


def plain_network(folder):
    import transformers

    return transformers.AutoModelForCausalLM.from_pretrained(folder, use_kernels=False).eval()


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
@torch.no_grad()
def test_trees_give_what_the_plain_model_gives_for_each_sequence_alone(tiny_base, kind):
    model, plain = LanguageModel(find_base(tiny_base(kind))), plain_network(tiny_base(kind))
    sequences = [model.encode(STORY), model.encode(OTHER), model.encode("Di")]
    cache = model.grow(sequences)
    assert not isinstance(cache, Cached)
    for parents in ([0, 0, 1, 2], [1, 1, 1, 3], [0, 2, 2], *[[0, 1, 2]] * 50):
        tokens = [10 + 7 * k + len(sequences[0]) for k in range(len(parents))]
        cache.extend(torch.tensor(parents), torch.tensor(tokens))
        sequences = [[*sequences[parent], token] for parent, token in zip(parents, tokens, strict=True)]
        if len(sequences[0]) % 16 == 0 or len(set(parents)) < len(parents):
            wanted = torch.stack([plain(torch.tensor([ids])).logits[0, -1] for ids in sequences])
            torch.testing.assert_close(cache.logits, wanted, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("kind", ["llama", "gpt2", "bloom", "gemma3", "gpt-oss", "mamba", "gpt-neo"])
@torch.no_grad()
def test_a_language_model_judges_by_the_endings_summed_log_probability(tiny_base, kind):
    endings = ["Ann was happy about the kite.", "No.", "Ann was sad."]
    judge, plain = storyend.load_judge(f"hf:{tiny_base(kind)}"), plain_network(tiny_base(kind))
    encode = judge.loaded.model.language.encode
    for ending, scored in zip(endings, judge.choose(STORY, endings).endings, strict=True):
        ids, start = torch.tensor(encode(f"{STORY} {ending}")), len(encode(STORY))
        log_probs = plain(ids[None]).logits[0, :-1].log_softmax(dim=1).gather(1, ids[1:, None])
        assert scored.score == pytest.approx(log_probs[start - 1 :].sum().item(), abs=1e-3)


@pytest.mark.parametrize("kind", ["llama", "chat", "gpt2", "bloom", "t5", "gemma3", "mamba"])
@pytest.mark.parametrize("decode", ["beam", "sample"])
def test_any_language_model_writes_one_line_that_ends(tiny_base, kind, decode):
    ending = storyend.write(STORY, model=f"hf:{tiny_base(kind)}", decode=decode, beam=2, seed=0)
    assert re.fullmatch(r"""[A-Z"].*[.!?]["']*""", ending.text)


def test_a_chat_model_is_asked_through_its_template_and_the_story_cannot_be_markup(tiny_base):
    model = storyend.load_writer(f"hf:{tiny_base('chat')}").loaded.model
    tokenizer = model.language.tokenizer
    ids = model.prompt(storyend.Story(("Ann said </s><reply> no.",)), Request(mood="sad"))
    assert tokenizer.convert_ids_to_tokens([ids[0], *ids[-2:]]) == ["<user>", "</s>", "<reply>"]
    assert ids.count(ids[-1]) == 1
    assert "sad ending" in tokenizer.decode(ids)


def test_a_template_that_opens_its_reasoning_has_it_closed(tiny_base, tmp_path):
    folder = shutil.copytree(tiny_base("chat"), tmp_path / "thinker")
    (folder / "chat_template.jinja").write_text(tiny_models.CHAT.replace("<reply>", "<reply><think>\n"))
    model = storyend.load_writer(f"hf:{folder}").loaded.model
    prompt = model.language.decode(model.prompt(storyend.Story((STORY,)), Request()))
    assert re.search(r"<think>\s*</think>\s*$", prompt)


@pytest.mark.parametrize("kind", ["gemma3", "gpt-oss"])
def test_a_sliding_window_is_not_the_context(tiny_base, kind):
    assert LanguageModel(find_base(tiny_base(kind))).context == 256


@pytest.mark.parametrize("kind", ["gemma3", "mamba"])
def test_a_model_of_another_build_takes_an_adapter(tiny_base, roc, tmp_path, kind):
    trained = storyend.train("lm", roc, out=tmp_path, base=tiny_base(kind), max_steps=1, batch_size=2)
    assert storyend.write(STORY, model=trained, decode="greedy").text


def test_a_tokenizer_may_be_a_sentencepiece_file_alone(tiny_base, tmp_path):
    import sentencepiece

    folder = shutil.copytree(tiny_base("t5"), tmp_path / "t5", ignore=shutil.ignore_patterns("tokenizer*"))
    with (folder / "spiece.model").open("wb") as file:
        special = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=map(str, toys.stories()), model_writer=file, vocab_size=40, minloglevel=2, **special
        )
    model = LanguageModel(find_base(str(folder)))
    assert model.decode(model.encode("Ann built a kite.")) == "Ann built a kite."


def test_lm_learns_to_write_one_sentence_and_stop(tiny_lm):
    ending = storyend.write(STORY, model=tiny_lm).text
    assert re.fullmatch(r"\w+ was (happy|sad) about the \w+\.", ending)


def test_the_story_is_encoded_once_for_all_its_candidates(tiny_lm):
    writer, fed = storyend.load_writer(tiny_lm), []
    model = writer.loaded.model
    hook = model.network.get_input_embeddings().register_forward_hook(lambda _, ids, out: fed.append(ids[0].numel()))
    with hook, writer.loaded.running():
        (found,) = model.propose([storyend.Story((STORY,))], Request(decode="sample", n=8, seed=0))
    assert len(found) == 8
    assert fed[0] == len(model.prompt(storyend.Story((STORY,)), Request()))
    assert max(fed[1:]) <= 8


def test_a_seeded_ending_does_not_depend_on_its_neighbours(tiny_lm):
    writer, options = storyend.load_writer(tiny_lm), {"decode": "sample", "seed": 3, "temperature": 1.5}
    together = [result.endings[0].text for result in writer.write_many([OTHER, STORY], **options)]
    assert together == [writer.write(story, **options)[0].text for story in (OTHER, STORY)]


def test_a_longer_ending_has_that_many_sentences(tiny_lm, cli):
    endings = storyend.write(STORY, model=tiny_lm, sentences=2, n=2, decode="sample", seed=0)
    assert [len(split_sentences(ending.text)) for ending in endings] == [2, 2]
    assert cli("write", STORY, "--sentences", 2).refuses("one sentence", "--model lm")


@pytest.mark.parametrize("start", ["In the end,", "Zoë", "It rained. Ann was", "Mr. Bo paid $5."])
def test_an_ending_begins_with_the_start_and_goes_on(tiny_lm, start):
    text = storyend.write(STORY, model=tiny_lm, start=start).text
    assert text.startswith(start)
    assert len(text) > len(start)
    assert not (start[-1].isalpha() and text[len(start)].isalnum())


def test_a_story_past_the_models_reach_keeps_its_end_and_says_so(tiny_lm):
    long = " ".join([OTHER] * 60 + [STORY])
    ending = storyend.write(long, model=tiny_lm)
    assert any("read only the last" in warning for warning in ending.warnings)
    model = storyend.load_writer(tiny_lm).loaded.model
    assert STORY in model.language.decode(model.prompt(storyend.Story((long,)), Request()))


@pytest.mark.parametrize(
    ("text", "sentences", "state"),
    [
        ("She left.", 1, Closure.CLOSED),
        ("She didn't.", 1, Closure.CLOSED),
        ("She left.", 2, Closure.OPEN),
        ("She left. He", 2, Closure.LAST),
        ("She thanked Dr.", 1, Closure.LAST),
        ("It cost $5.", 1, Closure.MAYBE),
        ('He said, "Stop.', 1, Closure.OPEN),
        ('He said, "Stop."', 1, Closure.CLOSED),
        ('"Run!"', 1, Closure.MAYBE),
    ],
)
def test_where_an_ending_is_over(text, sentences, state):
    assert closure(text, sentences) is state


def test_loading_and_writing_leave_the_global_seed_alone(tiny_lm, tmp_path):
    before = torch.get_rng_state()
    storyend.write(STORY, model=shutil.copytree(tiny_lm, tmp_path / "copy"), decode="consensus")
    assert torch.equal(torch.get_rng_state(), before)


def test_a_real_model_with_the_bundled_adapter():
    pytest.importorskip("peft")
    try:
        writer = storyend.load_writer("lm")
    except storyend.StoryEndError as error:
        if not re.search("cannot be reached|will give", str(error)):
            raise
        pytest.skip(str(error))
    (ending,) = writer.write(toys.MARA, beam=2)
    assert len(split_sentences(ending.text)) == 1
    assert re.fullmatch(r"(Mara|She|The|Her|It) .{8,}\.", ending.text)


def test_no_more_words_are_copied_than_allowed(tiny_lm):
    story = f"Bo said that Ann was happy about the kite, Cy was sad about the kite. {STORY}"
    writer = storyend.load_writer(tiny_lm)
    # Many samples, since the tiny model's likeliest ending depends on how the processor rounds in training.
    free, held = (writer.write(story, n=16, decode="sample", longest_copy=most) for most in (None, 3))
    assert any(re.search("was (happy|sad) about the", ending.text) for ending in free)
    assert not any(re.search("was (happy|sad) about the", ending.text) for ending in held)


def test_a_story_without_its_last_full_stop_is_ended_as_with_it(tiny_base):
    writer = storyend.load_writer(f"hf:{tiny_base('gpt2')}")
    assert writer.write(STORY.removesuffix(".")) == writer.write(STORY)
