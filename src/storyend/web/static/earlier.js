// The list of a place's earlier drafts.

import { button, element, shortened } from "./dom.js";

// `describe(draft)` gives its first words, or nothing for a draft that holds no work.
export function listEarlier(details, drafts, describe) {
  const summary = details.querySelector("summary");
  const list = details.appendChild(element("ul"));

  function row(draft) {
    const title = shortened(describe(draft), 90);
    const time = new Date(draft.time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    function open() {
      drafts.open(draft.id);
      details.open = false;
      summary.focus();
    }
    function discard() {
      if (!confirm(`Delete “${title}” for good?`)) return;
      drafts.discard(draft.id);
      draw();
      summary.focus();
    }
    const label = element("span", {}, title, element("small", {}, time));
    return element("li", {}, label, button("Open", open, title), button("Delete", discard, title));
  }

  function draw() {
    const rows = drafts.earlier().filter(describe).map(row);
    list.replaceChildren(...(rows.length ? rows : [element("li", { className: "hint" }, "There are none yet.")]));
  }

  summary.onclick = draw;
  return draw;
}
