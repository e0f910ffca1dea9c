"""Files as teachers and public projects have them are read rightly, or refused with their true cause."""

import json
import logging
from pathlib import Path

import docx
import openpyxl
import pytest

import storyend
from storyend import BadRow, StoryEndError, read_stories
from tests import toys

CASES = Path(__file__).parent / "cases"
MARA = "Mara baked bread for the fair. She forgot to set the timer. Smoke filled the kitchen. The loaf came out black."
MARA_IN_PARAGRAPHS = MARA.replace(". She", ".\n\nShe")
TOBIAH = (
    "Tobiah heard a tiny cry under the porch. He crawled in with a flashlight. "
    "A wet kitten was shivering in the corner."
)
INES = "Ines planted beans behind the shed. A rabbit found them in May. She built a low fence. The rabbit dug under it."
INES_WHOLE = f"{INES} Ines moved the beans to the roof."
INES_SPACED = INES_WHOLE.lower().replace(".", " .")


def texts(file, **options):
    return [str(story) for story in read_stories(file, **options)]


def the_end(story):
    return "The end."


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("name", "lengths", "first"),
    [
        ("story-label-above-header.xlsx", [4, 3], MARA),
        ("forms-last-question.csv", [4], MARA),
        ("wrapped-line-is-story.txt", [3, 3], "Ann came home very late one night."),
        ("hard-wrapped-one-story.txt", [5], f"{MARA} She had no flour left and the shop was closed."),
        ("markdown-headings.md", [4, 3], MARA),
        ("endoftext.txt", [5] * 4, INES_WHOLE),
        ("dashes.txt", [5] * 4, INES_SPACED),
        ("markers.txt", [5] * 4, INES_SPACED),
        ("trailing-score.txt", [5] * 4, INES_SPACED),
        ("title-tab.txt", [4] * 4, INES),
        ("mac-roman.csv", [2], 'Zoë didn\'t like the café. She said "no" — and left.'),
        ("list-under-key.json", [4, 3], MARA),
        ("one-item-list.json", [5] * 4, INES_WHOLE),
        ("old-excel.xls", [4, 3], MARA),
        ("split-dialogue.txt", [2, 2], "Ines knocked twice."),
        ("split-midsentence.txt", [2, 2], "Ines opened the box. It was . . . a rabbit."),
        ("split-missed.txt", [3], "Ines planted beans. A rabbit found them. She built a fence."),
    ],
)
def test_a_case_gives_its_stories(name, lengths, first):
    stories = list(read_stories(CASES / name))
    assert [len(story.sentences) for story in stories] == lengths
    assert str(stories[0]).startswith(first)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("titles.txt", f"The Fair\n\n{MARA}\n\nThe wet kitten\n\n{TOBIAH}\n\nThe End\n"),
        ("authors.txt", f"The Fair\nby Ann\n{MARA}\n\nUnder the Porch\nby Bo\n{TOBIAH}\n"),
        ("underlined.md", f"The Fair\n========\n{MARA}\n\nUnder the Porch\n---------------\n{TOBIAH}\n"),
        ("one-title.txt", f"Class 5b\n{MARA}\n{TOBIAH}\n"),
        ("paragraphs.md", f"# Story\n\n{MARA_IN_PARAGRAPHS}\n\n# Story\n\n{TOBIAH}\n"),
        ("bold.md", f"**The Fair**\n\n{MARA}\n\n**Who Cried?**\n\n{TOBIAH}\n"),
        ("nested.json", json.dumps({"version": 1, "data": {"stories": [MARA, TOBIAH]}})),
        ("stars.txt", f"{MARA}\n\n* * *\n\n{TOBIAH}\n"),
        ("inline.txt", f"<|startoftext|>{MARA}<|endoftext|>{TOBIAH}<|endoftext|>"),
        ("front-matter.md", f"---\nauthor: Ann\ntags:\n  - bread\n---\n# The Fair\n{MARA}\n# Cat\n{TOBIAH}\n"),
        ("quoted.md", f"# The Fair\n> {MARA}\n# Cat\n> {TOBIAH}\n"),
        ("story-numbers.txt", f"Story 1: {MARA}\nStory 2: {TOBIAH}\n"),
        ("printed.csv", f'id,story\n1,"{[MARA]}"\n2,"{[TOBIAH]}"\n'),
        ("numbered.txt", f"1. {MARA}\n2. {TOBIAH}\n"),
        ("scores.txt", f"{MARA}\t0.5\n{TOBIAH}\t1\n"),
        ("label.csv", f"Story:,The Fair\nstory,name\n{MARA},Ann\n{TOBIAH},Bo\n"),
        ("title.csv", f"Story,\nWrite an ending for each of them.,\nname,story\nAnn,{MARA}\nBo,{TOBIAH}\n"),
        ("genre.csv", f"kind,story\nstory,{MARA}\nStory,{TOBIAH}\n"),
        ("wrapped.json", json.dumps({"tags": ["a"], "data": [{"story": MARA}, {"story": TOBIAH}]}, indent=1)),
        ("by-id.json", json.dumps({"s1": MARA, "s2": TOBIAH})),
        ("pandas.json", json.dumps({"story": {"0": MARA, "1": TOBIAH}})),
        ("columns.json", json.dumps({"id": [1, 2], "story": [MARA, TOBIAH]})),
    ],
    ids=lambda value: value[:16],
)
def test_other_files_of_the_same_kinds(saved, name, content):
    assert texts(saved(name, content)) == [MARA, TOBIAH]


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("Ann fell. She got up\nBo ran. He won\n", 2),
        ("ann fell . she got up\nbo ran . he won\n", 2),
        ("Tom went home\nHe slept.\n\nAnn ran.\nShe won.\n", 2),
        ("Ann came home very late. She told her mother the whole\nstory, and then\nslept, at last.\n", 1),
        ("the dog ran\nthe cat sat\nthe end came\n", 3),
    ],
)
def test_a_line_without_a_full_stop_is_not_lost_or_joined(saved, content, count):
    stories = texts(saved("f.txt", content))
    assert (len(stories), " ".join(stories).split()) == (count, content.split())


