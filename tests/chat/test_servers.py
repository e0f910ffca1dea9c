"""`openai:` and `ollama:`, against a stand-in."""

import json
import re
import sys
import threading
import time

import pytest

import storyend
from tests import toys
from tests.stand_in import Reply, Status, prompt_of, stand_in

STORY = "Ines left the gate open. The goat was gone by noon."
ENDING = "She found it asleep in the bakery."
KEY = "sk-not-a-real-key-123"
both = pytest.mark.parametrize("model", ["openai:big", "ollama:big"])


@pytest.fixture
def stories(tmp_path):
    return toys.write_csv(tmp_path / "stories.csv", [["story"], *([f"Goat {number} ran off."] for number in range(8))])


def number_in(body):
    return int(re.search(r"Goat (\d+)", prompt_of(body))[1])


@both
def test_it_writes_with_every_kind_of_steering(cli, serve, model):
    server = serve([ENDING])
    flags = ("--instruction", "a twist", "--mood", "sad", "--ban", "wolf", "--for-children")
    outcome = cli("write", STORY, "--model", model, *flags)
    assert (outcome.status, outcome.out, outcome.err) == (0, ENDING + "\n", "")
    assert all(part in server.prompts()[0] for part in (STORY, "a twist", "sad", "wolf", "children"))
    assert (server.bodies[0]["model"], "Authorization" in server.headers[0]) == ("big", False)


def test_the_users_prompt_and_examples_are_sent(cli, serve, tmp_path, roc):
    server = serve([ENDING])
    (tmp_path / "prompt.txt").write_text('End {story} as {"json": 1}')
    flags = ("--model", "openai:big", "--prompt", tmp_path / "prompt.txt", "--examples", roc)
    assert cli("write", STORY, *flags, "--shots", 2).status == 0
    first = toys.stories()[0]
    messages = [message["content"] for message in server.bodies[0]["messages"]]
    assert messages[:2] == [f'End {first} as {{"json": 1}}', first.ending]
    assert messages[4:] == [f'End {STORY} as {{"json": 1}}']
    assert cli("write", STORY, *flags, "--output", tmp_path / "prompt.txt").refuses("also an input")
    (tmp_path / "prompt.txt").write_text("End it.")
    assert cli("write", STORY, *flags).refuses("has no {story}")
    assert cli("write", STORY, "--model", "openai:big", "--shots", 2).refuses("--examples")


def test_the_first_ending_is_greedy_and_a_seed_repeats_the_others(serve):
    server = serve(lambda body: f"It went {body.get('seed')} {body.get('seed')} {body.get('seed')} miles.")
    runs = [[ending.text for ending in storyend.write(STORY, model="openai:big", n=3, seed=seed)] for seed in (1, 1, 2)]
    assert [body["temperature"] for body in server.bodies[:3]] == [0, 0.7, 0.7]
    assert runs[0] == runs[1] != runs[2]


def test_the_environment_names_the_default_writer(cli, serve, monkeypatch):
    serve([ENDING])
    monkeypatch.setenv("STORYEND_WRITER", "ollama:big")
    assert cli("write", STORY).out == ENDING + "\n"


def test_a_terminal_gets_the_ending_as_it_is_written(cli, serve, monkeypatch):
    shown = threading.Event()
    serve([Reply(ENDING, pause=shown)])
    flush = sys.stdout.flush
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setattr(sys.stdout, "flush", lambda: (flush(), shown.set()))
    assert cli("write", STORY, "--model", "openai:big").out == ENDING + "\n"


@both
def test_it_judges_and_grades(serve, model):
    serve(lambda body: "<think>Of 2 endings...</think> 90" if "bakery" in prompt_of(body) else "I would say 10/100.")
    choice = storyend.choose(STORY, ["It flew to Mars.", ENDING], model=model)
    assert (choice.choice, [ending.score for ending in choice.endings]) == (2, [1, 9])
    report = storyend.evaluate(toys.stories()[:2], outputs={"mine": [ENDING] * 2}, grader=model)
    assert report.systems[0].metrics["grader"].value == 100


def test_a_judge_that_gives_no_number_is_an_error(cli, serve):
    serve(["A lovely ending!"])
    assert cli("choose", STORY, "-e", ENDING, "--model", "openai:big").refuses("rating from 0 to 100", "lovely")


