// What the page's parts share: elements, the server, messages, and what is remembered.
// Users' text only ever goes into text nodes.

export const $ = (id) => document.getElementById(id);
export const mood = () => document.querySelector("[name=mood]:checked").value || undefined;

export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export async function ask(path, options = {}) {
  let answer;
  try {
    answer = await fetch(path, options);
  } catch {
    throw new Error("The server does not answer. Check that it is still running, and try again. Your text is safe.");
  }
  if (answer.ok) return answer;
  const { detail } = await answer.json().catch(() => ({}));
  throw new Error(detail ?? "Something went wrong on the server. Please try again.");
}

export const post = (path, body) =>
  ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

// The server words its remedies for the command line.
const REMEDIES = [
  [/ A higher --temperature finds more\./, ""],
  [/A --start may/, "Your own first words may"],
  [/[Pp]ass --story-column NAME[^.]*\./, "Type the right one's name under “If the file is not understood”."],
  [/[Pp]ass --(sheet|layout)[^.]*\./, "Choose the $1 under “If the file is not understood”."],
  [/,? or name the encoding with --encoding/, ""],
  [/Name its encoding with --encoding, or save/, "Save"],
  [/, which every format but text keeps/, ", which are in the file"],
];

function plain(message) {
  const text = REMEDIES.reduce((said, [flag, words]) => said.replace(flag, words), message);
  return /^\S+\.\S/.test(text) ? text : text[0].toUpperCase() + text.slice(1);
}

export function say(place, kind, ...messages) {
  place.replaceChildren(...messages.map((text) => element("p", { className: `message ${kind}` }, plain(text))));
}

// Storage may be switched off or full. The page then works on, without memory.
export function remember(key, value) {
  try {
    localStorage.setItem(`storyend.${key}`, JSON.stringify(value));
  } catch {}
}

export function recall(key, otherwise) {
  try {
    return JSON.parse(localStorage.getItem(`storyend.${key}`)) ?? otherwise;
  } catch {
    return otherwise;
  }
}
