import bz2
import csv
import gzip
import io
import json
import lzma

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyend import BadRow, Story, StoryEndError, read_stories
from storyend.files.options import ReadOptions
from storyend.files.reading import Reading
from storyend.records import Pair
from tests import toys

ROWS = [
    ["7", "Café", "Zoé ran a café.", 'She said, "It\'s mine."', "Rain came; nobody ate.", "She shut.", "She slept."],
    ["8", "Kite", "Bo had a kite.", "It flew.", "It fell.", "Bo cried.", "Bo mended it."],
]
CLEAN = [Story(tuple(row[2:6]), row[0], row[6]) for row in ROWS]


def table(rows=ROWS, header=toys.ROC_HEADER, **dialect):
    stream = io.StringIO()
    csv.writer(stream, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return stream.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"part{number}")
        for row in rows:
            sheet.append(row)
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()


OBJECTS = [dict(zip(toys.ROC_HEADER, row, strict=True)) for row in ROWS]
SAVED = {
    "bom.csv": table().encode("utf-8-sig"),
    "utf16.txt": table(delimiter="\t").encode("utf-16"),
    "windows.csv": table(delimiter=";", lineterminator="\r\n").replace("It's", "It’s").encode("cp1252"),
    "mac.csv": table(lineterminator="\r").encode(),
    "titled.csv": ("Our stories, spring term\n,,\n" + table() + "\n,,,\n").encode(),
    "sep.csv": ("sep=;\n" + table(delimiter=";")).encode(),
    "shuffled.csv": table(
        [[*row[::-1], "x"] for row in ROWS],
        [f" {name.title()[:-1]} {name[-1]}" for name in toys.ROC_HEADER[::-1]] + ["n"],
    ).encode(),
    "spaces.csv": table([[f" {cell}\xa0" for cell in row] for row in ROWS]).encode(),
    "unquoted.tsv": "\n".join("\t".join(row) for row in [toys.ROC_HEADER, *ROWS]).encode(),
    "a.csv.gz": gzip.compress(table().encode()),
    "a.csv.xz": lzma.compress(table().encode()),
    "a.jsonl.bz2": bz2.compress("\n\n".join(map(json.dumps, OBJECTS)).encode()),
    "pretty.json": json.dumps(OBJECTS, indent=2).encode(),
    "misnamed.dat": json.dumps(OBJECTS).encode(),
    "book.xlsx": workbook([["Notes"]], [["Title"], [], toys.ROC_HEADER, *([int(row[0]), *row[1:]] for row in ROWS)]),
}


@pytest.fixture
def read(tmp_path):
    def call(content, name="f.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_stories(tmp_path / name, **options))

    return call


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, name):
    assert read(SAVED[name], name) == CLEAN


@given(
    st.lists(st.text(alphabet="aé,;\"'\t|\n=", max_size=8).map("x{}x".format), min_size=1, max_size=3),
    st.sampled_from(",;\t"),
)
def test_any_cell_survives_any_delimiter(tmp_path_factory, cells, mark):
    path = tmp_path_factory.mktemp("cells") / "f.csv"
    toys.write_csv(path, [["id", "sentence1"], *enumerate(cells)], delimiter=mark)
    assert [story.sentences for story in read_stories(path)] == [(" ".join(cell.split()),) for cell in cells]


@pytest.mark.parametrize(
    ("text", "encoding"), [("Zoé’s 椒挫辣滥 fell.", "utf-8"), ("é", "utf-8"), ("Zoé", "cp1252"), ("Zoé ran.", "utf-16")]
)
def test_a_short_file_is_not_taken_for_another_encoding(read, text, encoding):
    assert str(read(text.encode(encoding), "f.txt")[0]) == text.replace("’", "'")


def test_other_sentence_columns_are_all_context_unless_references_are_wanted(read, tmp_path):
    text = "sentence1,sentence2,sentence3\nA a.,B b.,C c.\nD d.,E e.,\n"
    assert [story.sentences for story in read(text)] == [("A a.", "B b.", "C c."), ("D d.", "E e.")]
    assert [story.ending for story in Reading(tmp_path / "f.csv", ReadOptions(), references=True)] == ["C c.", "E e."]
    assert [story.ending for story in read(text, last_sentence="ending")] == ["C c.", "E e."]


def test_the_fifth_sentence_may_be_context_or_missing(read):
    assert len(read(table(), last_sentence="context")[0].sentences) == 5
    assert read(table([[*ROWS[0][:6], ""]]))[0] == Story(CLEAN[0].sentences, "7")


@pytest.mark.parametrize(
    "header",
    [
        "InputStoryid,InputSentence1,InputSentence2,RandomFifthSentenceQuiz1,RandomFifthSentenceQuiz2,AnswerRightEnding",
        "story_id,input_sentence_1,input_sentence_2,sentence_quiz1,sentence_quiz2,answer_right_ending",
    ],
)
def test_story_cloze(read, header):
    assert read(f"{header}\nq,A a.,B b.,C.,D.,2\n") == [Story(("A a.", "B b."), "q", None, ("C.", "D."), 2)]


