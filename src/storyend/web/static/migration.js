// Opens what the page of version 0.1.0 saved: one key for each field, and one list of endings.

import { browserStore, newId, tabStore } from "./storage.js";

// The last four were for one upload, which no longer is on any server.
const KEYS = [
  "story",
  "mine",
  "start",
  "mood",
  "own",
  "writer",
  "judge",
  "endings",
  "upload",
  "story-column",
  "sheet",
  "layout",
];

function addDraft(place, fields) {
  const draft = { ...fields, id: newId(), version: newId(), time: Date.now() };
  browserStore.set(`last.${place}`, draft.id);
  tabStore.remove(place);
  return browserStore.set(`draft.${place}.${draft.id}`, draft);
}

export function migrate() {
  const old = Object.fromEntries(KEYS.map((key) => [key, browserStore.get(key)]));
  if (Object.values(old).every((value) => value === null)) return;
  const story = old.story ?? "";
  const listStory = old.endings?.story ?? "";
  const scored = (old.endings?.endings ?? []).map((ending) => ({ ...ending, id: newId() }));
  const pupils = scored
    .filter(({ own, by }) => own && by !== "you")
    .map(({ id, by, text }) => ({ id, name: by, text }));
  const hasOtherStory = Boolean(old.mine) && old.mine !== story;

  const saved = [];
  if (hasOtherStory) saved.push(addDraft("story", { story: old.mine, endings: [] }));
  if (pupils.length) saved.push(addDraft("class", { story: listStory, listStory, pupils }));
  saved.push(
    addDraft("story", {
      story,
      fromExample: hasOtherStory,
      start: old.start ?? "",
      mood: old.mood ?? "",
      own: old.own ?? "",
      writer: old.writer === "best" ? "compact" : (old.writer ?? ""),
      judge: old.judge ?? "",
      listStory,
      endings: scored.map(({ id, text, by, own }) => ({ id, text, by, own, story: listStory })),
      // The judge in the menu was not always the one that had ranked.
      ranking: { judge: null, scores: Object.fromEntries(scored.map(({ id, score }) => [id, score])), warnings: [] },
      seen: old.endings?.seen ?? [],
    }),
  );
  if (saved.every(Boolean)) KEYS.forEach((key) => browserStore.remove(key));
}
