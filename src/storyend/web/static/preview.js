// Shows how a file or a paste was read, with its real sheets and columns to choose from.

import { countOf, element } from "./dom.js";
import { message, skippedList } from "./messages.js";

const LAYOUTS = [
  ["", "as found"],
  ["lines", "one story a line"],
  ["paragraphs", "one story a paragraph"],
  ["sections", "one story under each heading"],
  ["single", "all one story"],
];

function menu(label, choices, value, onChoose) {
  const select = element("select", { onchange: () => onChoose(select.value) });
  select.append(...choices.map(([choice, text]) => new Option(text, choice, false, choice === value)));
  select.dataset.choice = label;
  return element("label", {}, label, select);
}

// Several columns may have been found for one part, such as a first and a last name. None may have been.
function columnMenu(label, preview, found, onChoose, none) {
  const choices = preview.columns.filter((name) => name.trim()).map((name) => [name, name]);
  const isOne = found.length === 1 && found[0].trim();
  if (none) choices.unshift(["", none]);
  if (isOne || (none && !found.length)) return menu(label, choices, found[0] ?? "", onChoose);
  const asFound = found.map((name) => name.trim() || "the one without a name").join(" + ") || "choose one";
  return menu(label, [["\t", asFound], ...choices], "\t", (name) => name !== "\t" && onChoose(name));
}

function storyControls(preview, options, choose) {
  const { sheet } = preview;
  const hasColumns = preview.header && preview.columns.length > 0;
  return [
    hasColumns &&
      columnMenu("Column of stories", preview, preview.text_columns, (name) => choose({ sheet, story_column: name })),
    menu("Layout", LAYOUTS, options.layout ?? "", (layout) => choose({ sheet, layout: layout || null })),
  ];
}

function endingControls(preview, options, choose) {
  const hasHeader = element("input", { type: "checkbox", checked: preview.header });
  hasHeader.onchange = () => choose({ sheet: options.sheet, header: hasHeader.checked });
  hasHeader.dataset.choice = "header";
  const hasColumns = preview.columns.length > 1;
  return [
    hasColumns &&
      columnMenu("Column of endings", preview, preview.text_columns, (name) =>
        choose({ ...options, ending_column: name }),
      ),
    hasColumns &&
      columnMenu(
        "Column of names",
        preview,
        preview.name_columns,
        (name) => choose({ ...options, name_column: name }),
        "none",
      ),
    element("label", { className: "check" }, hasHeader, "The first row is a header"),
  ];
}

function sampleTable({ columns, sample, text_columns }) {
  const cell = (name, text, index) =>
    element(name, { className: text_columns.includes(columns[index]) ? "used" : "" }, text);
  const header = element("tr", {}, ...columns.map((name, index) => cell("th", name.trim() || "(no name)", index)));
  const rows = sample.map((cells) => element("tr", {}, ...cells.map((text, index) => cell("td", text, index))));
  const table = element("table", {}, element("thead", {}, header), element("tbody", {}, ...rows));
  return element("div", { className: "sample", tabIndex: 0, role: "group", ariaLabel: "The first rows" }, table);
}

function findings(preview, holds) {
  if (preview.error) return [message("error", preview.error)];
  const bad = preview.rows.filter((row) => row.error);
  const sound = preview.rows.length - bad.length;
  let summary = `Found ${holds === "stories" ? countOf(sound, "story", "stories") : countOf(sound, "ending")}`;
  summary +=
    preview.total > preview.rows.length ? ` in the first ${preview.rows.length} of ${preview.total} rows.` : ".";
  if (preview.left_out.length) summary += ` Not read: ${preview.left_out.join(", ")}.`;
  const lines = bad.map((row) => [`${preview.unit} ${row.number}${row.name && ` (${row.name})`}`, row.error]);
  return [
    element("p", { className: "found" }, summary),
    ...preview.warnings.map((warning) => message("note", warning)),
    skippedList(`${countOf(bad.length, preview.unit)} cannot be used`, lines),
  ];
}

// `choose(options)` reads the same file again.
export function drawPreview(view, preview, { title, holds, options }, choose) {
  const focused = view.contains(document.activeElement) && document.activeElement.dataset.choice;
  const sheets = preview.sheets.map((name) => [name, name]);
  const controls = [
    sheets.length > 1 && menu("Sheet", sheets, preview.sheet, (sheet) => choose({ sheet })),
    ...(holds === "stories" ? storyControls : endingControls)(preview, options, choose),
  ];
  // Lines that were typed, and could be read in no other way, need only their count.
  const isPlain =
    !title && holds === "endings" && preview.columns.length < 2 && !preview.header && options.header == null;
  const details = isPlain
    ? []
    : [element("div", { className: "fields" }, ...controls), preview.sample.length > 0 && sampleTable(preview)];
  view.replaceChildren(
    element(
      "div",
      { className: "preview" },
      title,
      ...details,
      element("div", { role: "status" }, ...findings(preview, holds)),
    ),
  );
  if (focused) view.querySelector(`[data-choice="${focused}"]`)?.focus({ preventScroll: true });
}
