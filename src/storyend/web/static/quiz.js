// Make a quiz: "pick the right ending" questions from finished stories.

import { $, countOf, onSubmit, reveal } from "./dom.js";
import { Drafts } from "./drafts.js";
import { listEarlier } from "./earlier.js";
import { EXAMPLES } from "./examples.js";
import { Intake } from "./intake.js";
import { BEST_JUDGE, describeJudge, describeWriter, fillMenu, isChat, modelsOf, ready } from "./models.js";
import { drawQuiz, offerQuiz } from "./quiz-view.js";
import { ask } from "./server.js";
import { Task } from "./task.js";
import { Undo } from "./undo.js";

const RULES = "rules";
const TYPED = { paste: "", title: "", choices: "2", writer: "", judge: "" };

const drafts = new Drafts("quiz", { ...TYPED, quiz: null }, opened);
const intake = new Intake("quiz", "stories");
const task = new Task($("quiz-status"), [$("make-quiz")]);
const undo = new Undo($("quiz-undo"), $("questions-title"), drafts, draw);
const drawEarlier = listEarlier($("quiz-earlier"), drafts, describe);

function describe({ quiz, paste }) {
  return quiz?.items.length
    ? `${countOf(quiz.items.length, "question")}: ${quiz.items[0].story.join(" ")}`
    : paste.trim();
}

function draw() {
  drawQuiz(drafts.current.quiz, remove);
}

function opened() {
  task.cancel();
  undo.forget();
  intake.reset();
  describeModels();
  drawEarlier();
  draw();
}

function describeModels() {
  describeWriter($("quiz-writer-hint"), $("quiz-writer").value, "subtler ones");
  describeJudge($("quiz-judge-hint"), $("quiz-judge").value);
}

function remove(item, row) {
  const { quiz } = drafts.current;
  undo.remove(row, "Removed a question.", "quiz", { ...quiz, items: quiz.items.filter((other) => other !== item) });
}

function useExamples() {
  const paste = Object.values(EXAMPLES)
    .map(({ story, ending }) => `${story} ${ending}`)
    .join("\n");
  const { title, choices, writer, judge } = drafts.current;
  if (drafts.current.paste !== paste) drafts.create({ paste, title, choices, writer, judge });
}

// Called with the first answer in hand. The quiz that it replaces joins the earlier ones.
function begin(quiz) {
  if (drafts.current.quiz?.items.length) drafts.keepCopy({});
  drafts.current.quiz = quiz;
  drawEarlier();
}

// A chat model is slow, so it gets one story at a time, and what it has made outlasts a Stop.
async function make(signal) {
  const draft = drafts.current;
  if (intake.isEmpty) throw new Error("Paste some finished stories first, or choose a file.");
  task.report("Reading the stories…");
  const { rows, unit } = await intake.read();
  signal.throwIfAborted();
  const idOf = (row) => `${unit} ${row.number}`;
  const stories = rows
    .filter((row) => !row.error)
    .map((row) => ({ id: idOf(row), story: row.text, ending: row.ending }));
  const unread = rows.filter((row) => row.error).map((row) => ({ id: idOf(row), reason: row.error }));
  if (!stories.length) throw new Error("None of the rows holds a story.");

  const request = {
    choices: Number(draft.choices),
    title: draft.title.trim() || null,
    model: $("quiz-writer").value,
    judge: $("quiz-judge").value,
  };
  const byRules = request.model === RULES;
  if (!byRules) await ready("writer", request.model, task, signal);
  await ready("judge", request.judge, task, signal);
  const step = byRules ? stories.length : 1;
  for (let done = 0; done < stories.length; done += step) {
    task.report(
      `Making questions: ${done} of ${countOf(stories.length, "story", "stories")} done…`,
      done,
      stories.length,
    );
    const seed = Math.floor(Math.random() * 1e9); // else every right ending would stand in the same place
    const made = await ask("api/quiz", {
      json: { ...request, stories: stories.slice(done, done + step), seed },
      signal,
    });
    if (done === 0) begin({ ...made, items: [], skipped: unread, warnings: byRules ? made.warnings : [] });
    const { items, skipped } = draft.quiz;
    items.push(...made.items);
    skipped.push(...made.skipped);
    draft.quiz.untried = Math.max(0, stories.length - done - step);
    undo.forget();
    drafts.save();
    draw();
  }
}

export function startQuiz() {
  fillMenu($("quiz-writer"), modelsOf("writer").filter(isChat));
  fillMenu($("quiz-judge"), modelsOf("judge"), BEST_JUDGE);
  drafts.bind($("quiz-form"));
  offerQuiz(() => drafts.current.quiz);
  drafts.resume();

  onSubmit($("quiz-form"), async () => {
    if (!task.isRunning && (await task.run(make))) reveal($("questions-title"));
  });
  $("quiz-examples").onclick = useExamples;
  $("quiz-writer").onchange = describeModels;
  $("quiz-judge").onchange = describeModels;
}
