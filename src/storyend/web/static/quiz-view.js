// Shows a quiz, and lets it be taken away. On paper the answers are only in the key, which has a page of its own.

import { $, button, countOf, element, redraw } from "./dom.js";
import { message, skippedList } from "./messages.js";
import { ask } from "./server.js";
import { offer, printOnly, save } from "./takeaway.js";

const KINDS = {
  right: "right",
  contradiction: "contradicts the story",
  "wrong-person": "wrong person",
  opposite: "the opposite",
  "off-topic": "off topic",
};

function choice({ text, kind, source }) {
  const note = kind === "right" ? KINDS.right : `${KINDS[kind] ?? kind}, by ${source}`;
  return element(
    "li",
    { className: kind === "right" ? "right" : "" },
    element("span", {}, text),
    " ",
    element("small", {}, note),
  );
}

function question(item, remove) {
  const story = item.story.join(" ");
  const made = element("li", { id: `question-${item.id.replace(" ", "-")}`, tabIndex: -1 });
  made.append(
    element("p", { className: "text" }, story),
    element("ol", {}, ...item.endings.map(choice)),
    ...item.warnings.map((warning) => message("note", warning)),
    element(
      "span",
      { className: "buttons" },
      button("Remove", () => remove(item, made), story),
    ),
  );
  return made;
}

function summary({ items, model, judge, untried }) {
  const text = `${countOf(items.length, "question")}, with wrong endings by ${model}, checked by ${judge}.`;
  return untried ? `${text} Not tried yet: ${countOf(untried, "story", "stories")}.` : text;
}

export function drawQuiz(quiz, remove) {
  $("questions-empty").hidden = Boolean(quiz);
  $("questions-result").hidden = !quiz;
  $("questions-title").textContent = quiz?.title ?? "The quiz";
  if (!quiz) return;
  const { items, skipped } = quiz;
  redraw(
    $("questions"),
    items.map((item) => question(item, remove)),
  );
  $("questions-summary").textContent = summary(quiz);
  $("questions-tools").hidden = !items.length;
  const leftOut = skippedList(
    `${countOf(skipped.length, "story", "stories")} left out`,
    skipped.map(({ id, reason }) => [id, reason]),
  );
  $("questions-skipped").replaceChildren(leftOut ?? "");
  $("quiz-key").replaceChildren(
    ...items.map(({ label, endings }) => element("li", {}, `${"ABCD"[label - 1]}. ${endings[label - 1].text}`)),
  );
  $("quiz-key-by").textContent = summary(quiz);
}

// `current()` gives the quiz that is shown.
export function offerQuiz(current) {
  async function download(format) {
    const { untried, ...quiz } = current();
    return save(`quiz.${format}`, await ask("api/quiz/file", { json: { quiz, format }, as: "blob" }));
  }
  offer($("questions-tools"), {
    Print: () => printOnly($("questions-card")),
    "Download the sheet": () => download("html"),
    "Download for Moodle": () => download("gift"),
    "Download for Excel": () => download("xlsx"),
  });
}
