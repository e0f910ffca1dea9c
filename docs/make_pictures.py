"""`python -m docs.make_pictures` takes screenshots of the page's places, and draws the README's explanation."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect, sync_playwright

import storyend
from tests.web import browser as chromium
from tests.web.conftest import serving
from tests.web.page.steps import go_to, press, review, texts, write_and_rank

PICTURES = Path(__file__).with_name("pictures")
STORY = (
    "Priya signed up for a ten mile race. She ran every morning before work. "
    "On the day her legs felt strong. She passed the leader on the last hill."
)
CLASS = """Name\tEnding
Amara\tPriya crossed the line first, and cheered.
Ben\tShe passed the leader on the last hill.
Chen\t
Dalia\tShe was proud of her medal."""


def take(page, name):
    page.mouse.move(0, 0)
    page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
    page.screenshot(path=PICTURES / f"{name}.png")


def take_screenshots(page):
    press(page, "The race")
    write_and_rank(page, "Write endings", 3)
    page.get_by_label("Add your own").fill("She wished that she had never learnt to swim.")
    write_and_rank(page, "Rank the endings", 4)
    take(page, "page")

    go_to(page, "Review a class")
    press(page, "The race")
    review(page, CLASS)
    texts(page, "#pupils .share", 3)
    take(page, "class")

    go_to(page, "Make a quiz")
    press(page, "Four examples")
    page.get_by_label("Wrong endings by").select_option("rules")
    press(page, "Make the quiz")
    page.locator("#questions-summary").wait_for(timeout=120_000)
    take(page, "quiz")


if __name__ == "__main__":
    storyend.explain(STORY, output=PICTURES / "explanation.svg")
    expect.set_options(timeout=120_000)
    with TemporaryDirectory() as scratch, serving(Path(scratch, "log")) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium.find(playwright), args=chromium.FLAGS)
        page = browser.new_page(viewport={"width": 1180, "height": 1060}, reduced_motion="reduce")
        page.set_default_timeout(600_000)  # the better judge may have to be downloaded
        page.goto(server.url)
        take_screenshots(page)
