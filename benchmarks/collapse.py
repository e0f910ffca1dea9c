"""Why a small writer collapses to stock endings.

    python -m benchmarks.collapse training VALIDATION TRAIN OUT [RUN...]
    python -m benchmarks.collapse decoding VALIDATION MODEL
    python -m benchmarks.collapse words STORIES ENDINGS.txt

`training` trains the `mgcn-dp` row of `reproduce` for half an epoch, changing one setting in each run.
`decoding` changes the search, for a MODEL that has a `stock_penalty`. Both end the first 1,000 validation stories.
`words` lists the content words that are in over 2% of the endings, and five times rarer in the references.
"""

import argparse
import math
import re
from collections import Counter
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory

import torch

import storyend
from storyend.models.writers.mgcn_dp import MgcnDp
from storyend.papers.recipes import Recipe
from storyend.storage import checkpoint

SMOOTHED = "benchmarks.collapse:Smoothed"
RUNS = {
    "as-is": {},
    "faster": {"learning_rate": 4e-3},
    "no-decay": {"decay_epochs": None},
    "narrower": {"width": 80, "head_width": 20, "feed_forward": 256},
    "smoothed": {},
    "copy": {"copy": True},
}
SEARCHES = {
    "beam 5": (0, {}),
    "length penalty 0.5": (0, {"length_penalty": 0.5}),
    "length penalty 1.5": (0, {"length_penalty": 1.5}),
    "greedy": (0, {"decode": "greedy"}),
    "consensus": (0, {"decode": "consensus", "seed": 0}),
    "sampling": (0, {"decode": "sample", "seed": 0}),
    "stock_penalty 0.2": (0.2, {}),
    "stock_penalty 0.4": (0.4, {}),
    "stock_penalty 0.6": (0.6, {}),
}
_STORIES = 1000
_SMOOTHING = 0.1
_FUNCTION_WORDS = frozenset(
    """a an the to of in on at for with as and but so that from up out all very now again because i he she it we they me
    him her us them my his our their s t not never was were is are be been had has have did would could will""".split()
)


class Smoothed(MgcnDp):
    """Label smoothing, sampled: a tenth of the training targets are replaced by random words."""

    def batch(self, examples, rng=None):
        batch = super().batch(examples, rng)
        if rng is None:
            return batch
        noise = torch.randint_like(batch.targets, len(self.vocabulary))
        is_replaced = torch.rand(len(noise), device=noise.device) < _SMOOTHING
        return batch._replace(targets=noise.where(is_replaced, batch.targets))


def summary(model, stories, **options):
    writer = storyend.load_writer(model, plugin="benchmarks.collapse")
    endings = [written.endings[0].text for written in writer.write_many(stories, **options)]
    [system] = storyend.evaluate(stories, outputs={"endings": endings}).systems
    stock = system.commonest.ending
    scores = f"BLEU-2 {system.metrics['bleu2'].value:.2f}, distinct-2 {system.metrics['distinct2'].value:.1f}"
    return f"{scores}, commonest {stock.share:.1%}: {stock.text}"


def compare_training(validation, stories, train, out, *names):
    shared = Recipe().settings("mgcn-dp", "cpu") | {"vectors": "en_core_web_lg", "stock_penalty": 0}
    for name in names or RUNS:
        settings = shared | {"max_steps": 175, "decay_epochs": 0.5} | RUNS[name]
        architecture = SMOOTHED if name == "smoothed" else "mgcn-dp"
        folder = Path(out, name)
        trained = storyend.train(
            architecture, train=train, validation=validation, out=folder, set=settings, resume=True
        )
        print(f"{name}: perplexity {math.exp(trained.validation['words']):.1f}, {summary(folder, stories)}", flush=True)


def compare_decoding(stories, model):
    manifest = checkpoint.read_manifest(Path(model))
    for name, (penalty, options) in SEARCHES.items():
        with TemporaryDirectory() as scratch:
            folder = copytree(model, Path(scratch, "model"))
            config = manifest.config | {"stock_penalty": penalty}
            checkpoint.write_manifest(folder, checkpoint.Manifest(manifest.architecture, config))
            print(f"{name}: {summary(folder, stories, **options)}", flush=True)


def word_shares(texts):
    counts = Counter(word for text in texts for word in set(re.findall("[a-z]+", text.lower())) - _FUNCTION_WORDS)
    return Counter({word: count / len(texts) for word, count in counts.items()})


def list_overused(stories, endings_file):
    usual = word_shares([story.ending for story in stories])
    for word, share in word_shares(Path(endings_file).read_text(encoding="utf-8").splitlines()).most_common():
        if share > 0.02 and share >= 5 * usual[word]:
            print(f"{word}: {share:.1%} of the endings, {usual[word]:.1%} of the references")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["training", "decoding", "words"])
    parser.add_argument("stories")
    parser.add_argument("rest", nargs="+")
    arguments = parser.parse_args()

    stories = list(storyend.read_stories(arguments.stories))
    if arguments.command == "training":
        compare_training(arguments.stories, stories[:_STORIES], *arguments.rest)
    elif arguments.command == "decoding":
        compare_decoding(stories[:_STORIES], *arguments.rest)
    else:
        list_overused(stories, *arguments.rest)


if __name__ == "__main__":
    main()
