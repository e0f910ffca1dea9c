"""The metrics that `--metric` adds. Their names are checked before any work, and their models are loaded later."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from importlib import metadata
from typing import NamedTuple, SupportsFloat

from storyend.errors import StoryEndError, suggest
from storyend.evaluation.fit import fit_metric
from storyend.inference.judge import Judge, as_judge
from storyend.metrics.base import Item, Metric, TableEntry, mean_metric
from storyend.metrics.table import METRICS, MODEL_METRICS, OPTIONAL_METRICS
from storyend.plugins import import_plugins
from storyend.pretrained.extra import require_extra
from storyend.sources.base import LoadOptions
from storyend.sources.functions import accepts, finite_number
from storyend.sources.presets import default_reviewer, find_checkpoint
from storyend.sources.table import needs_extra, require_known

MetricLike = str | Callable[..., SupportsFloat]

# The layers that BERTScore's authors tuned. Any other model is read at its last layer, unless one is named.
_BERTSCORE_LAYERS = {"roberta-base": 10, "roberta-large": 17, "distilroberta-base": 5, "distilbert-base-uncased": 5}


class Added(NamedTuple):
    """A metric, and how it is computed, for the signature. `judge` is the judge that it asks, if any."""

    metric: TableEntry[Item]
    signature: str
    judge: Judge | None = None


@dataclass(frozen=True)
class Requested:
    """A metric by its key in JSON. `model` is the name, with its prefix, of the model that it needs, if any."""

    key: str
    load: Callable[[LoadOptions], Added]
    model: str | None = None
    needs_stories: bool = False


def requested_metrics(given: Iterable[MetricLike], plugins: Iterable[str]) -> list[Requested]:
    """Checks each name, `NAME=MODEL`, `package.module:function` or function. A plugin may add names."""
    requested: dict[str, Requested] = {}
    for metric in dict.fromkeys(given):
        request = _request(metric, plugins)
        if request.key in requested:
            raise StoryEndError(f"two metrics are named {request.key}. Give one of them.")
        requested[request.key] = request
    return list(requested.values())


def _request(metric: object, plugins: Iterable[str]) -> Requested:
    if callable(metric):
        key = getattr(metric, "__name__", type(metric).__name__)
        if key in (*METRICS, *OPTIONAL_METRICS, *MODEL_METRICS):
            raise StoryEndError(f"storyend has a metric named {key} already. Rename the function.")
        return _ready(key, _function_metric(key, metric), key)
    if not isinstance(metric, str):
        raise StoryEndError(f"a metric cannot be {type(metric).__name__}. Give its name or a function.")

    name, _, model = metric.partition("=")
    if name in _MODEL_REQUESTS:
        return _MODEL_REQUESTS[name](model, plugins)
    if ":" in metric:
        return _ready(metric, _function_metric(metric, _imported(metric)), metric)

    if metric not in METRICS and metric not in OPTIONAL_METRICS:
        import_plugins(plugins)
    table = METRICS | OPTIONAL_METRICS
    if metric not in table:
        names = [*OPTIONAL_METRICS, *MODEL_METRICS]
        raise StoryEndError(
            f"there is no metric named {metric}. {suggest(metric, names)} "
            f"Use {', '.join(names)}, or package.module:function."
        )
    entry = table[metric]
    if not (isinstance(entry, Metric) and entry.library):
        return _ready(metric, entry, metric)
    require_extra(metric, entry.library.name)
    entry.library.require_data()
    return _ready(metric, entry, f"{metric}({entry.library.name} {metadata.version(entry.library.name)})")


def _ready(key: str, metric: TableEntry[Item], signature: str) -> Requested:
    return Requested(key, lambda options: Added(metric, signature))


def _request_fit(model: str, plugins: Iterable[str]) -> Requested:
    judge = model or default_reviewer()
    require_known(judge, LoadOptions(plugins=frozenset(plugins)))
    if needs_extra(judge):
        require_extra(judge)
    return Requested("fit", partial(_load_fit, judge), judge, needs_stories=True)


def _request_pretrained(
    name: str, load: Callable[[str, LoadOptions], Added], default_model: str, model: str, plugins: Iterable[str]
) -> Requested:
    require_extra(name, "transformers")
    model = model or default_model
    return Requested(name, partial(load, model), f"hf:{model}")


def _load_fit(name: str, options: LoadOptions) -> Added:
    judge = as_judge(name, options)
    # A bundled judge keeps its name when it is trained again.
    version = f" {str(judge.loaded.identity())[:8]}" if find_checkpoint(name) else ""
    return Added(fit_metric(judge), f"fit({name}{version})", judge)


def _load_bertscore(given: str, options: LoadOptions) -> Added:
    from storyend.nn.hardware import Hardware
    from storyend.pretrained.hub import find_base
    from storyend.pretrained.metrics import BertScore

    device = Hardware.of(options.device).device
    model, layer = _model_and_layer(given)
    base = find_base(model)
    bertscore = BertScore(base, layer, device)
    signature = f"bertscore({_with_revision(model, base.revision)} layer {bertscore.layer})"
    return Added(MODEL_METRICS["bertscore"].computed_by(bertscore.statistics), signature)


def _load_perplexity(model: str, options: LoadOptions) -> Added:
    from storyend.nn.hardware import Hardware
    from storyend.pretrained.hub import find_base
    from storyend.pretrained.metrics import Perplexity

    device = Hardware.of(options.device).device
    base = find_base(model)
    signature = f"perplexity({_with_revision(model, base.revision)})"
    return Added(MODEL_METRICS["perplexity"].computed_by(Perplexity(base, device).statistics), signature)


# For each of `MODEL_METRICS`. It takes the model that the user named, if any, and the plugins.
_MODEL_REQUESTS: dict[str, Callable[[str, Iterable[str]], Requested]] = {
    "bertscore": partial(_request_pretrained, "bertscore", _load_bertscore, "FacebookAI/roberta-base"),
    "fit": _request_fit,
    "perplexity": partial(_request_pretrained, "perplexity", _load_perplexity, "openai-community/gpt2"),
}


def _with_revision(model: str, revision: str | None) -> str:
    return f"{model} {revision[:8]}" if revision else model


def _model_and_layer(given: str) -> tuple[str, int | None]:
    """Reads `MODEL[@LAYER]`."""
    model, _, layer = given.rpartition("@")
    if model and layer.isdecimal():
        return model, int(layer)
    return given, _BERTSCORE_LAYERS.get(given.rpartition("/")[2])


def _imported(name: str) -> Callable[..., object]:
    try:
        function: object = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise StoryEndError(
            f"the metric {name} cannot be imported ({error}). Check the name, and put its folder on PYTHONPATH."
        ) from error
    if not callable(function):
        raise StoryEndError(f"the metric {name} is not a function. Name one, as package.module:function.")
    return function


def _function_metric(name: str, function: Callable[..., object]) -> Metric[Item]:
    """The mean of a user's function, of an `Item` or of the story, the output and the references."""
    takes_texts = accepts(function, 3) and not accepts(function, 1)
    if not (takes_texts or accepts(function, 1)):
        raise StoryEndError(f"the metric {name} takes the wrong arguments. Let it take (story, output, references).")

    def score_item(item: Item) -> float:
        score = function(item.story, item.output, item.references) if takes_texts else function(item)
        return finite_number(score, f"the metric {name}")

    return mean_metric(name, score_item)
