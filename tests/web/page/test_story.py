"""End my story."""

import json
import threading

import pytest
from playwright.sync_api import expect

import storyend
from storyend.progress import Abandoned, Step, current_watcher
from storyend.sources.table import SOURCES, load
from tests import toys
from tests.stand_in import Reply
from tests.web.page.steps import (
    ENDING,
    MARKUP,
    OTHER_JUDGE,
    button,
    copied,
    delimited_rows,
    downloaded,
    go_to,
    press,
    printed,
    texts,
    workbook_rows,
    write_and_rank,
)
from tests.web.site import wait_until

OWN = ["She had to start again.", "She won first prize."]


def rank_own(page, endings):
    page.get_by_label("Add your own").fill("\n".join(endings))
    return write_and_rank(page, "Rank the endings", len(endings))


def test_endings_are_added_removed_and_replaced_with_an_undo(page):
    press(page, "The fair")
    first = write_and_rank(page, "Write endings", 3)
    edited = toys.MARA.replace("black", "very black")
    page.get_by_label("Your story").fill(edited)
    expect(page.locator("#story-stale")).to_be_visible()
    expect(page.locator("#finished-text")).to_have_text(f"{toys.MARA} {first[0]}")

    both = write_and_rank(page, "More endings", 6)
    assert (set(first) < set(both), len(set(both))) == (True, 6)
    expect(page.locator("#endings .by", has_text="for an earlier version")).to_have_count(3)
    expect(page.locator("#finished-text")).to_have_text(f"{edited} {both[0]}")

    button(page, "Remove").dblclick()
    assert texts(page, "#endings .text", 5) == both[1:]
    press(page, "Undo")
    write_and_rank(page, "Write endings", 3)
    press(page, "Undo")
    assert texts(page, "#endings .text", 6) == both


def test_each_story_keeps_its_own_endings_and_my_story_comes_back(page):
    story = page.get_by_label("Your story")
    story.fill("Bo fell over.")
    press(page, "The fair")
    story.fill(f"{toys.MARA} She sighed.")
    rank_own(page, OWN)
    press(page, "The race")
    assert set(rank_own(page, ["She won.", "She fell."])) == {"She won.", "She fell."}
    story.fill("A wizard lost his hat.")  # typed over the example
    assert set(rank_own(page, ["It flew.", "It sank."])) == {"It flew.", "It sank."}

    page.get_by_text("Earlier stories").click()
    press(page, "Open: 2 endings: Priya")
    assert set(texts(page, "#endings .text", 2)) == {"She won.", "She fell."}
    page.get_by_text("Earlier stories").click()
    press(page, "Open: 2 endings: Mara")
    expect(story).to_have_value(f"{toys.MARA} She sighed.")


def test_nothing_typed_is_lost_to_an_example_an_error_or_a_reload(page, site):
    press(page, "Write endings")
    expect(page.locator("#story-status .error")).to_contain_text("Type a story first")
    page.get_by_label("Your story").fill("Bo fell over.")
    with site.cut_off():
        page.get_by_label("Add your own").fill("He got up.")
        press(page, "Rank the endings")
        expect(page.locator("#rank-status .error")).to_contain_text("does not answer")
    press(page, "The fair")
    page.get_by_label("Your story").fill(f"{toys.MARA} She sighed.")
    press(page, "The race")
    page.reload()
    press(page, "Back to my story")
    expect(page.get_by_label("Your story")).to_have_value("Bo fell over.")
    expect(page.get_by_label("Add your own")).to_have_value("He got up.")

    page.on("dialog", lambda dialog: dialog.accept())
    with page.expect_event("load"):
        press(page, "Delete what is saved")
    expect(page.get_by_label("Your story")).to_be_empty()
    assert "Bo fell" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_ranking_bears_the_name_of_the_judge_that_made_it(page, site):
    press(page, "The fair")
    page.get_by_label("Add your own").fill("\n".join(OWN))
    with site.holding("/api/choose"):
        with page.expect_request("**/api/choose"):
            press(page, "Rank the endings")
        page.locator("#judge").select_option(OTHER_JUDGE)
    expect(page.locator("#ranked-by")).to_have_text(f"Ranked by {OTHER_JUDGE}.")

    def assert_shows(judge):
        choice = storyend.choose(toys.MARA, OWN, model=judge)
        _, *rows = workbook_rows(downloaded(page, "Download for Excel")[1])
        expected = {e.text: (pytest.approx([e.score, e.probability], abs=1e-3), judge) for e in choice.endings}
        assert {row[1]: (row[3:5], row[5]) for row in rows} == expected
        assert [row[1] for row in rows] == texts(page, "#endings .text", 2)

    with site.holding("/api/choose"):
        page.locator("#judge").select_option("logic")
        assert_shows(OTHER_JUDGE)
    expect(page.locator("#ranked-by")).to_have_text("Ranked by logic.")
    assert_shows("logic")


