// Shows a class's review, and lets it be taken away.

import { $, bar, button, countOf, element, percent, redraw } from "./dom.js";
import { plain, say } from "./messages.js";
import { ranked } from "./ranking.js";
import { offer, printOnly, tableActions } from "./takeaway.js";

const KINDS = {
  contradicts: "Contradicts the story",
  "off-topic": "Off topic",
  repeats: "Repeats the story",
  nonsense: "Makes no sense",
  language: "Language",
};

// Each pupil with the review of their ending, in the order that was asked for.
function reviewedPupils({ pupils, review, order }) {
  const reviewed = pupils.map((pupil, index) => ({ findings: [], ...pupil, ...review?.endings[pupil.id], index }));
  const placed = ranked(reviewed, (pupil) => pupil.fit);
  return order === "fit" ? placed : placed.sort((one, other) => one.index - other.index);
}

const storyOf = (draft) => draft.review?.story ?? draft.listStory;

function remarks({ error, place, findings }) {
  if (error) return [element("p", { className: "finding error" }, element("b", {}, "Not reviewed. "), plain(error))];
  if (!place) return [element("p", { className: "hint" }, "Not reviewed yet.")];
  if (!findings.length) return [element("p", { className: "hint" }, "No findings.")];
  return findings.map(({ kind, message }) =>
    element("p", { className: "finding" }, element("b", {}, `${KINDS[kind] ?? kind}. `), message),
  );
}

function row(pupil, { review }, { why, remove }) {
  const made = element("li", { id: `pupil-${pupil.id}`, tabIndex: -1 });
  const buttons = element(
    "span",
    { className: "buttons" },
    pupil.place && why.button(pupil.id, { story: review.story, text: pupil.text, judge: review.judge }),
    button("Remove", () => remove(pupil, made), pupil.name || pupil.text),
  );
  const name = element("b", { className: "name" }, pupil.name || `Ending ${pupil.index + 1}`);
  made.append(
    element("div", { className: "about" }, name, pupil.place && bar(pupil.fit, `fit ${percent(pupil.fit)}`), buttons),
    element("p", { className: pupil.error ? "text clipped" : "text" }, pupil.text),
    ...remarks(pupil),
    why.panel(pupil.id) ?? "",
  );
  return made;
}

function summary(pupils, review) {
  const reviewed = pupils.filter((pupil) => pupil.place);
  if (!review) return `${countOf(pupils.length, "ending")}, not reviewed yet.`;
  const withFindings = reviewed.filter((pupil) => pupil.findings.length).length;
  const others = pupils.length - reviewed.length;
  return `${countOf(reviewed.length, "ending")} reviewed by ${review.judge}, ${withFindings} with findings${others ? `; ${others} not reviewed` : ""}.`;
}

export function drawClass(draft, controls) {
  const pupils = reviewedPupils(draft);
  redraw(
    $("pupils"),
    pupils.map((pupil) => row(pupil, draft, controls)),
  );
  $("pupils-empty").hidden = pupils.length > 0;
  $("pupils-result").hidden = !pupils.length;
  $("pupils-story").textContent = storyOf(draft);
  $("pupils-summary").textContent = summary(pupils, draft.review);
  $("class-stale").hidden = storyOf(draft) === draft.story.trim();
  say($("review-notes"), "note", ...(draft.review?.warnings ?? []));
}

function table(draft) {
  const rows = reviewedPupils(draft).map(({ name, text, place, score, findings, error }) => {
    const kinds = findings.map(({ kind }) => kind).join(", ");
    const feedback = error ? plain(error) : findings.map(({ message }) => message).join(" ");
    return [name, text, place ?? null, score, kinds, feedback, place ? draft.review.judge : null, storyOf(draft)];
  });
  return { columns: ["name", "ending", "rank", "fit", "findings", "feedback", "judge", "story"], rows };
}

// `current()` gives the draft that is shown.
export function offerClass(current) {
  offer($("pupils-tools"), {
    ...tableActions("class", () => table(current())),
    Print: () => printOnly($("pupils-card")),
  });
}
