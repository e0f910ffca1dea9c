// Taking a result away: to the clipboard, to a file or to paper.

import { button, element } from "./dom.js";
import { say } from "./messages.js";
import { ask } from "./server.js";

// A leading apostrophe keeps a spreadsheet from running the text as a formula.
function cell(value, delimiter) {
  if (typeof value !== "string") return value ?? "";
  const text = /^\s*[=+\-@]/.test(value) ? `'${value}` : value;
  return /["\r\n]/.test(text) || text.includes(delimiter) ? `"${text.replaceAll('"', '""')}"` : text;
}

function delimited({ columns, rows }, delimiter) {
  return [columns, ...rows].map((row) => `${row.map((value) => cell(value, delimiter)).join(delimiter)}\r\n`).join("");
}

export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // There is no `clipboard` on a page that is served over a school's network.
    const focused = document.activeElement;
    const field = document.body.appendChild(element("textarea", { value: text, className: "unseen" }));
    field.select();
    const isCopied = document.execCommand("copy");
    field.remove();
    focused.focus({ preventScroll: true });
    if (!isCopied) throw new Error("The browser does not let this page copy. Download it instead.");
  }
  return "Copied.";
}

export function save(name, content) {
  const href = URL.createObjectURL(new Blob([content]));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return `Downloaded ${name}.`;
}

// Prints this one of the place's results.
export function printOnly(result) {
  const others = [...document.querySelectorAll(".result")].filter((other) => other !== result);
  others.forEach((other) => other.classList.add("unprinted"));
  addEventListener("afterprint", () => others.forEach((other) => other.classList.remove("unprinted")), { once: true });
  print();
}

// `actions` maps each button's label to a function, which returns what to tell the user.
export function offer(toolbar, actions) {
  const status = element("div", { role: "status" });
  async function run(action) {
    try {
      const outcome = await action();
      status.replaceChildren(outcome ? element("p", { className: "hint" }, outcome) : "");
    } catch (error) {
      say(status, "error", error.message);
    }
  }
  toolbar.replaceChildren(
    ...Object.entries(actions).map(([label, action]) => button(label, () => run(action))),
    status,
  );
}

// `table()` gives `columns` and `rows`.
export function tableActions(name, table) {
  return {
    "Copy the table": () => copy(delimited(table(), "\t")),
    "Download for Excel": async () => save(`${name}.xlsx`, await ask("api/workbook", { json: table(), as: "blob" })),
    "Download CSV": () => save(`${name}.csv`, `\ufeff${delimited(table(), ",")}`),
  };
}