def test_why_opens_with_the_verdict_and_closes_when_the_story_changes(page):
    story, ending = f"{toys.MARA} {MARKUP}", f"{MARKUP} She won."
    page.get_by_label("Your story").fill(story)
    rank_own(page, [ending, "Smoke filled the kitchen."])
    press(page, "Why?: Smoke")
    expect(page.locator(".verdict")).to_have_text(storyend.explain(story, ["Smoke filled the kitchen."]).verdict)
    assert "nsubj" not in page.locator(".why").inner_text()
    press(page, "Why?: <img")
    page.get_by_text("How the models read it").click()
    expect(page.locator(".why h3.ending")).to_have_text(ending)
    expect(page.locator(".why .tree").first).to_be_visible()
    assert page.locator("main img").count() == 0
    page.get_by_label("Your story").press("x")
    expect(page.locator(".why")).to_have_count(0)


def test_a_long_story_and_its_ranking_are_copied_downloaded_and_printed_whole(page):
    story = "\n\n".join(f"On day {number}, Zoë baked a loaf." for number in range(1, 41))
    page.get_by_label("Your story").fill(story)
    rank_own(page, ["=1+1 was her score.", 'She said, "No more."'])
    press(page, "Use: She said")
    finished = f'{story}\n\nShe said, "No more."'
    assert downloaded(page, "Download the story") == ("story.txt", f"{finished}\n".encode())
    assert copied(page, "Copy the story") == finished

    header, *rows = delimited_rows(copied(page, "Copy the table"), "\t")
    assert header == ["rank", "ending", "by", "score", "probability", "judge", "story"]
    assert {(row[1], row[6]) for row in rows} == {("'=1+1 was her score.", story), ('She said, "No more."', story)}
    assert delimited_rows(downloaded(page, "Download CSV")[1].decode("utf-8-sig")) == [header, *rows]

    page.evaluate("() => { window.print = () => {} }")
    press(page, "Print the story")
    assert printed(page).split() == f"{finished} Ending by you.".split()


def test_a_chat_model_streams_into_the_story_and_stop_stops_it(page, site, upstream):
    press(page, "The fair")
    page.get_by_label("Instruction").fill("a twist")
    write_and_rank(page, "Write endings", 3)
    expect(page.locator("#story-status")).to_contain_text("mgcn-dp does not take an instruction")
    expect(page.locator("#writer-hint")).to_contain_text("choose “openai:big”")

    resume = threading.Event()
    upstream.script = [Reply(ENDING, pause=resume)]
    page.locator("#writer").select_option("openai:big")
    press(page, "Write an ending")
    expect(page.locator("#finished-text mark")).to_contain_text("She scraped off the crust")
    expect(page.locator("#finished-by")).to_have_text("Ending by openai:big, still writing.")
    resume.set()
    expect(page.locator("#finished-by")).to_have_text("Ending by openai:big.")
    expect(page.locator("#finished-text")).to_have_text(f"{toys.MARA} {ENDING}")
    assert "a twist" in upstream.prompts()[0]

    # This reply breaks off after its pause. A server that was still at work would then ask for it again.
    resume = threading.Event()
    upstream.script, upstream.bodies = [Reply("The judges loved the smoky old loaf a b c", None, pause=resume)], []
    batcher = site.pool.find("writer", "openai:big").batcher
    press(page, "More endings")
    expect(page.locator("#finished-text mark")).to_contain_text("The judges loved")
    press(page, "Stop")
    wait_until(lambda: not batcher._unanswered)
    resume.set()
    page.reload()
    expect(page.locator("#finished-by")).to_have_text("Ending by openai:big, unfinished.")
    assert (len(upstream.bodies), ENDING in texts(page, "#endings .text", 2)) == (1, True)


def test_a_dropped_stream_keeps_what_was_written(page, site, upstream):
    resume = threading.Event()
    upstream.script = [Reply(ENDING, pause=resume)]
    press(page, "The fair")
    page.locator("#writer").select_option("openai:big")
    press(page, "Write an ending")
    expect(page.locator("#finished-text mark")).to_contain_text("She scraped")
    with site.cut_off():
        expect(page.locator("#story-status .error")).to_contain_text("does not answer")
    resume.set()
    expect(page.locator("#finished-by")).to_contain_text("unfinished")
    press(page, "Write an ending")
    expect(page.locator("#finished-text mark")).to_have_text(ENDING)


