// Requests to this page's own server.

const RETRY_MILLISECONDS = 1000;

class Unreachable extends Error {
  constructor() {
    super("The server does not answer. Check that it is still running, and try again. Your text is safe.");
  }
}

// Tells a lost connection from a Stop. Either may come while the answer is being read.
async function connected(promise, signal) {
  try {
    const result = await promise;
    signal?.throwIfAborted();
    return result;
  } catch {
    signal?.throwIfAborted();
    throw new Unreachable();
  }
}

// A browser will not read a file that has been saved again since it was chosen.
async function bytesOf(file) {
  try {
    return await file.arrayBuffer();
  } catch {
    throw new Error(`${file.name} has been changed or moved. Choose it again.`);
  }
}

async function request(path, { method, json, file, signal }) {
  const options = { method, signal };
  if (json)
    Object.assign(options, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(json),
    });
  if (file)
    Object.assign(options, {
      method: "POST",
      headers: { "Content-Type": "application/octet-stream" },
      body: await bytesOf(file),
    });
  const answer = await connected(fetch(path, options), signal);
  if (answer.ok) return answer;
  const { detail } = await answer.json().catch(() => ({}));
  if (!detail && answer.status > 501) throw new Unreachable(); // a proxy's own page
  throw Object.assign(new Error(detail ?? "Something went wrong on the server. Please try again."), {
    status: answer.status,
  });
}

// `as` is json, text or blob.
export async function ask(path, { as = "json", ...options } = {}) {
  const answer = await request(path, options);
  return connected(answer[as](), options.signal);
}

// Calls `onEvent` with the data of each server-sent event, and returns that of the last one, `done`.
export async function stream(path, options, onEvent) {
  const answer = await request(path, options);
  const reader = answer.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  while (true) {
    const { value, done } = await connected(reader.read(), options.signal);
    if (done) throw new Unreachable();
    const events = (unread + value).split("\n\n");
    unread = events.pop();
    for (const event of events) {
      const [, name, text] = event.match(/^event: (\w+)\ndata: (.*)$/);
      const data = JSON.parse(text);
      if (name === "error") throw new Error(data.detail);
      if (name === "done") return data;
      onEvent(data);
    }
  }
}

export const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

// Asks again for as long as the server does not answer.
export async function askPatiently(path, options, onWait) {
  while (true) {
    try {
      return await ask(path, options);
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error;
      onWait();
      await pause(RETRY_MILLISECONDS);
    }
  }
}

export const query = (options) => new URLSearchParams(Object.entries(options).filter(([, value]) => value != null));