@both
def test_requests_run_at_once_and_results_keep_their_order(cli, serve, stories, model):
    together, in_flight, most = threading.Barrier(4, timeout=30), set(), []

    def script(body):
        number = number_in(body)
        in_flight.add(number)
        most.append(len(in_flight))
        together.wait()
        time.sleep(0.02 * (3 - number % 4))
        in_flight.remove(number)
        return f"It was number {number}."

    serve(script)
    outcome = cli("write", "--input", stories, "--model", model, "--concurrency", 4)
    assert outcome.out.splitlines() == [f"It was number {number}." for number in range(8)]
    assert max(most) == 4


@both
@pytest.mark.parametrize(
    "fault",
    [Status(429), Status(503), Reply("She found it", finish=None), Reply(""), Reply("<think>Hmm, a", finish="length")],
    ids=["429", "503", "dropped", "empty", "only thinking"],
)
def test_a_passing_fault_is_tried_again(serve, model, fault):
    serve([fault, fault, ENDING])
    assert storyend.write(STORY, model=model).text == ENDING


def test_a_reply_that_the_server_aborted_is_not_an_ending(serve):
    serve([Reply("She found it", finish="abort"), ENDING])
    assert storyend.write(STORY, model="openai:big").text == ENDING


def test_retry_after_is_obeyed(serve):
    times = []

    def script(body):
        times.append(time.monotonic())
        return ENDING if times[1:] else Status(429, headers={"Retry-After": "0.3"})

    serve(script)
    storyend.write(STORY, model="openai:big")
    assert times[1] - times[0] >= 0.3


@both
def test_a_stream_goes_on_where_it_was_dropped(serve, model):
    server = serve([Reply("She found it asleep in the ba", finish=None), ENDING])
    assert "".join(storyend.load_writer(model).stream(STORY)) == ENDING
    assert server.prompts()[1].endswith("She found it asleep in the")


def test_a_model_that_thinks_its_tokens_away_gets_more_and_is_told_not_to(serve):
    server = serve([Reply("", finish="length"), ENDING])
    storyend.write(STORY, model="openai:big")
    assert (server.bodies[1]["reasoning_effort"], server.bodies[1]["max_tokens"]) == ("none", 4096)


@both
def test_a_cut_off_reply_keeps_its_whole_sentences_with_a_warning(serve, model):
    serve([Reply(f"{ENDING} Then the ba", finish="length")])
    ending = storyend.write(STORY, model=model, sentences=3)
    assert (ending.text, "cut off" in ending.warnings[0]) == (ENDING, True)


def test_a_server_with_fewer_abilities_is_asked_for_less(serve):
    def script(body):
        for name in ("stream_options", "temperature", "max_tokens", "stream"):
            if name in body:
                return Status(400, f"Unsupported parameter: '{name}'")
        return Reply(ENDING, streamed=False)

    server = serve(script)
    assert storyend.write(STORY, model="openai:big").text == ENDING
    assert server.bodies[-1].keys() == {"model", "messages", "max_completion_tokens"}


@both
@pytest.mark.parametrize(
    ("fault", "phrases"),
    [
        (Status(401, f"Incorrect key {KEY}"), ("refused the key", "OPENAI_API_KEY")),
        (Status(404, "model 'big' not found"), ("has no model big",)),
        (Status(429), ("rate limit", "--concurrency")),
        (Status(500), ("keeps failing",)),
        (Status(307, headers={"Location": "/elsewhere"}), ("refused the request",)),
        (Status(400, "This model's maximum context length is 8 tokens"), ("too long", "Shorten")),
        (Reply("She found", finish=None), ("broke off",)),
        (Status(400, "\x1b[2Jwho knows"), ("400: who knows",)),
        (Reply(" "), ("empty reply",)),
        (Reply(STORY), ("only repeated the story",)),
    ],
)
def test_a_lasting_fault_gives_its_cause(cli, serve, model, fault, phrases):
    serve([fault])
    assert cli("write", STORY, "--model", model).refuses(*phrases)