def test_a_first_download_shows_its_progress_and_can_be_stopped(page, site, monkeypatch):
    arrived, abandoned = threading.Event(), threading.Event()

    def from_slow_download(name, options):
        try:
            while not arrived.wait(0.02):
                current_watcher()(Step("download", "base", 1_550_000_000, 6_200_000_000))
        except Abandoned:
            abandoned.set()
            raise
        return load("mgcn-dp", options)

    monkeypatch.setitem(SOURCES, "slow", from_slow_download)
    monkeypatch.setattr(site.pool, "served", list(site.pool.served))
    site.pool._add("slow:writer", "writer", None)
    page.reload()
    press(page, "The fair")
    page.locator("#writer").select_option("slow:writer")
    press(page, "Write endings")
    expect(page.locator("#story-status")).to_contain_text("1,550 MB of 6,200 MB")
    assert page.locator("#story-status progress").evaluate("bar => bar.position") == 0.25
    press(page, "Stop")
    assert abandoned.wait(60)
    arrived.set()
    write_and_rank(page, "Write endings", 3)


def test_the_page_says_how_to_get_better_models(page, site, monkeypatch):
    expect(page.locator("#judge-hint")).to_contain_text("--model cross-encoder")
    monkeypatch.setattr("storyend.web.routes.has_extra", lambda: False)
    monkeypatch.setattr(site.pool, "served", site.pool.served[:2])
    page.reload()
    for hint in ("writer", "judge", "class-judge", "quiz-writer"):
        expect(page.locator(f"#{hint}-hint")).to_contain_text('pip install "storyend[pretrained]"')


def test_what_the_released_page_saved_opens_whole(page):
    saved = json.loads((toys.ROOT / "tests" / "released" / "page-1" / "storage.json").read_text())
    old = {key.removeprefix("storyend."): json.loads(value) for key, value in saved.items()}
    endings = old["endings"]["endings"]
    page.evaluate("saved => Object.assign(localStorage, saved)", saved)
    for _ in range(2):  # once from the old keys, and once from the new ones
        page.reload()
        assert texts(page, "#endings .text", len(endings)) == [ending["text"] for ending in endings]
    assert texts(page, "#endings .by", len(endings)) == [f"by {ending['by']}" for ending in endings]
    assert texts(page, "#endings .share", len(endings)) == [f"{ending['probability']:.0%}" for ending in endings]
    for label, key in [("Your story", "story"), ("First words", "start"), ("Add your own", "own")]:
        expect(page.get_by_label(label)).to_have_value(old[key])
    expect(page.get_by_label("Sad")).to_be_checked()
    with page.expect_request("**/api/write") as sent:
        press(page, "More endings")
    assert sent.value.post_data_json["avoid"] == old["endings"]["seen"]
    press(page, "Back to my story")
    expect(page.get_by_label("Your story")).to_have_value(old["mine"])
    go_to(page, "Review a class")
    assert sorted(texts(page, "#pupils .name", 2)) == ["Ann", "Bo"]


def test_stored_drafts_of_all_three_places_open_whole(page):
    saved = json.loads((toys.ROOT / "tests" / "released" / "page-2" / "storage.json").read_text())
    drafts = {key.split(".")[2]: json.loads(value) for key, value in saved.items() if ".draft." in key}
    page.evaluate("saved => { sessionStorage.clear(); Object.assign(localStorage, saved) }", saved)
    page.reload()
    expect(page.get_by_label("Your story")).to_have_value(drafts["story"]["story"])
    assert set(texts(page, "#endings .text", 4)) == {ending["text"] for ending in drafts["story"]["endings"]}
    assert texts(page, "#endings .share", 4) == ["54%", "36%", "10%", "1%"]
    go_to(page, "Review a class")
    assert texts(page, "#pupils .name", 4) == [pupil["name"] for pupil in drafts["class"]["pupils"]]
    expect(page.locator("#pupils")).to_contain_text("only repeats sentence 4")
    go_to(page, "Make a quiz")
    for question, item in zip(texts(page, "#questions > li", 4), drafts["quiz"]["quiz"]["items"], strict=True):
        assert all(ending["text"] in question for ending in item["endings"])


def test_without_storage_or_a_clipboard_the_page_works_on_and_says_so(page):
    page.add_init_script(
        """Storage.prototype.setItem = () => { throw new DOMException("full", "QuotaExceededError") };
        navigator.clipboard.writeText = undefined;"""
    )
    page.reload()
    page.get_by_label("Your story").fill("Bo fell over.")
    press(page, "The fair")
    press(page, "Back to my story")
    best, _ = rank_own(page, OWN)
    expect(page.get_by_role("alert")).to_contain_text("cannot save")
    assert copied(page, "Copy the story") == f"Bo fell over. {best}"
