// A whole spreadsheet of stories: sending it, watching it, and fetching it back.

import { $, countOf, onSubmit } from "./dom.js";
import { Intake } from "./intake.js";
import { message, skippedList } from "./messages.js";
import { ready, steeringFor } from "./models.js";
import { ask, askPatiently, pause, query } from "./server.js";
import { browserStore, tabStore } from "./storage.js";
import { offer, save } from "./takeaway.js";
import { Task } from "./task.js";

const POLL_MILLISECONDS = 400;
const LOST = "The server no longer has this file, perhaps because it was restarted. Send it again.";

// The last progress that the server gave, which names the file and the model.
let job = null;
const task = new Task($("upload-status"), [$("upload")], stop);
const intake = new Intake("upload", "stories", () => task.isRunning || show(null));

function show(progress) {
  job = progress;
  for (const store of [tabStore, browserStore]) store.set("job", job);
  const isDone = job?.state === "done";
  $("upload-result").hidden = !isDone;
  if (!isDone) return;
  const warnings = job.warnings.filter((warning) => !warning.startsWith("skipped ")); // the list has them all
  const skipped = job.skipped_rows.map(({ number, reason }) => [`${job.unit} ${number}`, reason]);
  $("upload-summary").replaceChildren(
    message("done", `${job.name}: ${job.summary} Written by ${job.model}.`),
    ...warnings.map((warning) => message("note", warning)),
    skippedList(`${countOf(skipped.length, job.unit)} without an ending`, skipped) ?? "",
  );
  offer($("upload-tools"), { Download: download });
}

function stop() {
  if (job) ask(`api/uploads/${job.id}`, { method: "DELETE", as: "text" }).catch(() => {});
  show(null);
}

function explainLoss(error) {
  throw error.status === 404 ? new Error(LOST) : error;
}

async function download() {
  const { id, name } = job;
  const content = await ask(`api/uploads/${id}/file`, { as: "blob" }).catch(explainLoss);
  const [, stem, suffix] = name.match(/^(.*)\.(\w+)$/s);
  return save(`${stem}-endings.${/^[ct]sv$/i.test(suffix) ? suffix : "xlsx"}`, content);
}

// The job goes on while the connection is down, so the page waits for it to come back.
async function follow(signal) {
  const onWait = () => task.report("The server does not answer. Still trying…");
  try {
    while (job.state !== "done") {
      if (job.state === "failed") throw new Error(job.error);
      task.report(
        job.total ? `Writing for ${job.name}: ${job.done} of ${job.total} done…` : `Reading ${job.name}…`,
        job.done,
        job.total,
      );
      await pause(POLL_MILLISECONDS);
      signal.throwIfAborted();
      show(await askPatiently(`api/uploads/${job.id}`, { signal }, onWait).catch(explainLoss));
    }
  } catch (error) {
    if (!signal.aborted) show(null);
    throw error;
  }
}

async function send(signal) {
  const { file } = intake;
  if (!file) throw new Error("Choose a file first.");
  show(null);
  const model = $("writer").value;
  const { instruction, mood } = $("story-form").elements;
  const { steering, notes } = steeringFor(model, { instruction: instruction.value, mood: mood.value });
  task.report(`Reading ${file.name}…`);
  const { options } = await intake.read();
  signal.throwIfAborted();
  await ready("writer", model, task, signal);
  task.report(`Sending ${file.name}…`);
  // Not cut off by a Stop, since only its answer says which job to stop.
  const started = await ask(`api/uploads?${query({ name: file.name, model, ...options, ...steering })}`, { file });
  if (signal.aborted) return void ask(`api/uploads/${started.id}`, { method: "DELETE", as: "text" }).catch(() => {});
  show(started);
  await follow(signal);
  $("upload-result").scrollIntoView({ block: "nearest" });
  return notes;
}

export function startUpload() {
  onSubmit($("upload-form"), () => task.isRunning || task.run(send));
  const saved = tabStore.get("job") ?? browserStore.get("job");
  if (!saved) return;
  show(saved);
  task.run(follow);
}
