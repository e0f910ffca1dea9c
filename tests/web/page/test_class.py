"""Review a class."""

import pytest
from playwright.sync_api import expect

import storyend
from tests import toys
from tests.web.page.steps import (
    MARKUP,
    OTHER_JUDGE,
    SHEETS,
    button,
    copied,
    delimited_rows,
    downloaded,
    go_to,
    press,
    printed,
    review,
    texts,
    workbook_rows,
)

CLASS = {"Ann": "She had to start again.", "Bo": "Smoke filled the kitchen.", "Cy": "She won first prize."}
PASTE = "\n".join(f"{name}\t{ending}" for name, ending in CLASS.items())


@pytest.fixture
def page(page):
    go_to(page, "Review a class")
    press(page, "The fair")
    return page


def names(page, count):
    return texts(page, "#pupils .name", count)


def test_a_pasted_sheet_is_reviewed_pupil_by_pupil_and_taken_away(page):
    endings = {**CLASS, "Di": "", "Ed": 'She said "oh".\nThen she left.', "Flo": "on and " * 1500, "=Gus": MARKUP}
    cells = {**endings, "Ed": '"She said ""oh"".\nThen she left."'}
    review(page, "Name\tEnding\tRemark\n" + "\n".join(f"{name}\t{cell}\tA good try." for name, cell in cells.items()))
    assert names(page, 7) == list(endings)
    expect(page.locator("#pupils-title")).to_be_focused()
    expect(page.locator("#pupils > li").first).to_be_in_viewport()
    expect(page.locator("#pupils > li", has_text="Flo")).to_contain_text("past the limit")
    assert page.locator("main img").count() == 0

    expected = storyend.review(toys.MARA, list(endings.values()), model="logic").endings
    expect(page.locator("#pupils > li").nth(1)).to_contain_text(expected[1].findings[0].message)
    header, *rows = workbook_rows(downloaded(page, "Download for Excel")[1])
    assert header == ["name", "ending", "rank", "fit", "findings", "feedback", "judge", "story"]
    assert [row[:2] for row in rows] == [[name, ending.strip() or None] for name, ending in endings.items()]
    assert [row[3] for row in rows] == pytest.approx([ending.fit for ending in expected], abs=1e-3)
    assert [row[4] or "" for row in rows] == [", ".join(f.kind for f in ending.findings) for ending in expected]
    _, *pasted = delimited_rows(copied(page, "Copy the table"), "\t")
    assert [row[1] for row in pasted] == [ending.strip() for ending in endings.values()]
    assert pasted[-1][0] == "'=Gus"

    page.get_by_label("Order").select_option("best fit first")
    assert names(page, 7) == [row[0] for row in sorted(rows, key=lambda row: row[2] or 99)]
    paper = printed(page)
    assert all(text in paper for text in (toys.MARA, "by logic", endings["Flo"].strip(), *CLASS.values()))
    assert not any(text in paper for text in ("Remove", "Download", "Make a quiz"))


def test_pasting_again_lists_each_pupil_once_and_every_removal_has_an_undo(page):
    review(page, f"{PASTE}\nAnn\tShe cried.")
    review(page, f"{PASTE}\nAnn\tShe cried.")
    assert names(page, 4) == ["Ann", "Bo", "Cy", "Ann"]
    review(page, "Bo\tShe opened a window.\nDi\tShe laughed.")
    assert texts(page, "#pupils .text", 5)[1] == "She opened a window."
    expect(page.locator("#class-undo")).to_contain_text("Replaced the ending of Bo")

    button(page, "Remove: Bo").dblclick()
    assert names(page, 4) == ["Ann", "Cy", "Ann", "Di"]
    press(page, "Clear the class")
    names(page, 0)
    for count in (4, 5, 4):
        press(page, "Undo")
        names(page, count)
    assert texts(page, "#pupils .text", 4)[1] == CLASS["Bo"]


def test_a_review_keeps_its_story_and_its_judge(page, site):
    page.get_by_label("The pupils' endings").fill(PASTE)
    with site.holding("/api/review"):
        with page.expect_request("**/api/review"):
            press(page, "Review the class")
        page.locator("#class-judge").select_option(OTHER_JUDGE)
    expect(page.locator("#pupils-summary")).to_contain_text(f"3 endings reviewed by {OTHER_JUDGE}")
    expected = storyend.review(toys.MARA, list(CLASS.values()), model=OTHER_JUDGE).endings
    assert texts(page, "#pupils .share", 3) == [f"fit {ending.fit:.0%}" for ending in expected]

    press(page, "Why?")
    expect(page.locator(".why")).to_contain_text(f"Judged by {OTHER_JUDGE}")
    page.get_by_label("The class's story").fill("A wizard lost his hat.")
    expect(page.locator(".why")).to_have_count(0)
    expect(page.locator("#class-stale")).to_be_visible()
    expect(page.locator("#pupils-story")).to_have_text(toys.MARA)
    review(page, "Di\tIt flew home.")
    assert names(page, 1) == ["Di"]
    press(page, "The race")
    review(page, "Ed\tShe won.")
    assert names(page, 1) == ["Ed"]
    page.get_by_text("Earlier classes").click()
    press(page, "Open: 3 pupils: Mara")
    assert names(page, 3) == list(CLASS)


def test_two_tabs_lose_nothing_of_each_other(page, context):
    early = context.new_page()
    early.goto(page.url)
    early.locator("#review").wait_for()
    page.bring_to_front()
    review(page, PASTE)
    late = context.new_page()
    late.goto(page.url)
    late.get_by_label("The class's story").fill("Typed in a tab that was opened after.")
    press(early, "The race")
    early.get_by_label("The class's story").fill("Typed in a tab that was opened before.")

    page.bring_to_front()
    page.reload()
    assert names(page, 3) == list(CLASS)
    expect(page.get_by_label("The class's story")).to_have_value(toys.MARA)
    page.get_by_text("Earlier classes").click()
    for typed in ("opened before", "opened after"):
        expect(page.locator("#class-earlier")).to_contain_text(typed)


def test_a_workbook_shows_its_sheets_and_columns_and_a_restart_loses_no_pupil(page, site):
    page.get_by_label("choose a file of endings").set_input_files(SHEETS / "class5b.xlsx")
    expect(page.locator("#class-preview")).to_contain_text("Found 29 endings")
    assert page.get_by_label("Sheet").locator("option").all_inner_texts() == ["Class 5b", "Marks"]
    expect(page.get_by_label("Column of names")).to_have_value("Pupil")
    with page.expect_response("**/api/preview?*"):
        page.get_by_label("Column of names").select_option("ID")

    with site.holding("/api/review"):
        with page.expect_request("**/api/review"):
            press(page, "Review the class")
        with site.cut_off():
            expect(page.locator("#class-status .error")).to_contain_text("does not answer")
    site.stop()
    site.start()
    page.reload()
    expect(page.locator("#pupils-summary")).to_have_text("30 endings, not reviewed yet.")
    press(page, "Review the class")
    expect(page.locator("#pupils-summary")).to_contain_text("29 endings reviewed by logic")
    assert len(set(names(page, 30))) == 30
    assert "Anna Müller" not in names(page, 30)
