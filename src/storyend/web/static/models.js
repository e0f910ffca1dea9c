// The server's models: their menus, their first load, and how to get better ones.

import { $, element } from "./dom.js";
import { say } from "./messages.js";
import { askPatiently, stream } from "./server.js";

const STORYTELLER = "storyteller";
export const BEST_JUDGE = "cross-encoder";
const HINTS = {
  "mgcn-dp": "Small and quick. Its endings are plain, and sometimes miss the point.",
  lm: "A small language model. It takes a few seconds.",
  "lm-large": "A larger language model, with no judge to pick for it.",
  compact: "A larger language model, with a judge that picks for it. It downloads 1.5 GB once.",
  [STORYTELLER]: "A chat model, for stories of any kind. It is the slowest, and downloads 6.2 GB once.",
  logic: "The judge “logic” is small and quick, but it misses many faults.",
  [BEST_JUDGE]: "The judge “cross-encoder” is the more accurate one. It downloads its base model once.",
  rules: "Rules are quick, but their wrong endings are easy to spot.",
};

let served = { models: [], has_extra: false };

export async function fetchModels() {
  served = await askPatiently("api/models", {}, () => say($("page-status"), "waiting", "Waiting for the server…"));
  $("page-status").replaceChildren();
}

export const modelsOf = (kind) => served.models.filter((model) => model.kind === kind);
export const findModel = (kind, name) => modelsOf(kind).find((model) => model.name === name);
export const isChat = (model) => Boolean(model?.heeds.includes("instruction"));

export function fillMenu(menu, models, preferred) {
  menu.prepend(...models.map(({ name }) => new Option(name)));
  menu.value = preferred;
  if (menu.selectedIndex < 0) menu.selectedIndex = 0;
}

// Leaves out what the writer does not take, and says so.
export function steeringFor(name, wanted) {
  const labels = { instruction: "an instruction", mood: "a mood", start: "first words" };
  const steering = {};
  const notes = [];
  for (const [key, value] of Object.entries(wanted)) {
    if (!value.trim()) continue;
    if (findModel("writer", name)?.heeds.includes(key)) steering[key] = value;
    else notes.push(`The writer ${name} does not take ${labels[key]}, and wrote without.`);
  }
  return { steering, notes };
}

function wayToGet(name) {
  if (served.has_extra) return ["start the server with ", element("code", {}, `--model ${name}`), " too."];
  return ["run ", element("code", {}, 'pip install "storyend[pretrained]"'), ", and start the server again."];
}

// `gain` is what a chat model would bring.
export function describeWriter(hint, name, gain) {
  hint.replaceChildren(HINTS[name] ?? "");
  if (isChat(findModel("writer", name))) return;
  const chat = modelsOf("writer").find(isChat);
  hint.append(
    ` For ${gain}, `,
    ...(chat ? [`choose “${chat.name}”.`] : ["get the storyteller: ", ...wayToGet(STORYTELLER)]),
  );
}

export function describeJudge(hint, name) {
  hint.replaceChildren(HINTS[name] ?? "");
  if (name !== "logic") return;
  const way = findModel("judge", BEST_JUDGE)
    ? [`choose “${BEST_JUDGE}”.`]
    : [`get ${BEST_JUDGE}: `, ...wayToGet(BEST_JUDGE)];
  hint.append(" For a better one, ", ...way);
}

const megabytes = (bytes) => `${Math.round(bytes / 1e6).toLocaleString("en")} MB`;

// Waits until a model can answer, and shows how far its first download has come.
export function ready(kind, name, task, signal) {
  if (!name) throw new Error(`This server has no ${kind}. Start it with one.`);
  task.report(`Getting ${name} ready…`);
  return stream("api/models/load", { json: { kind, model: name }, signal }, ({ action, done, total }) => {
    if (action === "download")
      task.report(`Downloading ${name}, only this once: ${megabytes(done)} of ${megabytes(total)}…`, done, total);
    if (action === "convert") task.report(`Converting ${name} for this computer, only this once…`, done, total);
  });
}