def test_layout_lines_reads_what_was_taken_for_a_title(saved, caplog):
    file = saved("f.txt", f"Bo fell\n{MARA}\n")
    assert texts(file) == [MARA]
    assert "'Bo fell' (line 1)" in caplog.text
    assert texts(file, layout="lines") == ["Bo fell", MARA]


@pytest.mark.parametrize(
    ("name", "content", "cause", "remedy", "count"),
    [
        (
            "f.md",
            f"# 5a\n{MARA}\n{MARA}\n{MARA}\n# 5b\n{TOBIAH}\n",
            "--layout lines or sections",
            {"layout": "lines"},
            4,
        ),
        (
            "f.txt",
            "Ann came home very late and\nslept.\nBo woke up very early and he\nran.\n",
            "single",
            {"layout": "single"},
            1,
        ),
        ("f.csv", f"story,text\nThe Fair,{MARA}\n", "--story-column text", {"story_column": "text"}, 1),
        ("f.json", json.dumps({"train": [MARA], "test": [MARA, TOBIAH]}), "train, test", {"sheet": "test"}, 2),
    ],
    ids=lambda value: str(value)[:16],
)
def test_an_unsafe_guess_is_refused_with_a_remedy_that_works(saved, name, content, cause, remedy, count):
    file = saved(name, content)
    with pytest.raises(StoryEndError, match=cause):
        texts(file)
    assert len(texts(file, **remedy)) == count


