// Work on the server that the user waits for, with its progress, its Stop button and its outcome.

import { button, element } from "./dom.js";
import { plain, say } from "./messages.js";

export class Task {
  #controller = null;

  // `buttons` start this task. They stay focusable while it runs, so that a keyboard keeps its place.
  constructor(status, buttons = [], onStop = () => {}) {
    this.status = status;
    this.buttons = buttons;
    this.text = element("span");
    this.bar = element("progress", { ariaLabel: "Progress" });
    const stop = button("Stop", () => {
      this.cancel();
      say(status, "done", "Stopped.");
      buttons[0]?.focus({ preventScroll: true });
      onStop();
    });
    this.waiting = element("div", { className: "message waiting" }, this.text, stop, this.bar);
  }

  get isRunning() {
    return this.#controller !== null;
  }

  // Replaces any earlier work. `work(signal)` may return notes for the user. The result is whether it succeeded.
  async run(work) {
    this.cancel();
    const controller = new AbortController();
    this.#setController(controller);
    try {
      const notes = await work(controller.signal);
      if (!controller.signal.aborted) say(this.status, "note", ...(notes ?? []));
      return !controller.signal.aborted;
    } catch (error) {
      if (!controller.signal.aborted) say(this.status, "error", error.message);
      return false;
    } finally {
      if (this.#controller === controller) this.#setController(null);
    }
  }

  report(text, done = 0, total = 0) {
    if (this.text.textContent !== plain(text)) this.text.textContent = plain(text);
    Object.assign(this.bar, { hidden: !total, max: total || 1, value: done });
    if (!this.status.contains(this.waiting)) this.status.replaceChildren(this.waiting);
  }

  // Closing the connection is what stops the server's work.
  cancel() {
    this.#controller?.abort();
    this.#setController(null);
    this.status.replaceChildren();
  }

  #setController(controller) {
    this.#controller = controller;
    for (const starter of this.buttons) starter.setAttribute("aria-disabled", this.isRunning);
  }
}
