import json

import numpy as np
import openpyxl
import pytest

import storyend
from storyend.metrics.agreement import ordinal_alpha, spearman
from storyend.text.spelling import as_shown
from tests import toys

GOOD = [row[-1] for row in toys.roc_rows()]
BAD = [f"=nonsense {k} ." for k in range(len(GOOD))]


@pytest.fixture
def folder(roc, tmp_path):
    storyend.rate_sheet(roc, out=tmp_path / "sheets", outputs={"alpha": GOOD, "beta": BAD}, stories=12, raters=3)
    return tmp_path / "sheets"


def rows_of(path):
    return [list(row) for row in openpyxl.load_workbook(path)["Ratings"].iter_rows(values_only=True)]


def fill(folder, change=lambda sheet: None):
    for path in folder.glob("*.xlsx"):
        book = openpyxl.load_workbook(path)
        for row in book["Ratings"].iter_rows(min_row=2):
            row[3].value, row[4].value = (2, 1) if "nonsense" in row[2].value else (3, 3)
        if path.name == "rater-2.xlsx":
            change(book["Ratings"])
        book.save(path)


def test_the_sheets_are_blind_shuffled_and_hold_no_formula(folder):
    one, two = (rows_of(folder / f"rater-{k}.xlsx")[1:] for k in (1, 2))
    assert len(one) == 24
    assert sorted(row[1:3] for row in one) == sorted(row[1:3] for row in two)
    assert [row[2] for row in one] != [row[2] for row in two]
    assert 0 < sum("nonsense" in row[2] for row in one[::2]) < 12
    book = openpyxl.load_workbook(folder / "rater-1.xlsx")
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert not any(cell.data_type == "f" or "alpha" in str(cell.value) for cell in cells)


def test_an_endings_form_does_not_give_its_system_away():
    assert (
        as_shown("ann and i did n't go to the fair .", "Ann won. The fair was fun.")
        == "Ann and I didn't go to the fair."
    )


def test_the_report_reads_sheets_however_they_were_saved(folder, cli):
    fill(folder)
    header, *rows = rows_of(folder / "rater-3.xlsx")
    (folder / "rater-3.xlsx").unlink()
    resorted = [["why", f"{row[4]:.0E}", f"{row[3]},0", row[0]] for row in reversed(rows)]
    toys.write_csv(
        folder / "mine.csv", [["My ratings"], ["note", "Logic", " GRAMMAR", header[0]], *resorted], delimiter=";"
    )
    report = json.loads(cli("rate", "report", folder, "--format", "json").out)
    alpha, beta = (system["metrics"] for system in report["systems"])
    assert [own[name]["value"] for own in (alpha, beta) for name in ("grammar", "logic")] == [3, 3, 2, 1]
    assert (report["raters"], report["agreement"]["logic"], beta["logic"]["p"] < 0.01) == (3, 1, True)
    assert "Gram" in cli("rate", "report", folder).out


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda sheet: sheet.cell(5, 4).__setattr__("value", None), "rater-2.xlsx, row 5: grammar is empty"),
        (lambda sheet: sheet.cell(7, 5, 4), "rater-2.xlsx, row 7: logic is out of range"),
        (lambda sheet: sheet.cell(7, 5, 2.5), "rater-2.xlsx, row 7: logic is out of range"),
        (lambda sheet: sheet.cell(3, 1, "other"), "rater-2.xlsx, row 3: the item 'other' is not in the key"),
        (lambda sheet: sheet.delete_rows(4), "is missing"),
    ],
)
def test_a_bad_cell_is_named_by_sheet_and_row(folder, cli, change, said):
    fill(folder, change)
    assert cli("rate", "report", folder).refuses(said)


def test_filled_sheets_are_never_replaced_nor_counted_twice(folder, cli, roc):
    fill(folder)
    assert cli("rate", "sheet", "--data", roc, "--out", folder).refuses("not empty")
    assert cli("rate", "report", folder / "rater-1.xlsx", folder / "rater-1.xlsx").refuses("rated already")


def test_a_model_and_the_reference_can_be_rated(cli, roc, tiny_writer, tmp_path):
    outcome = cli("rate", "sheet", "--data", roc, "--model", tiny_writer, "--reference", "--out", tmp_path)
    assert len(outcome.out.splitlines()) == 5
    assert json.loads((tmp_path / "key.json").read_text())["systems"] == [tiny_writer, "the reference"]


def test_agreement_and_rank_correlation():
    assert ordinal_alpha(np.array([[1, 2, 3, 1], [3, 2, 1, 3]])) < 0
    assert ordinal_alpha(np.array([[1, 2, 3]])) is None
    score = spearman(list(range(30)), [k**3 for k in range(30)])
    assert (score.value, score.low) == pytest.approx((1, 1))