def test_a_table_without_a_header_is_read_with_layout_lines(saved, tmp_path):
    with_comma = MARA.replace("fair.", "fair, at last.")
    assert texts(saved("f.csv", f'1,"{with_comma}"\n2,{TOBIAH}\n'), layout="lines") == [with_comma, TOBIAH]
    assert texts(saved("f.csv", f'"{with_comma}"\n{TOBIAH}\n'), layout="lines") == [with_comma, TOBIAH]
    book = openpyxl.Workbook()
    book.active.append(["Ann", MARA])
    book.active.append(["Bo", TOBIAH])
    book.save(tmp_path / "f.xlsx")
    assert texts(tmp_path / "f.xlsx", layout="lines") == [MARA, TOBIAH]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("textedit.rtf", "RTF.*plain text"),
        ("space-in-Z1048576.xlsx", "Z1048576.*Clear that cell"),
        ("sep.csv", "are: Nr, Name, Text. Pass --story-column Text"),
        ("sepline.csv", "are: Name, Text. Pass --story-column Text"),
        ("infosheet.xlsx", "sheet Stories.*are: Pupil, Text. Pass --story-column Text"),
    ],
)
def test_a_case_is_refused_with_its_true_cause(name, cause):
    with pytest.raises(StoryEndError, match=cause):
        texts(CASES / name)


@pytest.mark.parametrize(
    ("name", "named"), [("markers.txt", "</s>"), ("trailing-score.txt", "1 0 1"), ("title-tab.txt", "Garden Thief")]
)
def test_check_names_what_was_set_apart(name, named):
    assert named in " ".join(storyend.check(CASES / name).files[0].oddities)


@pytest.mark.parametrize(
    ("text", "named"), [(f"{MARA} 1 0 1", "1 0 1"), (f"A Fair <EOT> {MARA}", "<EOT>"), (rf"{MARA}\nShe wept.", r"\n")]
)
def test_what_may_not_be_story_is_warned_of(saved, caplog, text, named):
    assert texts(saved("f.txt", text)) == [text]
    assert named in caplog.text


@pytest.mark.parametrize("printed", [repr, json.dumps, lambda texts: repr(texts).replace(",", "\n")])
def test_a_list_that_was_saved_in_a_cell_is_a_list(tmp_path, printed):
    sentences, endings = ["Zoë didn't bake.", 'She said "no".'], ["She left.", "She flew."]
    rows = [["story", "endings", "label"], [printed(sentences), printed(endings), 0]]
    (story,) = read_stories(toys.write_csv(tmp_path / "f.csv", rows))
    assert (list(story.sentences), list(story.candidates), story.label) == (sentences, endings, 1)


def test_what_was_read_is_said(caplog):
    caplog.set_level(logging.INFO, "storyend")
    list(read_stories(CASES / "class5b.xlsx", skip_bad=True))
    assert caplog.messages[-1] == (
        "read 29 stories, plain table, sheet Class 5b, column Story; "
        "skipped 1 bad row, 1 row above the header, the sheet Marks"
    )
    (story,) = read_stories(CASES / "cp1251.csv")
    assert story.cells["author"] == "Иван Петров"
    assert "encoding Windows-1251" in caplog.messages[-1]


def test_an_open_quote_spoils_only_its_own_row(saved):
    rows = list(read_stories(CASES / "one-open-quote.csv", skip_bad=True))
    assert [row.id for row in rows] == [str(number) for number in range(1, 11)]
    assert [row.id for row in rows if isinstance(row, BadRow)] == ["2"]
    two_quotes = saved("f.csv", 'id,story\n1,"Run said Tom.\n2,It fell.\n3,"Go said Ann.\n')
    assert [isinstance(row, BadRow) for row in read_stories(two_quotes, skip_bad=True)] == [True, False, True]


def test_a_story_that_opens_with_speech_keeps_its_quotes(saved):
    assert texts(saved("f.csv", 'id,story,by\n1,"Run, Bo!" said Tom.,"Lee, Ann"\n')) == ['"Run, Bo!" said Tom.']


