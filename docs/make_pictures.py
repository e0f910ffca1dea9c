"""`python -m docs.make_pictures` takes the README's screenshot, and draws its explanation."""

from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import storyend
from tests.web import browser as chromium
from tests.web.conftest import serving

PICTURES = Path(__file__).with_name("pictures")
STORY = (
    "Priya signed up for a ten mile race. She ran every morning before work. "
    "On the day her legs felt strong. She passed the leader on the last hill."
)

if __name__ == "__main__":
    storyend.explain(STORY, output=PICTURES / "explanation.svg")
    with TemporaryDirectory() as scratch, serving(Path(scratch, "log")) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium.find(playwright), args=chromium.FLAGS)
        page = browser.new_page(viewport={"width": 1180, "height": 965})
        page.goto(server.url)
        page.get_by_role("button", name="The race").click()
        page.get_by_role("button", name="Write endings").click()
        page.locator("#endings li").first.wait_for()
        page.get_by_label("Add your own").fill("She wished that she had never learnt to swim.")
        page.get_by_role("button", name="Rank the endings").click()
        page.locator("#endings li").nth(3).wait_for()
        page.screenshot(path=PICTURES / "page.png")
