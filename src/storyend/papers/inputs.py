"""Finds the papers' data in a folder by each file's contents, whatever its name."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from storyend.errors import StoryEndError, suggest
from storyend.evaluation.standard_split import standard_keys, whole_key, write_split
from storyend.files.knowledge import triples_in
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.storage.opening import FileName, Source
from storyend.text.stories import text_key

log = logging.getLogger(__name__)

_ROC_SPLITS = ("roc-train", "roc-validation", "roc-test")
_ROCHESTER = "free after filling in a form at https://cs.rochester.edu/nlp/rocstories/"
# Each kind of data, and where to get it.
SOURCES = {
    **dict.fromkeys(_ROC_SPLITS, f"ROCStories, 2016 and 2017, {_ROCHESTER}"),
    "cloze-validation": f"the Story Cloze Test's 2016 validation set, {_ROCHESTER}",
    "cloze-test": f"the Story Cloze Test's 2016 test set, {_ROCHESTER}",
    "conceptnet-words": "ConceptNet's triples of single words, at https://github.com/JianGuanTHU/StoryEndGen",
    "conceptnet": "ConceptNet-100k, at https://github.com/BinWang28/InductivE",
    "atomic": "ATOMIC as triples, at https://github.com/BinWang28/InductivE",
    "shgn": "SHGN's outputs, at https://github.com/krystalan/AwesomeSEG",
    "grf": "GRF's outputs, at https://github.com/haozheji/multigen",
    "vectors": "GloVe's 300-dimensional vectors, or `python -m spacy download en_core_web_lg`",
}
_PIPELINE = "en_core_web_lg"
_PUBLISHED_OUTPUTS = {"e4571c3b8d3b": "shgn", "c38c6256b6e8": "grf"}  # by the `text_key` of their first lines
_SAMPLE_LINES = 200
_VECTOR_LINE = re.compile(r"\S+( -?\d\S*){300}\s*")
_ROC_DOWNLOAD = "roc"  # a part of ROCStories, which is not yet split


class _Match(NamedTuple):
    """The kind of data in a file. Of several files of one kind, the one with the largest `size` is used."""

    kind: str
    size: int
    path: Path


def find_inputs(folder: FileName, out: Path, named: Mapping[str, str]) -> dict[str, str]:
    """A file for each kind of data that `folder` has. ROCStories is first split, into the folder `out`.

    `named` gives files by kind, relative to `folder`, and overrides the search.
    """
    if not Path(folder).is_dir():
        raise StoryEndError(f"the data folder {folder} does not exist. Pass --data with the folder of the downloads.")
    for kind, name in named.items():
        if kind not in SOURCES:
            raise StoryEndError(f"there is no kind of data named {kind}. {suggest(kind, SOURCES)}")
        Source(Path(folder, name))  # raises if the file cannot be opened

    best_matches: dict[str, _Match] = {}
    roc_downloads = []
    for match in _matches(Path(folder), out):
        if match.kind == _ROC_DOWNLOAD:
            roc_downloads.append(match.path)
        elif match.kind not in best_matches or match.size > best_matches[match.kind].size:
            best_matches[match.kind] = match

    files = {kind: str(match.path) for kind, match in best_matches.items()}
    if any(metadata.distributions(name=_PIPELINE)):
        files["vectors"] = _PIPELINE
    if roc_downloads and not all(kind in named for kind in _ROC_SPLITS):
        readings = [Reading(path, ReadOptions(), references=True) for path in roc_downloads]
        for part, story_count in write_split(readings, out / "data").items():
            if story_count:
                files[f"roc-{part}"] = str(out / "data" / f"{part}.csv")
    for kind, name in named.items():
        files[kind] = str(Path(folder, name))
    return files


def _matches(folder: Path, out: Path) -> Iterator[_Match]:
    """The recognised files under `folder`, apart from hidden ones and those that `reproduce` itself wrote."""
    output_folders = [(out / name).resolve() for name in ("data", "runs", "results")]
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if is_hidden or not path.is_file():
            continue
        if any(path.resolve().is_relative_to(output_folder) for output_folder in output_folders):
            continue
        try:
            match = _recognise(path)
        except StoryEndError:  # a download folder also has read-me files, archives and pictures
            continue
        if match:
            yield match


def _recognise(path: Path) -> _Match | None:
    source = Source(path)
    with suppress(StoryEndError):
        if kind := _text_file_kind(source):
            return _Match(kind, path.stat().st_size, path)

    reading = Reading(path, ReadOptions(), references=True)
    if reading.layout == "rocstories":
        return _Match(_ROC_DOWNLOAD, 0, path)
    if reading.holds != "cloze":
        return None
    keys = [whole_key(story) for story in reading.records(announce=False)]
    for kind in ("cloze-validation", "cloze-test"):
        standard_count = len(set(keys) & set(standard_keys(kind)))
        if standard_count > 0.9 * len(keys):
            return _Match(kind, standard_count, path)
    return None


def _text_file_kind(source: Source) -> str | None:
    """Recognises published outputs, word vectors and knowledge triples by their first lines."""
    lines = list(islice(source.lines(), _SAMPLE_LINES))
    if kind := _PUBLISHED_OUTPUTS.get(text_key("".join(lines)).hex()):
        return kind
    if len(lines) > 1 and _VECTOR_LINE.fullmatch(lines[1]):
        return "vectors"

    # A file with a bad line after good ones is still taken, so that the user is told of that line later.
    triples = []
    with suppress(StoryEndError):
        for triple in islice(triples_in(source), _SAMPLE_LINES):
            triples.append(triple)
    if not triples:
        return None
    if triples[0].relation.startswith(("x", "o")):  # as in xReact and oWant
        return "atomic"
    has_phrases = any(" " in triple.head + triple.tail for triple in triples)
    return "conceptnet" if has_phrases else "conceptnet-words"
