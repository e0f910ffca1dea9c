"""Finds the papers' data in a folder by what each file holds, whatever it is called."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from itertools import islice
from pathlib import Path

from storyend.errors import StoryEndError, suggest
from storyend.evaluation.standard_split import standard_keys, whole_key, write_split
from storyend.files.knowledge import triples_in
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.storage.opening import FileName, Source
from storyend.text.stories import text_key

log = logging.getLogger(__name__)

_FORM = "free after a form at https://cs.rochester.edu/nlp/rocstories/"
SOURCES = {
    **dict.fromkeys(("roc-train", "roc-validation", "roc-test"), f"ROCStories, 2016 and 2017, {_FORM}"),
    "cloze-validation": f"the Story Cloze Test's 2016 validation set, {_FORM}",
    "cloze-test": f"the Story Cloze Test's 2016 test set, {_FORM}",
    "conceptnet-words": "ConceptNet's triples of single words, at https://github.com/JianGuanTHU/StoryEndGen",
    "conceptnet": "ConceptNet-100k, at https://github.com/BinWang28/InductivE",
    "atomic": "ATOMIC as triples, at https://github.com/BinWang28/InductivE",
    "shgn": "SHGN's outputs, at https://github.com/krystalan/AwesomeSEG",
    "grf": "GRF's outputs, at https://github.com/haozheji/multigen",
    "vectors": "GloVe's vectors of 300 numbers, or `python -m spacy download en_core_web_lg`",
}
_PIPELINE = "en_core_web_lg"
_OUTPUTS = {"e4571c3b8d3b": "shgn", "c38c6256b6e8": "grf"}  # by the `text_key` of their first lines
_SAMPLE = 200


def find_inputs(folder: FileName, out: Path, named: Mapping[str, str]) -> dict[str, str]:
    """A file for each kind of data that is there. `named` overrides the search. ROCStories is split into `out`."""
    if not Path(folder).is_dir():
        raise StoryEndError(f"the data folder {folder} does not exist. Pass --data with the folder of the downloads.")
    for kind, name in named.items():
        if kind not in SOURCES:
            raise StoryEndError(f"there is no kind of data named {kind}. {suggest(kind, SOURCES)}")
        Source(Path(folder, name))
    best: dict[str, tuple[int, Path]] = {}
    corpus = []
    for path in _files(Path(folder), out):
        with suppress(StoryEndError):  # a download folder also holds read-me files, archives and pictures
            held, worth = _kind(path)
            if held == "roc":
                corpus.append(path)
            elif held and worth > best.get(held, (0,))[0]:
                best[held] = worth, path
    found = {kind: str(path) for kind, (_, path) in best.items()}
    if any(metadata.distributions(name=_PIPELINE)):
        found["vectors"] = _PIPELINE
    if corpus and not {"roc-train", "roc-validation", "roc-test"} <= named.keys():
        counts = write_split([Reading(path, ReadOptions(), references=True) for path in corpus], out / "data")
        found |= {f"roc-{part}": str(out / "data" / f"{part}.csv") for part, count in counts.items() if count}
    return found | {kind: str(Path(folder, name)) for kind, name in named.items()}


def _files(folder: Path, out: Path) -> Iterator[Path]:
    own = (out / "data").resolve(), (out / "runs").resolve(), (out / "results").resolve()
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if path.is_file() and not hidden and not any(map(path.resolve().is_relative_to, own)):
            yield path


def _kind(path: Path) -> tuple[str | None, int]:
    """What the file holds, and a worth by which the best of several is taken."""
    source = Source(path)
    with suppress(StoryEndError):
        if kind := _plain_kind(source):
            return kind, path.stat().st_size
    reading = Reading(path, ReadOptions(), references=True)
    if reading.layout == "rocstories":
        return "roc", 0
    if reading.holds != "cloze":
        return None, 0
    keys = [whole_key(story) for story in reading.records(announce=False)]
    shared = {kind: len(set(keys) & set(standard_keys(kind))) for kind in ("cloze-validation", "cloze-test")}
    kind = max(shared, key=shared.__getitem__)
    return (kind, shared[kind]) if shared[kind] > 0.9 * len(keys) else (None, 0)


def _plain_kind(source: Source) -> str | None:
    lines = list(islice(source.lines(), _SAMPLE))
    if kind := _OUTPUTS.get(text_key("".join(lines)).hex()):
        return kind
    if len(lines) > 1 and re.fullmatch(r"\S+( -?\d\S*){300}\s*", lines[1]):
        return "vectors"
    # A file that only begins well is taken all the same, so that its bad line is named rather than passed over.
    triples = []
    with suppress(StoryEndError):
        for triple in islice(triples_in(source), _SAMPLE):
            triples.append(triple)
    if not triples:
        return None
    if triples[0].relation[0] in "xo":
        return "atomic"
    return "conceptnet" if any(" " in triple.head + triple.tail for triple in triples) else "conceptnet-words"
