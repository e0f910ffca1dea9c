// Adds a paste to a list, so that whoever is pasted again is listed once.

import { newId } from "./storage.js";

const sameName = (one, other) => one.name.toLowerCase() === other.name.toLowerCase();

// Two pupils of one name in one paste stay two. `replaced` names those whose ending is now another.
export function merged(listed, rows) {
  const pupils = [...listed];
  const matched = new Set();
  const match = (test) =>
    pupils.findIndex((pupil, index) => index < listed.length && !matched.has(index) && test(pupil));
  const changed = rows.filter((row) => {
    const index = match((pupil) => sameName(pupil, row) && pupil.text === row.text);
    matched.add(index);
    return index < 0;
  });

  const replaced = [];
  for (const { name, text, error } of changed) {
    const pupil = { id: newId(), name, text, error };
    const index = name ? match((other) => sameName(other, pupil)) : -1;
    if (index < 0) {
      pupils.push(pupil);
    } else {
      matched.add(index);
      pupils[index] = pupil;
      replaced.push(name);
    }
  }
  return { pupils, replaced };
}
