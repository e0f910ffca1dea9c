// The story's draft and its list of endings, which writing and ranking share.

import { $, countOf, reveal } from "./dom.js";
import { Drafts } from "./drafts.js";
import { Intake } from "./intake.js";
import { describeJudge, describeWriter, findModel, isChat } from "./models.js";
import { isSameStory, StoryField } from "./story-field.js";
import { drawEndings } from "./story-view.js";
import { Task } from "./task.js";
import { Undo } from "./undo.js";
import { Why } from "./why.js";

export const MOST = 64;
export const RESULTS = ["endings", "listStory", "ranking", "chosen", "seen"];
// `listStory` is the story that the endings are shown with, and each ending has the one that it was written for.
// `seen` holds every ending that was written, even a removed one, so that none comes again.
const NO_RESULTS = { endings: [], listStory: "", ranking: null, chosen: null, seen: [] };
const TYPED = { story: "", instruction: "", mood: "", start: "", own: "", writer: "", judge: "" };

export const drafts = new Drafts("story", { ...TYPED, ...NO_RESULTS }, opened);
export const field = new StoryField("story", drafts, {
  results: (draft) => draft.endings.length && countOf(draft.endings.length, "ending"),
  unsent: "own",
  carried: ["instruction", "mood", "start", "writer", "judge"],
});
export const intake = new Intake("story", "endings");
export const writing = new Task($("story-status"), [$("write"), $("more")], draw);
export const reading = new Task($("rank-status"), [$("rank")]);
export const ranking = new Task($("rank-status"), [$("rank")]);
const why = new Why(draw);
export const undo = new Undo($("story-undo"), $("endings-title"), drafts, changed);

export function draw() {
  drawEndings(drafts.current, { isWriting: writing.isRunning, why, choose, remove });
}

export function changed() {
  why.close();
  draw();
}

function opened() {
  for (const task of [writing, reading, ranking]) task.cancel();
  undo.forget();
  intake.reset();
  field.draw();
  describeModels();
  changed();
}

export function describeModels() {
  describeWriter($("writer-hint"), $("writer").value, "better endings that follow an instruction");
  describeJudge($("judge-hint"), $("judge").value);
  $("write").textContent = isChat(findModel("writer", $("writer").value)) ? "Write an ending" : "Write endings";
}

function choose(ending) {
  drafts.current.chosen = ending.id;
  drafts.save();
  draw();
  reveal($("finished-title"));
}

function remove(ending, row) {
  const rest = drafts.current.endings.filter(({ id }) => id !== ending.id);
  undo.remove(row, "Removed an ending.", "endings", rest);
}

// If another story has been typed over the old one, that one joins the earlier stories with its endings.
export function leaveOtherStory(story) {
  const draft = drafts.current;
  if (!draft.endings.length || isSameStory(story, draft.listStory)) return;
  drafts.keepCopy({ story: draft.listStory, own: "" });
  Object.assign(draft, structuredClone(NO_RESULTS), { fromExample: false });
  undo.forget();
  field.draw();
}

// Scores that were given for another version of the story are dropped.
export function add(story, endings) {
  const draft = drafts.current;
  if (story !== draft.listStory) Object.assign(draft, { listStory: story, ranking: null });
  draft.endings.push(...endings);
  drafts.save();
  changed();
}

export function requireRoom(count) {
  if (count > MOST) throw new Error(`This list holds ${MOST} endings at most. Remove some, or use “Review a class”.`);
}
