// A spreadsheet: sending it, watching it, and fetching it back.

import { $, ask, mood, recall, remember, say } from "./common.js";

const LARGEST = 10_000_000;
let current = null;

function watching(id) {
  current = id;
  $("cancel").hidden = !id;
  $("progress").hidden = !id;
  $("upload").ariaDisabled = String(Boolean(id));
}

async function follow(id) {
  watching(id);
  remember("upload", id);
  while (current === id) {
    const job = await (await ask(`api/uploads/${id}`)).json();
    if (current !== id) return;
    if (job.state === "failed") {
      $("upload-options").open ||= /--(story-column|sheet|layout)/.test(job.error);
      throw new Error(job.error);
    }
    if (job.state === "done") {
      Object.assign($("download"), { href: `api/uploads/${id}/file`, hidden: false });
      say($("upload-status"), "done", `${job.name}: ${job.summary}`, ...job.warnings);
      return watching(null);
    }
    if (job.total) Object.assign($("progress"), { max: job.total, value: job.done });
    say($("upload-status"), "waiting", job.total ? `Done ${job.done} of ${job.total} stories…` : `Reading ${job.name}…`);
    await new Promise((resume) => setTimeout(resume, 400));
  }
}

function stop(kind, ...messages) {
  watching(null);
  remember("upload", null);
  say($("upload-status"), kind, ...messages);
}

async function send() {
  const [file] = $("file").files;
  if (!file) throw new Error("Choose a file first.");
  if (file.size > LARGEST) throw new Error("That file is larger than 10 MB. Split it, or use the command line.");
  const options = {
    name: file.name, model: $("writer").value, mood: mood(),
    story_column: $("story-column").value.trim(), sheet: $("sheet").value.trim(), layout: $("layout").value,
  };
  const query = new URLSearchParams(Object.entries(options).filter(([, value]) => value));
  $("download").hidden = true;
  $("progress").removeAttribute("value");
  say($("upload-status"), "waiting", `Sending ${file.name}…`);
  const headers = { "Content-Type": "application/octet-stream" };
  const job = await (await ask(`api/uploads?${query}`, { method: "POST", headers, body: file })).json();
  await follow(job.id);
}

$("upload-form").onsubmit = (event) => {
  event.preventDefault();
  if (!current) send().catch((error) => stop("error", error.message));
};

$("cancel").onclick = () => {
  ask(`api/uploads/${current}`, { method: "DELETE" }).catch(() => {});
  stop("done", "Stopped.");
  $("upload").focus();
};

// After a reload, go on watching. The server may since have forgotten the file.
if (recall("upload", null)) follow(recall("upload")).catch(() => stop(""));
