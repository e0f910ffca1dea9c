import pytest
from playwright.sync_api import expect, sync_playwright

from tests import toys
from tests.web import browser as chromium

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = chromium.find(playwright)
        if path is None:
            pytest.skip("the page's tests need Chromium. Run `make browser`, or set CHROMIUM to its path.")
        yield playwright.chromium.launch(executable_path=path, args=chromium.FLAGS)


@pytest.fixture
def page(browser, server):
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.goto(server.url)
        expect(page.locator("#writer option")).to_have_count(2)
        yield page
        assert faults == []


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def texts(page, count):
    expect(page.locator("#endings .text")).to_have_count(count)
    return page.locator("#endings .text").all_inner_texts()


def test_a_story_gets_endings_more_of_them_and_an_explanation(page):
    press(page, "The fair")
    press(page, "Write endings")
    first = texts(page, 3)
    press(page, "More endings")
    assert set(first) < set(texts(page, 6))
    assert len(set(texts(page, 6))) == 6
    press(page, "Why?")
    expect(page.locator("#explanation .tree")).to_have_count(4)
    expect(page.locator("#explanation")).to_contain_text("not proof")
    press(page, "Remove")
    texts(page, 5)
    press(page, "Undo")
    texts(page, 6)


def test_steering_and_another_writer_by_keyboard_alone(page, tiny_writer):
    page.keyboard.press("Tab")
    page.keyboard.type(toys.MARA)
    for key in [*["Tab"] * 5, "ArrowRight", "ArrowRight", "Tab"]:
        page.keyboard.press(key)
    page.keyboard.type("Mara")
    with page.expect_request("**/api/write") as sent:
        page.keyboard.press("Enter")
    assert sent.value.post_data_json["mood"] == "sad"
    assert all(text.startswith("Mara") for text in texts(page, 3))
    for key in ("Tab", "ArrowDown", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#endings .by").first).to_have_text(f"by {tiny_writer}")


def test_a_class_is_ranked_and_markup_stays_text(page):
    page.get_by_label("Your story").fill(f"{toys.MARA} {MARKUP}")
    page.get_by_label("Add your own").fill(f"Ann\tShe had to start again.\n\n{MARKUP}\t{MARKUP} She won.")
    press(page, "Rank the endings")
    assert set(texts(page, 2)) == {"She had to start again.", f"{MARKUP} She won."}
    shares = [int(text.strip("<%")) for text in page.locator(".share").all_inner_texts()]
    assert shares == sorted(shares, reverse=True)
    press(page, "Why? <img")
    expect(page.locator("#explanation h3.ending")).to_have_text(f"{MARKUP} She won.")
    assert page.locator("main img").count() == 0


def test_nothing_typed_is_lost_to_an_error_an_example_or_a_reload(page):
    press(page, "Write endings")
    expect(page.locator("#status .error")).to_contain_text("Type a story first")
    page.get_by_label("Your story").fill("Bo fell over.")
    page.get_by_label("Add your own").fill("He got up.")
    page.route("**/api/choose", lambda route: route.abort())
    press(page, "Rank the endings")
    expect(page.locator("#status .error")).to_contain_text("does not answer")
    press(page, "The race")
    page.reload()
    press(page, "Back to my story")
    expect(page.get_by_label("Your story")).to_have_value("Bo fell over.")
    expect(page.get_by_label("Add your own")).to_have_value("He got up.")


def test_a_spreadsheet_goes_up_and_comes_back(page, tmp_path):
    content = f"tale,note\n{toys.MARA},=1+1\n".encode()
    page.locator("#file").set_input_files({"name": "<img src=x>.csv", "mimeType": "text/csv", "buffer": content})
    press(page, "Write its endings")
    expect(page.locator("#upload-status .error")).to_contain_text("<img src=x>.csv has no column")
    page.get_by_label("Story column").fill("tale")
    press(page, "Write its endings")
    expect(page.locator("#upload-status")).to_contain_text("1 ending written. Read 1 story, plain table, column tale")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    (row,) = toys.read_csv(download.value.path())
    assert (row["note"], bool(row["generated_ending"]), page.locator("main img").count()) == ("'=1+1", True, 0)


def test_it_fits_a_phone_in_light_and_dark(page):
    page.set_viewport_size({"width": 340, "height": 700})
    press(page, "The guitar")
    press(page, "Write endings")
    press(page, "Why?")
    expect(page.locator("#explanation .tree")).to_have_count(4)
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    grounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        grounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(grounds) == 2
