"""What a user does on the page, and what the tests read from it."""

import csv
import io

import openpyxl
from playwright.sync_api import expect

from tests import toys

ENDING = "She scraped off the crust, and sold it as volcano bread."
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
OTHER_JUDGE = str(toys.ROOT / "tests" / "released" / "checkpoint-1" / "logic")
SHEETS = toys.ROOT / "tests" / "files" / "cases"


def button(page, name):
    return page.get_by_role("button", name=name).first


def press(page, name):
    button(page, name).click()


def go_to(page, place):
    page.get_by_role("link", name=place).click()
    expect(page.get_by_role("link", name=place)).to_have_attribute("aria-current", "page")


def texts(page, selector, count):
    expect(page.locator(selector)).to_have_count(count)
    return page.locator(selector).all_inner_texts()


def write_and_rank(page, name, count):
    """The listed endings, once all of them are ranked."""
    with page.expect_response("**/api/choose"):  # until then, an earlier list of the same length may be shown
        press(page, name)
    texts(page, "#endings .share", count)
    return texts(page, "#endings .text", count)


def review(page, paste):
    page.get_by_label("The pupils' endings").fill(paste)
    with page.expect_response("**/api/review"):
        press(page, "Review the class")
    expect(page.locator("#review")).to_have_attribute("aria-disabled", "false")


def downloaded(page, name):
    """The file's name and its bytes."""
    with page.expect_download() as download:
        press(page, name)
    return download.value.suggested_filename, download.value.path().read_bytes()


def copied(page, name):
    press(page, name)
    expect(button(page, name).locator("..")).to_contain_text("Copied.")
    return page.evaluate("navigator.clipboard.readText()")


def workbook_rows(content):
    sheet = openpyxl.load_workbook(io.BytesIO(content)).active
    return [list(row) for row in sheet.iter_rows(values_only=True)]


def delimited_rows(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def printed(page):
    """The text that would be on paper. No part of it may be cut off by its box."""
    page.emulate_media(media="print")
    text = page.locator("body").inner_text()
    is_cut = "box => getComputedStyle(box).overflowY !== 'visible' && box.scrollHeight > box.clientHeight"
    assert not page.evaluate(f"[...document.querySelectorAll('main *')].some({is_cut})")
    page.emulate_media(media="screen")
    return text
