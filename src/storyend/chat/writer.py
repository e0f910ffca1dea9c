"""A chat model as a writer."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from random import Random

from storyend.chat.attempts import EndingTask
from storyend.chat.prompting import built_in
from storyend.chat.user_files import read_examples, read_template
from storyend.decoding.variety import WITHOUT_SAMPLING, gather, may_need_samples, round_seed
from storyend.errors import NoEnding, StoryEndError
from storyend.options import Request
from storyend.protocols import BatchEngine, Engine, Sampling
from storyend.records import Ending, Story

PROMPT_OPTIONS = frozenset({"instruction", "prompt", "examples", "shots"})
_SEEDS = 2**30  # servers take a seed of 32 bits


class ChatWriter:
    """Its first ending is greedy, unless the request asks for sampling. Any further endings are samples."""

    supports = PROMPT_OPTIONS | {"mood", "start", "sentences", "decode", "temperature", "top_p", "top_k"}

    def __init__(self, name: str, engine: Engine, *, local: bool, template: str | None = None) -> None:
        self.name = name
        self.engine = engine
        self.local = local
        self.template = template or built_in("write")

    def propose(self, stories: Sequence[Story], request: Request) -> list[list[Ending]]:
        return [self._endings(self._task(story, request)) for story in stories]

    def stream(self, story: Story, request: Request) -> Generator[str, None, Ending]:
        task = self._task(story, request)
        return task.drafts(_sampling(task, attempt=0), streaming=True)

    def unused_options(self, request: Request) -> dict[str, str]:
        reasons = dict.fromkeys(("beam", "length_penalty", "samples"), "on a chat model. Name another --model")
        if not (_asks_for_samples(request) or may_need_samples(request)):
            reasons |= dict.fromkeys(("temperature", "top_k", "top_p", "seed"), WITHOUT_SAMPLING)
        return reasons

    def _task(self, story: Story, request: Request) -> EndingTask:
        if request.decode not in ("greedy", "sample") and "decode" in request.model_fields_set:
            raise StoryEndError(f"{self.name} does not support --decode {request.decode}. Pass greedy or sample.")
        template = self.template if request.prompt is None else read_template(request.prompt)
        examples = () if request.examples is None else read_examples(request.examples, request.shots)
        return EndingTask(self.name, self.engine, self.local, template, examples, story, request)

    def _endings(self, task: EndingTask) -> list[Ending]:
        ready: list[Ending | None] = []
        has_given_up = False

        def write(attempt: int, missing: int) -> Ending | None:
            nonlocal has_given_up
            if has_given_up:
                return None
            sampling = _sampling(task, attempt)
            if not ready and missing > 1 and sampling.temperature and isinstance(self.engine, BatchEngine):
                ready.extend(task.write_together(self.engine, sampling, missing))
            if ready:
                return ready.pop(0)
            try:
                return task.write(sampling)
            except NoEnding:
                if attempt == 0:
                    raise
                has_given_up = True  # it has already asked several times
                return None

        return gather(write, task.story, task.request)


def _asks_for_samples(request: Request) -> bool:
    return request.decode == "sample" or ("temperature" in request.model_fields_set and request.decode != "greedy")


def _sampling(task: EndingTask, attempt: int) -> Sampling:
    request = task.request
    asks_for_samples = _asks_for_samples(request)
    is_greedy = attempt == 0 and not asks_for_samples and not request.avoid
    seed = None
    if request.seed is not None or not asks_for_samples:
        seed = Random(f"{round_seed(request, attempt)} {task.story}").randrange(_SEEDS)
    temperature = 0.0 if is_greedy else request.temperature
    return Sampling(task.length.max_tokens, temperature, request.top_p, request.top_k, seed)