def test_the_key_goes_to_its_server_alone(cli, serve, monkeypatch, caplog):
    server = serve([Status(401, f"Incorrect key {KEY}")])
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "mine")
    with caplog.at_level("DEBUG"):
        outcome = cli("write", STORY, "--model", "openai:big", "--debug")
    cli("write", STORY, "--model", "ollama:big")
    assert [headers.get("Authorization") for headers in server.headers] == [f"Bearer {KEY}", None]
    assert [headers.get("OpenAI-Organization") for headers in server.headers] == ["mine", None]
    assert ("Traceback" in outcome.err, KEY in outcome.err + caplog.text) == (True, False)


@both
def test_a_server_that_is_down_or_silent(cli, serve, model):
    never = threading.Event()
    serve(lambda body: never.wait(1) or ENDING)
    assert cli("write", STORY, "--model", model, "--timeout", 0.05).refuses("did not answer", "--timeout")
    never.set()
    with stand_in([]) as gone:
        url = gone.url.replace("//", "//me:secret@")
    outcome = cli("write", STORY, "--model", model, "--base-url", url)
    assert (outcome.refuses("cannot be reached", gone.url), "secret" in outcome.err) == (True, False)


def test_a_password_in_the_address_is_sent_and_not_logged(serve, caplog):
    server = serve([ENDING])
    with caplog.at_level("INFO"):
        storyend.write(STORY, model="openai:big", base_url=server.url.replace("//", "//me:hunter2@") + "/v1\r")
    assert (server.headers[0]["Authorization"], "hunter2" in caplog.text) == ("Basic bWU6aHVudGVyMg==", False)


def test_a_content_filter_costs_only_its_story(serve):
    serve([Status(400, "Blocked by the content filter"), Reply("She", finish="content_filter"), ENDING])
    results = storyend.load_writer("openai:big", concurrency=1).write_many([STORY] * 3)
    assert ["content filter" in "".join(result.warnings) for result in results] == [True, True, False]


def test_no_address_is_assumed(cli, serve, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    assert cli("write", STORY, "--model", "openai:big").refuses("--base-url", "OPENAI_BASE_URL")
    for model, url in (("openai:big", "nowhere"), ("ollama:big", "[::1"), ("openai:big", "http://127.0.0.1:x")):
        assert cli("write", STORY, "--model", model, "--base-url", url).refuses("not a URL")


@pytest.mark.parametrize(
    ("host", "url"),
    [
        (None, "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":9", "http://127.0.0.1:9"),
        ("[::1]", "http://[::1]:11434"),
        ("https://llm.example/v1/", "https://llm.example"),
    ],
)
def test_ollamas_address_is_read_as_ollama_reads_it(serve, host, url):
    from storyend.engines.ollama_server import ollama_url

    assert ollama_url(host) == url


@both
def test_a_story_that_the_server_cuts_is_refused(cli, serve, model):
    server = serve([Reply(ENDING, prompt_tokens=2048)])
    assert cli("write", "The road went on and on. " * 900, "--model", model).refuses("too long", "only 2,048 tokens")
    if model.startswith("ollama"):
        assert (server.bodies[0]["options"]["num_ctx"], server.bodies[0]["truncate"]) == (8192, False)


def test_a_story_without_an_ending_costs_no_other_its_own(cli, serve, stories, tmp_path):
    serve(lambda body: "" if number_in(body) == 2 else ENDING)
    outcome = cli("write", "--input", stories, "--model", "openai:big", "--output", tmp_path / "out.jsonl")
    assert outcome.refuses("1 of 8 stories", "story 3", "empty reply")
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [len(row["endings"]) for row in rows] == [1, 1, 0, 1, 1, 1, 1, 1]


def test_without_the_extra_it_says_how_to_get_it(cli, monkeypatch):
    for module in ("openai", "xllamacpp"):
        monkeypatch.setitem(sys.modules, module, None)
    for model in ("openai:big", "ollama:big", "gguf:big.gguf", "storyteller"):
        assert cli("write", STORY, "--model", model).refuses("extra `pretrained`", "pip install")


def test_a_judge_that_fails_while_reranking_names_the_story():
    stories = [f"Goat {number} ran off." for number in (1, 2, 3)]
    endings = (f"It came home after {days} days." for days in range(2, 1000))
    with stand_in(lambda body: "Hard to say." if number_in(body) == 3 else "50") as server:
        judge = storyend.load_judge("openai:big", base_url=server.url)
        with pytest.raises(storyend.StoryEndError, match=r"^story 3: "):
            list(storyend.load_writer(lambda story: next(endings)).write_many(stories, judge=judge, candidates=2))
