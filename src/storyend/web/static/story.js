// End my story: writing endings, adding one's own, and ranking them.

import { $, countOf, onSubmit, reveal } from "./dom.js";
import { Drafts } from "./drafts.js";
import { Intake } from "./intake.js";
import { describeJudge, describeWriter, fillMenu, findModel, isChat, modelsOf, ready, steeringFor } from "./models.js";
import { ask, stream } from "./server.js";
import { newId } from "./storage.js";
import { isSameStory, StoryField } from "./story-field.js";
import { drawEndings, offerEndings } from "./story-view.js";
import { Task } from "./task.js";
import { Undo } from "./undo.js";
import { Why } from "./why.js";

const AT_ONCE = 3;
const MOST = 64;
const MOST_AVOIDED = 200;
const RESULTS = ["endings", "listStory", "ranking", "chosen", "seen"];
// `listStory` is the story that the endings are shown with, and each ending has the one that it was written for.
// `seen` holds every ending that was written, even a removed one, so that none comes again.
const NO_RESULTS = { endings: [], listStory: "", ranking: null, chosen: null, seen: [] };
const TYPED = { story: "", instruction: "", mood: "", start: "", own: "", writer: "", judge: "" };

const drafts = new Drafts("story", { ...TYPED, ...NO_RESULTS }, opened);
const field = new StoryField("story", drafts, {
  results: (draft) => draft.endings.length && countOf(draft.endings.length, "ending"),
  unsent: "own",
  carried: ["instruction", "mood", "start", "writer", "judge"],
});
const intake = new Intake("story", "endings");
const writing = new Task($("story-status"), [$("write"), $("more")], draw);
const reading = new Task($("rank-status"), [$("rank")]);
const ranking = new Task($("rank-status"), [$("rank")]);
const why = new Why(draw);
const undo = new Undo($("story-undo"), $("endings-title"), drafts, changed);

function draw() {
  drawEndings(drafts.current, { isWriting: writing.isRunning, why, choose, remove });
}