def test_story_columns_are_joined_in_order(cli):
    file = CASES / "two-story-columns.jsonl"
    assert texts(file, story_column=["initial", "premise"])[1] == "He paddled to the island. Bram borrowed a canoe."
    outcome = cli("check", file, "--story-column", "premise", "--story-column", "initial")
    assert "Ines planted beans behind the shed. A rabbit found them in May." in outcome.out


def test_a_word_document(tmp_path):
    document = docx.Document()
    document.add_heading("The fair?")
    for sentence in MARA.replace(". ", ".|", 1).split("|"):
        document.add_paragraph(sentence)
    document.add_heading("A kitten")
    document.add_paragraph(TOBIAH)
    document.save(tmp_path / "headings.docx")
    assert texts(tmp_path / "headings.docx") == [MARA, TOBIAH]

    document = docx.Document()
    document.add_paragraph(MARA)
    document.add_paragraph(TOBIAH)
    document.save(tmp_path / "plain.docx")
    assert texts(tmp_path / "plain.docx") == [MARA, TOBIAH]

    table = document.add_table(2, 2)
    for index, text in enumerate(["Pupil", "Story", "Ann", INES]):
        table.cell(*divmod(index, 2)).text = text
    document.save(tmp_path / "table.docx")
    assert texts(tmp_path / "table.docx") == [INES]


def test_the_limit_of_tokens_is_for_a_sentence_of_an_ending(saved):
    (story,) = read_stories(CASES / "long-ending.csv")
    assert len(story.ending.split()) > 400
    with pytest.raises(StoryEndError, match="a sentence of ending is past the limit of 400 tokens"):
        texts(saved("f.csv", f"story,ending\nIt fell.,{'word ' * 401}\n"))


def test_endings_may_be_numbered_from_0(saved):
    first, *_ = read_stories(CASES / "ending0.csv")
    assert (len(first.candidates), first.candidates[0]) == (3, "Ines moved the beans to the roof.")
    (story,) = read_stories(saved("f.csv", "story,ending0,ending1,label\nIt fell.,A.,B.,1\n"))
    assert story.label == 2


def test_labels_may_count_from_0(saved, caplog):
    assert [story.label for story in read_stories(CASES / "label0.jsonl", story_column="ctx")] == [1, 2, 1, 2]
    assert "count from 0" in caplog.text
    one_slip = saved("f.csv", "story,ending1,ending2,label\n" + "".join(f"It fell.,A.,B.,{k}\n" for k in (2, 0, 1, 2)))
    rows = read_stories(one_slip, skip_bad=True)
    assert [None if isinstance(row, BadRow) else row.label for row in rows] == [2, None, 1, 2]


def test_choose_needs_no_labels(saved, tmp_path):
    file = saved("f.csv", "story,ending1,ending2,label\nIt fell.,No.,It broke.,-1\n")
    storyend.choose_file(file, model=lambda story, ending: len(ending), output=tmp_path / "o.txt")
    assert (tmp_path / "o.txt").read_text() == "2\n"


def test_write_needs_no_endings(tmp_path):
    storyend.write_file(CASES / "label.xlsx", model=the_end, output=tmp_path / "o.txt")
    assert (tmp_path / "o.txt").read_text() == "The end.\n" * 3


@pytest.mark.parametrize("names", [("a.source", "a.target"), ("a.src", "a.tgt"), ("src-test.txt", "tgt-test.txt")])
def test_references_are_in_the_file_beside_the_stories(saved, names):
    references = (CASES / "source-target.target").read_text()
    file = saved(names[0], (CASES / "source-target.source").read_text())
    saved(names[1], references)
    assert [story.ending for story in read_stories(file)] == references.splitlines()
    report = storyend.evaluate(file, outputs={"same": references.splitlines()})
    assert report.systems[0].metrics["bleu2"].value == pytest.approx(100)


def test_a_missing_file_of_references_is_not_made_up_for(saved):
    with pytest.raises(StoryEndError, match=r"NAME\.target"):
        storyend.evaluate(saved("f.source", f"{MARA}\n"), outputs={"mine": ["The end."]})
