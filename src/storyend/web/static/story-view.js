// Shows the finished story and the list of its endings, and lets them be taken away.

import { $, bar, button, element, percent, redraw } from "./dom.js";
import { say } from "./messages.js";
import { findModel, isChat } from "./models.js";
import { ranked, withShares } from "./ranking.js";
import { copy, offer, printOnly, save, tableActions } from "./takeaway.js";

const rankedEndings = (draft) => withShares(ranked(draft.endings, ({ id }) => draft.ranking?.scores[id]));

// The one that the user chose, or else the best.
function shownEnding(draft) {
  const endings = rankedEndings(draft);
  return endings.find(({ id }) => id === draft.chosen) ?? endings[0];
}

// A story in paragraphs gets its ending as one more.
const separator = (story) => (story.includes("\n\n") ? "\n\n" : " ");
const finishedText = (draft) => draft.listStory + separator(draft.listStory) + shownEnding(draft).text;

function byline(ending, draft, isWriting) {
  const parts = [`by ${ending.by}`];
  if (ending.story !== draft.listStory) parts.push("for an earlier version of the story");
  if (ending.unfinished)
    parts.push(isWriting && ending.id === draft.endings.at(-1).id ? "still writing" : "unfinished");
  return parts.join(", ");
}

function drawFinished(draft, isWriting) {
  const ending = shownEnding(draft);
  const story = ending ? draft.listStory : draft.story.trim();
  $("finished-text").replaceChildren(story, ...(ending ? [separator(story), element("mark", {}, ending.text)] : []));
  $("finished-by").textContent = ending
    ? `Ending ${byline(ending, draft, isWriting)}.`
    : "The ending will appear here.";
  $("finished-tools").hidden = !ending;
  $("story-stale").hidden = !ending || draft.listStory === draft.story.trim();
}

function row(ending, draft, { isWriting, why, choose, remove }) {
  const made = element("li", { id: `ending-${ending.id}`, tabIndex: -1 });
  const author = ending.own ? null : findModel("writer", ending.by);
  const judge = findModel("judge", draft.ranking?.judge)?.name ?? $("judge").value;
  const use = button("Use", () => choose(ending), ending.text);
  use.setAttribute("aria-pressed", ending.id === shownEnding(draft).id);
  const buttons = element(
    "span",
    { className: "buttons" },
    use,
    why.button(ending.id, {
      story: draft.listStory,
      text: ending.text,
      judge,
      writer: isChat(author) ? undefined : author?.name,
    }),
    button("Remove", () => remove(ending, made), ending.text),
  );
  const by = element("span", { className: "by" }, byline(ending, draft, isWriting));
  made.append(
    element("span", { className: "place" }, String(ending.place ?? "–")),
    element("p", { className: "text" }, ending.text),
    element(
      "div",
      { className: "about" },
      by,
      ending.share !== undefined && bar(ending.share, percent(ending.share)),
      buttons,
    ),
    why.panel(ending.id) ?? "",
  );
  return made;
}

export function drawEndings(draft, controls) {
  const endings = rankedEndings(draft);
  const isRanked = endings.some((ending) => ending.place);
  drawFinished(draft, controls.isWriting);
  redraw(
    $("endings"),
    endings.map((ending) => row(ending, draft, controls)),
  );
  $("endings-result").hidden = !endings.length;
  $("endings-story").textContent = draft.listStory;
  $("ranked-by").textContent = isRanked
    ? `Ranked by ${draft.ranking.judge ?? "a judge whose name was not saved"}.`
    : "Not ranked.";
  $("relative").hidden = !endings.some((ending) => ending.share !== undefined);
  say($("ranking-notes"), "note", ...(isRanked ? draft.ranking.warnings : []));
}

function table(draft) {
  const rows = rankedEndings(draft).map(({ place, text, by, score, share }) => {
    const probability = share === undefined ? null : Number(share.toFixed(4));
    return [place ?? null, text, by, score, probability, place ? draft.ranking.judge : null, draft.listStory];
  });
  return { columns: ["rank", "ending", "by", "score", "probability", "judge", "story"], rows };
}

// `current()` gives the draft that is shown.
export function offerEndings(current) {
  offer($("finished-tools"), {
    "Copy the story": () => copy(finishedText(current())),
    "Download the story": () => save("story.txt", `${finishedText(current())}\n`),
    "Print the story": () => printOnly($("finished")),
  });
  offer($("endings-tools"), {
    ...tableActions("endings", () => table(current())),
    "Print the list": () => printOnly($("endings-card")),
  });
}
