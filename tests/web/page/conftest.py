import pytest
from playwright.sync_api import expect, sync_playwright

from tests.stand_in import stand_in
from tests.web import browser as chromium
from tests.web.page.steps import ENDING, OTHER_JUDGE
from tests.web.site import Site

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running, which other tests cannot have."""
    with sync_playwright() as playwright:
        path = chromium.find(playwright)
        if path is None:
            pytest.skip("the page's tests need Chromium. Run `make browser`, or set CHROMIUM to its path.")
        with playwright.chromium.launch(executable_path=path, args=chromium.FLAGS) as launched:
            yield launched


@pytest.fixture(scope="module")
def chat_server():
    with stand_in([ENDING]) as server:
        yield server


@pytest.fixture(scope="module")
def site(chat_server):
    pytest.importorskip("openai")
    with Site(["mgcn-dp", "logic", OTHER_JUDGE, "openai:big"], chat_server.url) as running:
        yield running


@pytest.fixture
def upstream(chat_server):
    chat_server.script, chat_server.bodies = [ENDING], []
    return chat_server


@pytest.fixture
def context(browser, site, upstream):
    """Every test also shows that no script fails, and that nothing is asked of another host."""
    site.requests.clear()
    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(reduced_motion="reduce", permissions=permissions) as context:
        faults = []
        context.set_default_timeout(60_000)
        context.on("weberror", lambda error: faults.append(error.error.message))
        context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        context.on("request", lambda sent: sent.url.startswith(f"{site.url}/") or faults.append(sent.url))
        yield context
        assert faults == []


@pytest.fixture
def page(context, site):
    page = context.new_page()
    page.goto(site.url)
    page.locator("#write").wait_for()
    return page