function changed() {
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

function describeModels() {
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
function leaveOtherStory(story) {
  const draft = drafts.current;
  if (!draft.endings.length || isSameStory(story, draft.listStory)) return;
  drafts.keepCopy({ story: draft.listStory, own: "" });
  Object.assign(draft, structuredClone(NO_RESULTS), { fromExample: false });
  undo.forget();
  field.draw();
}

// Scores that were given for another version of the story are dropped.
function add(story, endings) {
  const draft = drafts.current;
  if (story !== draft.listStory) Object.assign(draft, { listStory: story, ranking: null });
  draft.endings.push(...endings);
  drafts.save();
  changed();
}

function requireRoom(count) {
  if (count > MOST) throw new Error(`This list holds ${MOST} endings at most. Remove some, or use “Review a class”.`);
}

// Called with the first new ending in hand, so that a failure takes nothing away.
function makeRoom(story, isMore) {
  const draft = drafts.current;
  undo.forget();
  if (isMore) return;
  leaveOtherStory(story);
  if (draft.endings.some((ending) => !ending.own))
    undo.offer("Replaced the endings that were written before.", ...RESULTS);
  Object.assign(draft, { endings: draft.endings.filter((ending) => ending.own), chosen: null, seen: [] });
}

async function writeSeveral(request, isMore, signal) {
  const draft = drafts.current;
  const n = isMore ? Math.min(AT_ONCE, MOST - draft.endings.length) : AT_ONCE;
  const avoid = isMore ? draft.seen.slice(-MOST_AVOIDED) : [];
  const written = await ask("api/write", { json: { ...request, n, avoid }, signal });
  makeRoom(request.story, isMore);
  draft.seen.push(...written.endings.map(({ text }) => text));
  add(
    request.story,
    written.endings.map(({ text }) => ({ id: newId(), text, by: written.model, story: request.story })),
  );
  return written.warnings;
}

// Each piece is saved as it comes, so a Stop or a lost connection keeps what was written.
async function writeStreaming(request, isMore, signal) {
  const draft = drafts.current;
  const ending = { id: newId(), text: "", by: request.model, story: request.story, unfinished: true };
  const json = { ...request, decode: isMore ? "sample" : undefined };
  const written = await stream("api/write/stream", { json, signal }, ({ text }) => {
    const isFirst = !ending.text;
    ending.text += text;
    if (isFirst) {
      makeRoom(request.story, isMore);
      draft.chosen = ending.id;
      add(request.story, [ending]);
      $("finished").scrollIntoView({ block: "nearest" });
    }
    if (!draft.endings.includes(ending)) writing.cancel(); // the user has removed it
    drafts.save();
    draw();
  });
  ending.unfinished = false;
  const twin = draft.endings.find((other) => other.id !== ending.id && other.text === ending.text);
  if (twin) Object.assign(draft, { endings: draft.endings.filter(({ id }) => id !== ending.id), chosen: twin.id });
  drafts.save();
  return twin ? ["The same ending came again. Try once more, or change the instruction."] : written.warnings;
}

async function write(isMore) {
  if (writing.isRunning) return;
  const draft = drafts.current;
  const model = $("writer").value;
  const isStreamed = isChat(findModel("writer", model));
  const hasWritten = await writing.run(async (signal) => {
    const story = field.require();
    requireRoom(isMore ? draft.endings.length + 1 : draft.endings.filter((ending) => ending.own).length + AT_ONCE);
    const { steering, notes } = steeringFor(model, {
      instruction: draft.instruction,
      mood: draft.mood,
      start: draft.start,
    });
    await ready("writer", model, writing, signal);
    writing.report(`Writing with ${model}…`);
    $("story-status").scrollIntoView({ block: "nearest" });
    const warnings = await (isStreamed ? writeStreaming : writeSeveral)({ story, model, ...steering }, isMore, signal);
    return [...notes, ...warnings];
  });
  draw();
  if (!hasWritten) return;
  if (!isMore) reveal($("finished-title"));
  if (draft.endings.length > 1 && $("judge").value) ranking.run(rank);
}

async function rank(signal) {
  const draft = drafts.current;
  const story = draft.listStory;
  const judge = $("judge").value;
  const endings = draft.endings.filter((ending) => !ending.unfinished);
  if (!endings.length) return;
  await ready("judge", judge, ranking, signal);
  ranking.report(`Ranking with ${judge}…`);
  const choice = await ask("api/choose", {
    json: { story, endings: endings.map(({ text }) => text), model: judge },
    signal,
  });
  const hasNewEnding = draft.endings.some((ending) => !ending.unfinished && !endings.includes(ending));
  if (story !== draft.listStory || hasNewEnding) return rank(signal); // the list has changed meanwhile
  const scores = Object.fromEntries(endings.map(({ id }, index) => [id, choice.endings[index].score]));
  draft.ranking = { judge, scores, warnings: choice.warnings };
  drafts.save();
  draw();
}

// If an ending cannot be ranked, the text stays in its field, where the preview says why.
async function addOwn(signal) {
  const draft = drafts.current;
  const story = field.require();
  if (intake.isEmpty && !draft.endings.length) throw new Error("Type an ending first, one on each line.");
  if (intake.isEmpty) return add(story, []);
  reading.report("Reading the endings…");
  const preview = await intake.read();
  signal.throwIfAborted();
  leaveOtherStory(story);
  const rows = preview.rows.filter((row) => !row.error);
  const typed = rows.map(({ name, text }) => ({ id: newId(), text, by: name || "you", own: true, story }));
  const fresh = typed.filter(({ text, by }) => !draft.endings.some((other) => other.text === text && other.by === by));
  requireRoom(draft.endings.length + fresh.length);
  undo.forget();
  add(story, fresh);
  if (rows.length === preview.rows.length) intake.taken(preview);
}

async function addAndRank() {
  if (reading.isRunning || ranking.isRunning) return;
  if (await reading.run(addOwn)) ranking.run(rank);
}

export function startStory() {
  fillMenu($("writer"), modelsOf("writer"));
  fillMenu($("judge"), modelsOf("judge"));
  drafts.bind($("story-form"), $("own-form"));
  offerEndings(() => drafts.current);
  drafts.resume();

  onSubmit($("story-form"), () => write(false));
  onSubmit($("own-form"), addAndRank);
  $("more").onclick = () => write(true);
  $("story-update").onclick = () => {
    if (!field.text) return field.input.focus();
    add(field.text, []);
    $("finished-title").focus({ preventScroll: true });
    if ($("judge").value) ranking.run(rank);
  };
  field.input.addEventListener("input", () => {
    why.close();
    draw();
  });
  $("writer").onchange = describeModels;
  $("judge").onchange = () => {
    describeModels();
    changed();
    if (!reading.isRunning) ranking.run(rank);
  };
}
