// Text that is pasted, or a file that is chosen. The server reads both in the same way, and the user sees how.

import { $, button, element } from "./dom.js";
import { say } from "./messages.js";
import { drawPreview } from "./preview.js";
import { ask, query } from "./server.js";

const LARGEST_BYTES = 10_000_000;
const TYPING_MILLISECONDS = 300;
const PASTE_NAME = "Your text.txt";

export class Intake {
  #file = null;
  #options = {};
  #reading = null;
  #controller = new AbortController();
  #timer = null;

  // `holds` is stories or endings. The place may lack the field to paste in, or the one for a file.
  constructor(place, holds, onChange = () => {}) {
    Object.assign(this, {
      holds,
      onChange,
      paste: $(`${place}-paste`),
      chooser: $(`${place}-file`),
      view: $(`${place}-preview`),
    });
    this.paste?.addEventListener("input", () => {
      this.#start(null);
      this.#timer = setTimeout(() => this.#preview(), TYPING_MILLISECONDS);
    });
    this.chooser?.addEventListener("change", () => {
      if (!this.chooser.files.length) return;
      this.#start(this.chooser.files[0]);
      this.chooser.value = ""; // so that the same file can be chosen again, once it has been mended
      this.#preview();
    });
  }

  get file() {
    return this.#file;
  }

  get isEmpty() {
    return !this.#file && !this.paste?.value.trim();
  }

  reset() {
    this.#start(null);
    this.#preview();
  }

  // The preview, once it has come. `text` is the paste that it was made of, if it was.
  async read() {
    clearTimeout(this.#timer);
    this.#reading ??= this.#fetch();
    const preview = await this.#reading;
    if (preview.error) throw new Error(preview.error);
    if (preview.total > preview.rows.length && this.paste) {
      throw new Error(`The page takes ${preview.rows.length} rows at most. Split them, or use the command line.`);
    }
    return preview;
  }

  // Empties the field once its rows have been taken. Whatever was typed meanwhile stays.
  taken(preview) {
    if (preview.text === null) {
      this.reset();
    } else if (this.paste.value === preview.text) {
      this.paste.value = "";
      this.paste.dispatchEvent(new Event("input"));
      this.reset();
    }
  }

  // No choice that was made for one file carries over to the next.
  #start(file) {
    this.#file = file;
    this.#choose({});
    if (file) say(this.view, "waiting", `Reading ${file.name}…`);
  }

  #choose(options) {
    clearTimeout(this.#timer);
    this.#controller.abort();
    this.#controller = new AbortController();
    this.#options = options;
    this.#reading = null;
    this.onChange();
  }

  #preview() {
    if (this.isEmpty) this.view.replaceChildren();
    else this.read().catch(() => {}); // the view shows what went wrong
  }

  async #fetch() {
    const { signal } = this.#controller;
    const text = this.#file ? null : this.paste.value;
    // The byte order mark leaves no encoding to be guessed.
    const file = this.#file ?? new File(["\ufeff", text], PASTE_NAME);
    try {
      if (file.size > LARGEST_BYTES)
        throw new Error(`${file.name} is larger than 10 MB. Split it, or use the command line.`);
      const preview = await ask(`api/preview?${query({ ...this.#options, name: file.name, holds: this.holds })}`, {
        file,
        signal,
      });
      preview.error = preview.error?.replace(PASTE_NAME, "The text");
      this.#draw(preview);
      return { ...preview, text };
    } catch (error) {
      if (signal.aborted) throw new Error("The text changed while it was being read. Please try again.");
      this.#reading = null;
      say(this.view, "error", error.message);
      throw error;
    }
  }

  #draw(preview) {
    const title =
      this.#file &&
      element("p", { className: "file" }, element("b", {}, this.#file.name), this.paste && this.#dropButton());
    drawPreview(this.view, preview, { title, holds: this.holds, options: this.#options }, (options) => {
      this.#choose(options);
      this.#preview();
    });
    if (preview.error && this.#file) this.view.scrollIntoView({ block: "nearest" });
  }

  #dropButton() {
    return button("Put the file away", () => {
      this.reset();
      this.paste.focus();
    });
  }
}
