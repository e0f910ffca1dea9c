"""Many stories at once, and Make a quiz."""

import threading

from playwright.sync_api import expect

import storyend
from tests import toys
from tests.quizzes.stories import STORIES, rewriter_and_judge
from tests.stand_in import Reply, prompt_of
from tests.web.page.steps import (
    ENDING,
    SHEETS,
    button,
    delimited_rows,
    downloaded,
    go_to,
    press,
    printed,
    texts,
    workbook_rows,
)


def choose(page, file):
    page.get_by_label("Choose a file of stories").set_input_files(file)


def made_up(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_each_upload_is_previewed_afresh_and_ends_with_a_true_summary(page, site):
    choose(page, SHEETS / "infosheet.xlsx")
    expect(page.get_by_label("Column of stories")).to_have_value("Text")
    page.get_by_label("Sheet").select_option("Sheet")
    expect(page.locator("#upload-preview .error")).to_contain_text("Choose the sheet and the column")
    page.get_by_label("Sheet").select_option("Stories")
    button(page, "Write its endings").dblclick()
    expect(page.locator("#upload-summary")).to_contain_text("infosheet.xlsx: 3 endings written")
    assert site.requests["POST", "/api/uploads"] == 1

    choose(page, SHEETS / "gaps.xlsx")
    expect(page.locator("#upload-preview")).to_contain_text("Found 10 stories")
    expect(page.locator("#upload-result")).to_be_hidden()
    press(page, "Write its endings")
    expect(page.locator("#upload-summary")).to_contain_text("10 endings written, 20 rows skipped")
    expect(page.locator("#upload-summary")).to_contain_text("Written by mgcn-dp")
    name, content = downloaded(page, "Download")
    header, *rows = workbook_rows(content)
    assert (name, [row[:2] for row in [header, *rows]]) == (
        "gaps-endings.xlsx",
        workbook_rows((SHEETS / "gaps.xlsx").read_bytes()),
    )
    assert rows[0][header.index("generated_ending")] == storyend.write(rows[0][1]).text
    empty = [f"row {number}" for number, row in enumerate(rows, start=2) if not row[1]]
    assert texts(page, "#upload-summary li", 1) == [f"{', '.join(empty)}: Story is empty. Fill it in."]

    site.stop()
    site.start()
    press(page, "Download")
    expect(page.locator("#upload-tools .error")).to_contain_text("no longer has this file")


def test_an_upload_outlasts_a_dropped_connection_and_a_reload_but_not_a_stop(page, site, upstream):
    resume = threading.Event()
    upstream.script = lambda body: "" if "Bo fell" in prompt_of(body) else Reply(ENDING, pause=resume)
    file = made_up("<img src=x>.csv", f"tale;note\n{toys.MARA};=1+1\nBo fell over.;\n".encode())
    page.locator("#writer").select_option("openai:big")
    page.get_by_label("Instruction").fill("a twist")
    choose(page, file)
    with page.expect_response("**/api/uploads/*"):
        press(page, "Write its endings")
    with site.cut_off():
        expect(page.locator("#upload-status")).to_contain_text("Still trying")
    page.reload()
    resume.set()
    expect(page.locator("#upload-summary")).to_contain_text("<img src=x>.csv: 1 ending written, 1 row skipped")
    expect(page.locator("#upload-summary li")).to_contain_text("row 3: openai:big gave an empty reply")
    header, first, _ = delimited_rows(downloaded(page, "Download")[1].decode("utf-8-sig"), ";")
    assert (first[:2], first[header.index("generated_ending")]) == ([toys.MARA, "'=1+1"], ENDING)
    assert ("a twist" in upstream.prompts()[0], page.locator("main img").count()) == (True, 0)

    resume.clear()
    jobs = set(site.uploads.jobs)
    choose(page, file)
    with page.expect_response("**/api/uploads/*"):
        press(page, "Write its endings")
    with page.expect_response(lambda answer: answer.request.method == "DELETE"):
        press(page, "Stop")
    resume.set()
    assert set(site.uploads.jobs) == jobs


def test_a_bad_files_error_is_on_a_phones_screen(page, tmp_path):
    page.set_viewport_size({"width": 340, "height": 600})
    choose(page, made_up("broken.xlsx", b"PK\x03\x04 broken"))
    expect(page.locator("#upload-preview .error")).to_be_in_viewport()
    press(page, "Write its endings")
    expect(page.locator("#upload-status .error")).to_contain_text("broken.xlsx is a damaged workbook")
    expect(page.locator("#upload-status .error")).to_be_in_viewport(ratio=1)

    file = toys.write_csv(tmp_path / "mended.csv", [["story"], [toys.MARA]])
    choose(page, file)
    expect(page.locator("#upload-preview")).to_contain_text("Found 1 story")
    file.unlink()
    press(page, "Write its endings")
    expect(page.locator("#upload-status .error")).to_contain_text("mended.csv has been changed or moved")


def test_a_quiz_by_rules_is_printed_without_its_answers_and_downloads_as_shown(page, upstream):
    upstream.script = rewriter_and_judge
    go_to(page, "Make a quiz")
    lines = [f"{story['story']} {story['ending']}" for story in STORIES]
    page.get_by_label("Finished stories", exact=True).fill("\n".join([*lines, "It has one sentence."]))
    page.get_by_label("Checked by").select_option("openai:big")
    page.get_by_label("Title").fill("Week <3>")
    page.get_by_label("Wrong endings by").select_option("rules")
    press(page, "Make the quiz")
    expect(page.locator("#questions-summary")).to_contain_text("3 questions, with wrong endings by rules")
    expect(page.locator("#questions-skipped")).to_contain_text("line 4: It has no ending")
    button(page, "Remove").dblclick()
    page.reload()

    shown = texts(page, "#questions .text", 2)
    right = texts(page, "#questions .right > span", 2)
    header, *rows = workbook_rows(downloaded(page, "Download for Excel")[1])
    items = [dict(zip(header, row, strict=True)) for row in rows]
    assert [(item["story"], item[f"ending{item['label']}"]) for item in items] == list(zip(shown, right, strict=True))
    assert f"={right[0]}" in downloaded(page, "Download for Moodle")[1].decode()
    assert "Week &lt;3&gt;" in downloaded(page, "Download the sheet")[1].decode()
    sheet, key = printed(page).split("Key")
    assert (shown[0] in sheet, "right" in sheet, "rules" in sheet) == (True, False, False)
    assert all(f"{'AB'[item['label'] - 1]}. {ending}" in key for item, ending in zip(items, right, strict=True))


def test_a_chat_models_questions_come_one_by_one_and_outlast_a_stop(page, upstream):
    resume = threading.Event()
    keys = [story["ending"] for story in STORIES]

    def script(body):
        if STORIES[1]["story"] in prompt_of(body):
            resume.wait(60)
        return rewriter_and_judge(body)

    upstream.script = script
    go_to(page, "Make a quiz")
    rows = [f"{story['story']}\t{story['ending']}" for story in STORIES[:2]]
    page.get_by_label("Finished stories", exact=True).fill("\n".join(["story\tending", *rows]))
    page.get_by_label("Checked by").select_option("openai:big")
    press(page, "Make the quiz")
    expect(page.locator("#quiz-status")).to_contain_text("1 of 2 stories done")
    press(page, "Stop")
    resume.set()
    expect(page.locator("#questions-summary")).to_contain_text("by openai:big. Not tried yet: 1 story.")
    assert texts(page, "#questions .right > span", 1) == keys[:1]
    assert keys[0] in downloaded(page, "Download for Moodle")[1].decode()
