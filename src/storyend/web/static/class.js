// Review a class: each pupil's ending, with its fit and its findings.

import { drawClass, offerClass } from "./class-view.js";
import { $, countOf, onSubmit, reveal } from "./dom.js";
import { Drafts } from "./drafts.js";
import { Intake } from "./intake.js";
import { BEST_JUDGE, describeJudge, fillMenu, modelsOf, ready } from "./models.js";
import { merged } from "./roster.js";
import { ask } from "./server.js";
import { isSameStory, StoryField } from "./story-field.js";
import { Task } from "./task.js";
import { Undo } from "./undo.js";
import { Why } from "./why.js";

const AT_ONCE = 8; // endings in a request, so that there is progress to show
const RESULTS = ["pupils", "listStory", "review"];
// `listStory` is the story that the pupils were added for. A `review` has its own `story` and `judge`.
const NO_RESULTS = { pupils: [], listStory: "", review: null };

const drafts = new Drafts("class", { story: "", paste: "", judge: "", order: "list", ...NO_RESULTS }, opened);
const field = new StoryField("class", drafts, {
  results: (draft) => draft.pupils.length && countOf(draft.pupils.length, "pupil"),
  unsent: "paste",
  carried: ["judge", "order"],
});
const intake = new Intake("class", "endings");
const task = new Task($("class-status"), [$("review")]);
const why = new Why(draw);
const undo = new Undo($("class-undo"), $("pupils-title"), drafts, changed);

function draw() {
  drawClass(drafts.current, { why, remove });
}

function changed() {
  why.close();
  draw();
}

function opened() {
  task.cancel();
  undo.forget();
  if (!intake.file) intake.reset();
  field.draw();
  describeJudge($("class-judge-hint"), $("class-judge").value);
  changed();
}

function remove(pupil, row) {
  const rest = drafts.current.pupils.filter(({ id }) => id !== pupil.id);
  undo.remove(row, `Removed ${pupil.name || "an ending"}.`, "pupils", rest);
}

function clear() {
  task.cancel();
  undo.offer("Cleared the class.", ...RESULTS);
  Object.assign(drafts.current, structuredClone(NO_RESULTS));
  drafts.save();
  changed();
  $("class-undo").querySelector("button").focus();
}

// If another story has been typed over the old one, that one joins the earlier classes with its pupils.
async function addPupils(story, signal) {
  const draft = drafts.current;
  task.report("Reading the endings…");
  const preview = await intake.read();
  signal.throwIfAborted();
  if (draft.pupils.length && !isSameStory(story, draft.listStory)) {
    drafts.keepCopy({ story: draft.listStory, paste: "" });
    Object.assign(draft, structuredClone(NO_RESULTS), { fromExample: false });
    field.draw();
  }
  const { pupils, replaced } = merged(draft.pupils, preview.rows);
  undo.forget();
  if (replaced.length) undo.offer(`Replaced the ending of ${replaced.join(", ")}.`, ...RESULTS);
  Object.assign(draft, { pupils, listStory: story });
  drafts.save();
  intake.taken(preview);
  changed();
}

async function reviewPupils(story, signal) {
  const draft = drafts.current;
  const review = { story, judge: $("class-judge").value, endings: {}, warnings: [] };
  const pupils = draft.pupils.filter((pupil) => !pupil.error);
  await ready("judge", review.judge, task, signal);
  for (let done = 0; done < pupils.length; done += AT_ONCE) {
    task.report(`Reviewing with ${review.judge}: ${done} of ${pupils.length} done…`, done, pupils.length);
    const group = pupils.slice(done, done + AT_ONCE);
    const answer = await ask("api/review", {
      json: { story, endings: group.map(({ text }) => text), model: review.judge },
      signal,
    });
    answer.endings.forEach(
      ({ fit, findings, error }, index) => (review.endings[group[index].id] = { fit, findings, error }),
    );
    review.warnings = [...new Set([...review.warnings, ...answer.warnings])];
  }
  Object.assign(draft, { review, listStory: story });
  drafts.save();
  changed();
}

async function review() {
  const isDone = await task.run(async (signal) => {
    const story = field.require();
    if (!intake.isEmpty) await addPupils(story, signal);
    if (!drafts.current.pupils.length) throw new Error("Paste the class's endings first, or choose a file.");
    await reviewPupils(story, signal);
  });
  if (isDone) reveal($("pupils-title"));
}

export function startClass() {
  fillMenu($("class-judge"), modelsOf("judge"), BEST_JUDGE);
  drafts.bind($("class-form"), $("pupils-result"));
  offerClass(() => drafts.current);
  drafts.resume();

  onSubmit($("class-form"), () => task.isRunning || review());
  $("class-clear").onclick = clear;
  $("class-order").onchange = draw;
  field.input.addEventListener("input", changed);
  $("class-judge").onchange = () => {
    describeJudge($("class-judge-hint"), $("class-judge").value);
    if (task.isRunning) review();
    else if (drafts.current.pupils.length) task.run((signal) => reviewPupils(drafts.current.listStory, signal));
  };
}
