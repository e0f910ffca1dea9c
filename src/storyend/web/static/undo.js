// Takes back changes to a draft's results, the last one first.

import { $, button, element } from "./dom.js";

export class Undo {
  #steps = [];

  // `onChange` redraws. `heading` gets the keyboard when there is nothing more to undo.
  constructor(bar, heading, drafts, onChange) {
    Object.assign(this, { bar, heading, drafts, onChange });
  }

  // Call it before the change, with the names of the fields that will be given new values.
  offer(text, ...names) {
    const fields = Object.fromEntries(names.map((name) => [name, this.drafts.current[name]]));
    this.#steps.push({ text, fields });
    this.#draw();
  }

  // Call it when something is added that an Undo would take away again.
  forget() {
    this.#steps = [];
    this.#draw();
  }

  // Removes a row's item by giving the draft's field `name` the value `rest`. The keyboard goes to the next row.
  remove(row, text, name, rest) {
    const nextId = (row.nextElementSibling ?? row.previousElementSibling)?.id;
    this.offer(text, name);
    this.drafts.current[name] = rest;
    this.drafts.save();
    this.onChange();
    ($(nextId) ?? this.heading).focus({ preventScroll: true });
  }

  #restore() {
    Object.assign(this.drafts.current, this.#steps.pop().fields);
    this.drafts.save();
    this.onChange();
    this.#draw();
    (this.bar.querySelector("button") ?? this.heading).focus({ preventScroll: true });
  }

  #draw() {
    const last = this.#steps.at(-1);
    this.bar.replaceChildren();
    if (last)
      this.bar.append(
        element(
          "p",
          { className: "message done" },
          element("span", {}, last.text),
          button("Undo", () => this.#restore()),
        ),
      );
  }
}
