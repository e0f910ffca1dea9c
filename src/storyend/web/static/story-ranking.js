// Adds the user's own endings to the list, and has a judge rank it.

import { $ } from "./dom.js";
import { ready } from "./models.js";
import { ask } from "./server.js";
import { newId } from "./storage.js";
import {
  add,
  drafts,
  draw,
  field,
  intake,
  leaveOtherStory,
  ranking,
  reading,
  requireRoom,
  undo,
} from "./story-list.js";

export async function rank(signal) {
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

export async function addAndRank() {
  if (reading.isRunning || ranking.isRunning) return;
  if (await reading.run(addOwn)) ranking.run(rank);
}
