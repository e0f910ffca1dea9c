// Messages to the user.

import { element } from "./dom.js";

// The server words its remedies for the command line.
const REMEDIES = [
  [/ A higher --temperature finds more\./, ""],
  [/A --start may/, "Your own first words may"],
  [/Change --start or --ban\./, "Change the first words."],
  [/Pass --story-column [^]*$/, "Choose the sheet and the column, or how the text is laid out."],
  [/[Pp]ass --(sheet|layout)[^.]*\./, "Choose the $1."],
  [/\. --layout lines reads/, ". “One story a line” reads"],
  [/ \(--layout \w+\)/, ""],
  [/,? or name the encoding with --encoding/, ""],
  [/Name its encoding with --encoding, or save/, "Save"],
  [/, which every format but text keeps/, ", which are in the file"],
  [/(?:[Pp]ass )?--model (\w[\w-]*)/g, "the writer $1"],
  [/Lower --choices\./, "Ask for fewer choices."],
  [/Try another --seed or --model, or a lower --margin\./, "Try again, or with another writer."],
];

export function plain(message) {
  const text = REMEDIES.reduce((said, [flag, words]) => said.replace(flag, words), message);
  const startsWithName = /^\S+[-.:]\S/.test(text);
  return startsWithName ? text : text.charAt(0).toUpperCase() + text.slice(1);
}

// `kind` is note, error, waiting or done.
export const message = (kind, text) => element("p", { className: `message ${kind}` }, plain(text));

export function say(place, kind, ...texts) {
  place.replaceChildren(...[...new Set(texts)].map((text) => message(kind, text)));
  if (kind === "error") place.scrollIntoView({ block: "nearest" });
}

// Every row that was left out. `lines` pairs each one's place with its reason.
export function skippedList(title, lines) {
  if (!lines.length) return null;
  const places = new Map(lines.map(([, reason]) => [reason, []]));
  for (const [place, reason] of lines) places.get(reason).push(place);
  const items = [...places].map(([reason, its]) => element("li", {}, `${its.join(", ")}: ${plain(reason)}`));
  return element(
    "details",
    { className: "skipped", open: true },
    element("summary", {}, title),
    element("ul", {}, ...items),
  );
}
