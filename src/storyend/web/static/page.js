// The story, its endings and their explanation.

import { $, ask, element, mood, post, recall, remember, say } from "./common.js";
import { EXAMPLES } from "./examples.js";
import "./upload.js";

const AT_ONCE = 3;
const MOST = 64;
let models = [];
let busy = false;
// `seen` holds every ending written for this story, even a removed one, so that none comes again.
let state = recall("endings", { story: "", endings: [], seen: [] });

const story = () => $("story").value.trim();
const chosen = (kind) => models.find((model) => model.kind === kind && model.name === $(kind).value);
const keep = (field) => remember(field.id, field.value);

function draw() {
  remember("endings", state);
  const { endings } = state;
  $("endings").replaceChildren(...endings.map(item));
  $("empty").hidden = endings.length > 0;
  $("more").hidden = !state.seen.length || !chosen("writer");
  $("relative").hidden = !endings.some((ending) => ending.probability != null);
  $("stale").hidden = !endings.length || state.story === story();
}

function item(ending, index) {
  const above = state.endings.filter((other) => other.score > ending.score).length;
  const about = element("div", { className: "about" }, element("span", { className: "by" }, `by ${ending.by}`));
  if (ending.probability != null) {
    const fill = element("span");
    fill.style.width = `${100 * ending.probability}%`;
    const share = ending.probability < 0.005 ? "<1%" : `${Math.round(100 * ending.probability)}%`;
    about.append(element("span", { className: "bar" }, fill), element("span", { className: "share" }, share));
  }
  const button = (label, onclick) => element("button", { type: "button", ariaLabel: `${label} ${ending.text}`, onclick }, label);
  about.append(button("Why?", () => explain(ending)), button("Remove", () => remove(ending)));
  const place = element("span", { className: "place" }, String(1 + (ending.score == null ? index : above)));
  return element("li", {}, place, element("p", { className: "text" }, ending.text), about);
}

// Buttons stay focusable while the page waits, so that a keyboard keeps its place.
async function working(place, message, model, work) {
  if (busy) return;
  const buttons = document.querySelectorAll("#write, #more, #rank, #endings button");
  const mark = (on) => buttons.forEach((button) => (button.ariaDisabled = String((busy = on))));
  const slow = model && !model.loaded ? ` The first use of ${model.name} may download it, which takes a few minutes.` : "";
  mark(true);
  say(place, "waiting", message + slow);
  try {
    say(place, "", ...new Set(await work()));
    if (model) model.loaded = true;
  } catch (error) {
    say(place, "error", error.message);
  } finally {
    mark(false);
    place.scrollIntoView({ block: "nearest" });
  }
}

function requireStory() {
  if (story()) return story();
  $("story").focus();
  throw new Error("Type a story first, or pick one of the examples.");
}

async function ranked(text, endings) {
  if (!chosen("judge") || !endings.length) return { endings, warnings: [] };
  const body = { story: text, endings: endings.map((ending) => ending.text), model: $("judge").value };
  const choice = await (await post("api/choose", body)).json();
  const scored = endings.map((ending, k) => ({ ...ending, ...choice.endings[k], text: ending.text }));
  return { endings: scored.sort((one, other) => other.score - one.score), warnings: choice.warnings };
}

async function show(text, endings, seen) {
  const result = await ranked(text, endings);
  if (text !== state.story) $("why").hidden = true;
  state = { story: text, endings: result.endings, seen };
  draw();
  return result.warnings;
}

function write(more) {
  return working($("status"), "Writing…", chosen("writer"), async () => {
    const text = requireStory();
    const adds = more && text === state.story;
    const kept = state.endings.filter((ending) => adds || ending.own);
    const seen = adds ? state.seen.slice(-200) : [];
    const n = Math.min(AT_ONCE, MOST - kept.length);
    if (n < 1) throw new Error(`The list holds ${MOST} endings at most. Remove some first.`);
    const body = { story: text, n, model: $("writer").value, mood: mood(), start: $("start").value, avoid: seen };
    const written = await (await post("api/write", body)).json();
    const fresh = written.endings.map((ending) => ({ text: ending.text, by: written.model }));
    const warnings = await show(text, [...kept, ...fresh], [...seen, ...fresh.map((ending) => ending.text)]);
    return written.warnings.length ? written.warnings : warnings;
  });
}

function rank() {
  return working($("status"), "Weighing the endings…", chosen("judge"), async () => {
    const text = requireStory();
    const typed = $("own").value;
    const own = typed.split("\n").filter((line) => line.trim()).map((line) => {
      const cells = line.split("\t").map((cell) => cell.trim()).filter(Boolean);
      return { text: cells.pop(), by: cells.join(" ") || "you", own: true };
    });
    if (!own.length && !state.endings.length) throw new Error("Type an ending first, one on each line.");
    if (own.length + state.endings.length > MOST) throw new Error(`The judge weighs ${MOST} endings at most. Leave some out.`);
    const warnings = await show(text, [...state.endings, ...own], text === state.story ? state.seen : []);
    if ($("own").value === typed) $("own").value = "";
    keep($("own"));
    return warnings;
  });
}

