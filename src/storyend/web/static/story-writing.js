// Asks a writer for endings: several at once, or from a chat model one, piece by piece.

import { $, reveal } from "./dom.js";
import { findModel, isChat, ready, steeringFor } from "./models.js";
import { ask, stream } from "./server.js";
import { newId } from "./storage.js";
import {
  add,
  drafts,
  draw,
  field,
  leaveOtherStory,
  MOST,
  ranking,
  requireRoom,
  RESULTS,
  undo,
  writing,
} from "./story-list.js";
import { rank } from "./story-ranking.js";

const AT_ONCE = 3;
const MOST_AVOIDED = 200;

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

export async function write(isMore) {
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
