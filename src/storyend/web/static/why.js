// The explanation of one ending, which opens under it.

import { button, element } from "./dom.js";
import { ready } from "./models.js";
import { ask } from "./server.js";
import { Task } from "./task.js";

// The verdict and any warnings come first, and the parser's view is folded away.
function folded(html, judge) {
  // The server has escaped every word. Its style sheet is linked already, and inline ones are barred.
  const page = new DOMParser().parseFromString(html.replace(/<style>[^]*?<\/style>/, ""), "text/html");
  const explanation = page.querySelector(".storyend-explanation");
  explanation.querySelector(".verdicts").remove(); // it only quotes the ending
  const parts = [...explanation.children];
  const rest = parts.slice(parts.indexOf(explanation.querySelector("h3")));
  explanation.append(element("details", {}, element("summary", {}, "How the models read it"), ...rest));
  if (judge) explanation.querySelector(".verdict").after(element("p", { className: "hint" }, `Judged by ${judge}.`));
  return explanation;
}

export class Why {
  #openId = null;
  #status = element("div", { role: "status" });
  #body = element("div", { ariaLive: "polite" });
  #panel = element("div", { className: "why" }, this.#status, this.#body);
  #task = new Task(this.#status);

  constructor(redraw) {
    this.redraw = redraw;
  }

  // `about` has the `story`, the `text` of the ending, the `judge`, and the `writer` whose attention to show.
  button(id, about) {
    const made = button("Why?", () => this.#toggle(id, about), about.text);
    made.setAttribute("aria-expanded", id === this.#openId);
    return made;
  }

  panel(id) {
    return id === this.#openId ? this.#panel : null;
  }

  close() {
    this.#task.cancel();
    this.#openId = null;
    this.#body.replaceChildren();
  }

  #toggle(id, { story, text, judge, writer }) {
    const wasOpen = id === this.#openId;
    this.close();
    if (!wasOpen) this.#openId = id;
    this.redraw();
    if (wasOpen) return;
    this.#task.run(async (signal) => {
      if (judge) await ready("judge", judge, this.#task, signal);
      this.#task.report("Working it out…");
      const json = { story, endings: [text], model: writer, judge: judge || undefined, format: "html" };
      this.#body.replaceChildren(folded(await ask("api/explain", { json, as: "text", signal }), judge));
    });
  }
}