def test_plain_tables(read):
    assert read('{"story": ["A. B.", "C."], "ending": "D."}\n', "f.jsonl") == [Story(("A. B.", "C."), "1", "D.")]
    options = {"story_column": "text", "ending_column": "Last", "id_column": "who"}
    assert read("Who,Text,last\nbo,It fell. It broke.,Oh.\n", **options) == [
        Story(("It fell.", "It broke."), "bo", "Oh.")
    ]
    assert read('story\n"Hi," he said. She left.\n')[0].sentences == ('"Hi," he said.', "She left.")


def test_guan(read, tmp_path):
    (tmp_path / "f.response").write_text("Bo left .\n")
    assert read("Bo sat , alone .\tHe did n't eat .\n", "f.post") == [
        Story(("Bo sat, alone.", "He didn't eat."), "1", "Bo left .")
    ]
    with pytest.raises(StoryEndError, match="number of lines"):
        read("One .\nTwo .\n", "f.post")


@pytest.mark.parametrize(
    ("text", "options", "lengths"),
    [
        ("It fell. It broke.\nWe ate, drank, and left. We slept.\n", {}, [2, 2]),
        ("It fell. It broke.\n\nWe ate. We slept.\n", {}, [2, 2]),
        ("It fell.\nIt broke.\n\nWe ate.\nWe slept.\n", {}, [2, 2]),
        ("It fell. It\nbroke.\n\nWe ate. We\nslept.\n", {}, [2, 2]),
        ("It fell. It broke.\n\nWe ate.\n", {"layout": "single"}, [3]),
    ],
)
def test_text(read, text, options, lengths):
    assert [len(story.sentences) for story in read(text, "f.txt", **options)] == lengths


def test_nli_leaves_out_and_counts_unlabelled_pairs(tmp_path):
    rows = [["premise", "hypothesis", "label"], ["A.", "B.", "2"], ["A.", "C.", "-"], ["A.", "D.", "Neutral"]]
    reading = Reading(toys.write_csv(tmp_path / "f.csv", rows), ReadOptions())
    assert list(reading) == [Pair("A.", "B.", "contradiction"), Pair("A.", "D.", "neutral", "2")]
    assert "left out 1" in reading.summary()


def test_a_treebank_must_hold_trees(tmp_path):
    (tmp_path / "t").write_text(toys.treebank())
    assert next(iter(Reading(tmp_path / "t", ReadOptions()))).heads == (1, 1, 3, 1, 1)
    (tmp_path / "t").write_text(toys.conllu([[("a", "X", 2, "dep"), ("b", "X", 1, "dep")]]))
    with pytest.raises(StoryEndError, match="do not form a tree"):
        list(Reading(tmp_path / "t", ReadOptions()))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("f.csv", "", "is empty"),
        ("f.csv", table([]), "no rows"),
        ("f.csv", bytes(range(256)) * 4, "binary"),
        ("f.csv", "who,text\nbo,It fell.\n", "who, text.*--story-column"),
        ("f.txt", "who,text\nbo,It fell.\n", "who, text.*--story-column"),
        ("f.csv", table([[*ROWS[0][:4], "", *ROWS[0][5:]]]), "row 2: sentence3 is empty.*--skip-bad"),
        ("f.csv", "id,story\n1,It fell, and broke.\n", "row 2: it has 3 cells"),
        ("f.csv", 'id,story\n1,"It fell.\n2,It broke.\n', "row 2: a quotation mark"),
        ("f.csv", "id,story\n1," + "a" * 200_000 + "\n", "50,000"),
        ("f.csv", "story,Story\nA.,B.\n", "two columns"),
        ("f.csv", "sentence1,sentence3\nA.,B.\n", "no sentence2"),
        ("f.csv", "story,ending1,ending2,label\nA.,B.,C.,0\n", "label is 0.*from 1 to 2"),
        ("f.csv", "story,ending1,ending2\nA.,B.,\n", "ending2 is empty"),
        ("f.csv.gz", gzip.compress(table().encode())[:-9], "cannot be read"),
        ("f.jsonl", '{"story": "A."}\n{"story": \n', "line 2: it is not valid JSON"),
        ("f.jsonl", '{"story": {"a": 1}}\n', "holds a dict"),
        ("f.json", '[{"story": "A."},', "not valid JSON"),
        ("f.txt", "It fell. It broke.\nWe ate. We slept.\n\nOh. No.\n", "--layout lines, paragraphs"),
        ("f.txt", b"It fell.\n" * 150_000 + b"caf\xe9\n", "--encoding"),
        ("f.xlsx", SAVED["book.xlsx"][:900], "damaged workbook"),
        ("f.xlsx", workbook([["story"], ["A."]], [["story"], ["B."]]), "part0, part1.*--sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_bad_file_is_refused_with_its_cause(read, name, content, cause):
    with pytest.raises(StoryEndError, match=cause):
        read(content, name)


def test_a_workbook_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr("storyend.limits.UNPACKED_BYTES", len(SAVED["book.xlsx"]) + 1)
    with pytest.raises(StoryEndError, match="unpacked"):
        read(SAVED["book.xlsx"], "f.xlsx")


def test_a_skipped_row_keeps_its_place(read):
    rows = read("id,story\na,One.\nb,\nc,Three.\n", skip_bad=True)
    assert [(row.id, isinstance(row, BadRow)) for row in rows] == [("a", False), ("b", True), ("c", False)]
