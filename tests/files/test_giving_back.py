"""A workbook or CSV file comes back as it came, with columns added."""

import csv
import datetime
import logging
import zipfile
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter

import storyend
from storyend import Ending, StoryEndError
from storyend.files.new_workbook import save_table

CASES = Path(__file__).parent / "cases"


def write(file, output, ending="The end.", **options):
    storyend.write_file(file, output=output, model=lambda story: ending, **options)
    return output


def rows_of(file, delimiter, encoding="utf-8-sig"):
    with open(file, encoding=encoding, newline="") as stream:
        return list(csv.reader(stream, delimiter=delimiter))


def changed_parts(first, second):
    with zipfile.ZipFile(first) as before, zipfile.ZipFile(second) as after:
        assert before.namelist() == after.namelist()
        return [name for name in before.namelist() if before.read(name) != after.read(name)]


def test_a_teachers_workbook_keeps_all_it_had(tmp_path):
    output = write(CASES / "class5b.xlsx", tmp_path / "o.xlsx", skip_bad=True)
    assert changed_parts(CASES / "class5b.xlsx", output) == ["xl/worksheets/sheet1.xml"]
    before, after = (openpyxl.load_workbook(file).active for file in (CASES / "class5b.xlsx", output))
    for row in before.iter_rows():
        for cell in row:
            kept = after[cell.coordinate]
            assert (kept.value, kept.number_format, kept.font.b) == (cell.value, cell.number_format, cell.font.b)
    assert (after.column_dimensions["D"].width, after.merged_cells.ranges) == (80, before.merged_cells.ranges)
    assert [cell.value for cell in after[2][8:]] == ["generated_ending", "score", "warnings", "error"]
    assert [row for row in range(3, 33) if after[f"I{row}"].value != "The end."] == [14]
    assert "Story is empty" in after["L14"].value
    stored = openpyxl.load_workbook(output, data_only=True, read_only=True).active
    assert (stored["G3"].value, stored.max_column) == (104, 12)


def test_columns_are_added_in_sight_beside_a_table_anywhere_on_a_sheet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "Nothing here")
        sheet = book.add_worksheet("Stories")
        sheet.write_row("C4", ["id", "story"], book.add_format({"bold": True}))
        sheet.write_row("C5", [1, "It fell."])
        sheet.write_row("C7", [2, "It broke."])
        sheet.write_blank("E5", None, book.add_format({"italic": True}))
        sheet.write_blank("K5", None, book.add_format({"italic": True}))
        sheet.set_column("E:XFD", None, None, {"hidden": True})
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Stories!$C$5:$C$7"})
        sheet.insert_chart("A10", chart)
    output = write(tmp_path / "in.xlsx", tmp_path / "o.xlsx", "=1+1 <b>&")
    assert changed_parts(tmp_path / "in.xlsx", output) == ["xl/worksheets/sheet2.xml"]
    sheet = openpyxl.load_workbook(output)["Stories"]
    assert [sheet[f"E{row}"].value for row in range(4, 8)] == ["generated_ending", "=1+1 <b>&", None, "=1+1 <b>&"]
    assert (sheet["E5"].data_type, sheet["E4"].font.b, sheet["E5"].font.i) == ("s", True, True)
    assert [sheet.column_dimensions[column].hidden for column in "EFGH"] == [False, False, False, True]
    assert next(storyend.read_stories(output)).cells["generated_ending"] == "=1+1 <b>&"


def test_a_european_csv_keeps_its_separator_cells_and_decimal_comma(tmp_path):
    output = tmp_path / "o.csv"
    storyend.write_file(CASES / "euro.csv", output=output, story_column="Text", model=lambda story: Ending("Oh.", -1.5))
    assert output.read_bytes().startswith(b"\xef\xbb\xbfNr;")
    for before, after in zip(rows_of(CASES / "euro.csv", ";", "cp1252")[1:], rows_of(output, ";")[1:], strict=True):
        assert after[:6] == [*before[:4], f"'{before[4]}", before[5]]
        assert after[7:9] == ["Oh.", "-1,5"]


def test_a_csv_keeps_the_rows_round_its_table(tmp_path):
    (tmp_path / "in.csv").write_text("sep=;\nClass 5b;;\n\nid;mark;story\n 07;1.5;It fell.\n;;\n8;-2.5%;It broke.\n\n")
    assert write(tmp_path / "in.csv", tmp_path / "o.csv").read_text("utf-8-sig") == (
        "sep=;\nClass 5b;;\n\nid;mark;story;generated_ending;score;warnings\n"
        " 07;1.5;It fell.;The end.;0.0;\n;;\n8;-2.5%;It broke.;The end.;0.0;\n\n"
    )


@pytest.mark.parametrize(
    ("name", "content", "output", "delimiter"),
    [("a.tsv", "id\tstory\n1\tIt fell.\n", "o.csv", ","), ("a.csv", "id;story\n1;It fell.\n", "o.tsv", "\t")],
)
def test_the_outputs_extension_converts(tmp_path, name, content, output, delimiter):
    (tmp_path / name).write_text(content)
    assert rows_of(write(tmp_path / name, tmp_path / output), delimiter)[1][:3] == ["1", "It fell.", "The end."]


def test_a_ragged_row_comes_back_whole_with_its_error(tmp_path):
    header, _, ragged = rows_of(write(CASES / "ragged.csv", tmp_path / "o.csv", skip_bad=True), ";")
    assert ragged[:2] == ["Ben", "Ben ran home; it was late. He was tired."]
    assert "3 cells under 2 columns" in ragged[header.index("error")]


def test_skipped_rows_are_not_counted_as_written(tmp_path, caplog):
    caplog.set_level(logging.INFO, "storyend")
    write(CASES / "gaps.xlsx", tmp_path / "o.xlsx", skip_bad=True)
    assert caplog.messages[-1] == "10 endings written, 20 rows skipped"


def test_a_cell_too_long_for_a_workbook_is_refused_before_any_work(tmp_path):
    (tmp_path / "in.csv").write_text("story\n" + "It fell.\n" * 70 + "It fell. " * 4000)
    written = []
    with pytest.raises(StoryEndError, match=r"row 72 .* 32,767"):
        storyend.write_file(tmp_path / "in.csv", output=tmp_path / "o.xlsx", model=written.append)
    assert written == []


def test_an_old_workbook_comes_back_as_its_values_with_a_warning(tmp_path, caplog):
    sheet = openpyxl.load_workbook(write(CASES / "old-excel.xls", tmp_path / "o.xlsx")).active
    assert [cell.value for cell in sheet["C"]] == ["generated_ending", "The end.", "The end."]
    assert "save the input as .xlsx" in caplog.text


def test_a_new_workbook_shows_a_time_as_a_time(tmp_path):
    save_table(["time"], [[datetime.time(9, 15)]], str(tmp_path / "o.xlsx"))
    assert openpyxl.load_workbook(tmp_path / "o.xlsx").active["A2"].number_format == "hh:mm:ss"


def test_half_an_emoji_does_not_stop_a_new_workbook(tmp_path):
    file = tmp_path / "in.jsonl"
    file.write_text(r'{"story": "Ann fell. She got up.", "note\ud83d": "cut\ud83d"}')
    header, row = openpyxl.load_workbook(write(file, tmp_path / "out.xlsx")).active.values
    assert dict(zip(header, row, strict=True))["note"] == "cut"