function remove(ending) {
  if (busy) return;
  const left = state.endings.filter((other) => other !== ending);
  const top = Math.max(...left.map((other) => other.score));
  const total = left.reduce((sum, other) => sum + Math.exp(other.score - top), 0);
  const share = (other) => (left.length > 1 && other.score != null ? Math.exp(other.score - top) / total : null);
  state.endings = left.map((other) => ({ ...other, probability: share(other) }));
  draw();
  const undo = element("button", { type: "button" }, "Undo");
  undo.onclick = () => working($("status"), "Weighing the endings…", null, () => show(state.story, [...state.endings, ending], state.seen));
  $("status").replaceChildren(element("p", { className: "message done" }, "Removed. ", undo));
  undo.focus();
}

function explain(ending) {
  if (busy) return;
  $("why").hidden = false;
  $("explanation").replaceChildren();
  $("why-title").focus();
  working($("why-status"), "Working it out…", chosen("judge"), async () => {
    const author = models.find((model) => model.kind === "writer" && model.name === ending.by && !ending.own);
    const body = { story: state.story, endings: [ending.text], model: author?.name, judge: chosen("judge")?.name, format: "html" };
    // The server has escaped every word. Its style sheet is linked already, and inline ones are barred.
    const html = (await (await post("api/explain", body)).text()).replace(/<style>[^]*?<\/style>/, "");
    $("explanation").replaceChildren(new DOMParser().parseFromString(html, "text/html").querySelector(".storyend-explanation"));
    return [];
  }).then(() => $("why").scrollIntoView());
}

function describeWriter() {
  const hints = {
    "mgcn-dp": "Small and quick. Its endings are plain, and sometimes miss the point.",
    lm: "A small language model. It takes a few seconds.",
    "lm-large": "A larger language model, with no judge to pick for it.",
    compact: "A larger language model, with a judge that picks for it. It downloads 1.5 GB once.",
    storyteller: "A chat model, for stories of any kind. It is the slowest, and downloads 6.2 GB once.",
  };
  const others = models.some((model) => model.name === "storyteller") && ["mgcn-dp", "lm"].includes($("writer").value);
  $("writer-hint").textContent = (hints[$("writer").value] ?? "") + (others ? " For better ones, choose “storyteller”." : "");
}

function pick(text) {
  const typed = story() && !Object.values(EXAMPLES).includes(story());
  if (typed) remember("mine", $("story").value);
  $("story").value = text;
  keep($("story"));
  $("mine").hidden = !recall("mine", "") || recall("mine", "") === text;
  draw();
}

async function start() {
  const chip = (label, onclick, more) => element("button", { type: "button", onclick, ...more }, label);
  $("examples").append(
    ...Object.entries(EXAMPLES).map(([title, text]) => chip(title, () => pick(text))),
    chip("Back to my story", () => pick(recall("mine", "")), { id: "mine", hidden: !recall("mine", "") }),
  );
  const fields = [...document.querySelectorAll("[data-keep]")];
  const restore = (field) => (field.value = recall(field.id, field.value));
  fields.forEach(restore);
  fields.forEach((field) => field.addEventListener("input", () => keep(field)));
  for (const radio of document.getElementsByName("mood")) {
    radio.checked = radio.value === recall("mood", "");
    radio.onchange = () => remember("mood", radio.value);
  }
  for (const [form, action] of [["write-form", () => write(false)], ["own-form", rank]]) {
    $(form).onsubmit = (event) => (event.preventDefault(), action());
    $(form).onkeydown = (event) => void (event.key === "Enter" && (event.ctrlKey || event.metaKey) && action());
  }
  $("more").onclick = () => write(true);
  $("story").addEventListener("input", draw);
  $("writer").onchange = describeWriter;
  $("judge").onchange = () => state.endings.length &&
    working($("status"), "Weighing the endings…", chosen("judge"), () => show(state.story, state.endings, state.seen));

  try {
    ({ models } = await (await ask("api/models")).json());
  } catch (error) {
    say($("status"), "error", error.message);
  }
  for (const kind of ["writer", "judge"]) {
    $(kind).append(...models.filter((model) => model.kind === kind).map((model) => new Option(model.name)));
    restore($(kind));
    // A saved choice of "best" is the model that is now listed as "compact".
    if ($(kind).selectedIndex < 0 && recall(kind, "") === "best") $(kind).value = "compact";
    if ($(kind).selectedIndex < 0) $(kind).selectedIndex = 0;
  }
  describeWriter();
  draw();
}

start();
