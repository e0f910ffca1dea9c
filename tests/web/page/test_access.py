"""By keyboard alone, on a phone and in the dark."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests import toys
from tests.web.page.steps import SHEETS, button, texts

PHONE = {"width": 320, "height": 640}
# Marks what has had the focus, and lists each control that has not, or that showed no sign of it.
WATCH_FOCUS = """() => {
  window.reached = new Set();
  addEventListener("focusin", ({ target }) => {
    const ringed = [target, target.parentElement, target.nextElementSibling].filter(Boolean);
    if (ringed.some((box) => getComputedStyle(box).outlineStyle !== "none")) reached.add(target);
  });
}"""
CONTROLS = """() => [...document.querySelectorAll("a, button, input, select, textarea, summary, [tabindex='0']")]
  .filter((control) => control.checkVisibility() && (control.type !== "radio" || control.checked))"""


def tab_to(page, control):
    for _ in range(100):
        if control.evaluate("control => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the keyboard does not reach {control}")


def enter(page, control):
    tab_to(page, control)
    page.keyboard.press("Enter")


def enter_place(page, name):
    """The place changes a moment after the key, and until then a button's name may find the old place's."""
    link = page.get_by_role("link", name=name)
    enter(page, link)
    expect(link).to_have_attribute("aria-current", "page")


def choose_file(page, label, file):
    with page.expect_file_chooser() as chooser:
        tab_to(page, page.get_by_label(label))
        page.keyboard.press("Space")
    chooser.value.set_files(file)


def assert_accessible(page):
    page.evaluate(WATCH_FOCUS)
    for _ in range(page.evaluate(f"({CONTROLS})().length") + 2):
        page.keyboard.press("Tab")
    assert page.evaluate(f"({CONTROLS})().filter(control => !reached.has(control)).map(c => c.outerHTML)") == []
    page.set_viewport_size(PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for scheme, rules in (("dark", {}), ("light", {"runOnly": ["color-contrast"]})):
        page.emulate_media(color_scheme=scheme)
        results = Axe().run(page, options={"resultTypes": ["violations"], **rules})
        assert results.violations_count == 0, results.generate_report()


def test_a_story_is_ended(page):
    page.set_viewport_size(PHONE)
    tab_to(page, page.get_by_label("Your story"))
    page.keyboard.insert_text(toys.MARA)
    tab_to(page, page.get_by_label("Any", exact=True))
    for key in ("ArrowRight", "ArrowRight", "Tab", "M", "a", "r", "a"):
        page.keyboard.press(key)
    with page.expect_request("**/api/write") as sent:
        page.keyboard.press("Enter")
    assert (sent.value.post_data_json["mood"], sent.value.post_data_json["start"]) == ("sad", "Mara")
    texts(page, "#endings .share", 3)
    expect(page.locator("#finished-text mark")).to_be_in_viewport()
    enter(page, button(page, "Remove"))
    expect(page.locator("#endings > li").first).to_be_focused()
    enter(page, button(page, "Why?"))
    enter(page, page.get_by_text("How the models read it"))
    choose_file(page, "Choose a file of stories", SHEETS / "ragged.csv")
    expect(page.locator("#upload-preview")).to_contain_text("Found 1 story")
    enter(page, button(page, "Write its endings"))
    page.locator("#upload-result").wait_for()
    assert_accessible(page)


def test_a_class_is_reviewed(page):
    enter_place(page, "Review a class")
    enter(page, button(page, "The fair"))
    tab_to(page, page.get_by_label("The pupils' endings"))
    page.keyboard.insert_text(f"Ann\tShe won.\nBo\t\n{'Long' * 30}\tSmoke filled the kitchen.")
    page.keyboard.press("Control+Enter")
    texts(page, "#pupils .share", 2)
    choose_file(page, "choose a file of endings", SHEETS / "class5b.xlsx")
    expect(page.locator("#class-preview")).to_contain_text("Found 29 endings")
    assert_accessible(page)


def test_a_quiz_is_made(page):
    enter_place(page, "Make a quiz")
    enter(page, button(page, "Four examples"))
    tab_to(page, page.get_by_label("Wrong endings by"))
    page.keyboard.press("ArrowDown")
    enter(page, button(page, "Make the quiz"))
    expect(page.locator("#questions-title")).to_be_focused()
    assert_accessible(page)
