// Making and replacing elements. Users' text only ever goes into text nodes.

export const $ = (id) => document.getElementById(id);

// A child that is null, false or empty is left out.
export function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// `subject` tells a screen reader which of many like buttons this is.
export function button(label, onclick, subject = "") {
  const made = element("button", { type: "button", onclick }, label);
  if (subject) made.setAttribute("aria-label", `${label}: ${shortened(subject)}`);
  return made;
}

// If the keyboard was on one of the old children's buttons, it goes to the same button among the new ones.
export function redraw(list, children) {
  const focused = list.contains(document.activeElement) ? document.activeElement : null;
  const rowId = focused?.closest("li[id]")?.id;
  list.replaceChildren(...children);
  if (!rowId || !$(rowId)) return;
  const twin = [...$(rowId).querySelectorAll("button")].find((other) => other.textContent === focused.textContent);
  (twin ?? $(rowId)).focus({ preventScroll: true });
}

// Moves the keyboard and the eye to a result's heading, unless the user is typing.
export function reveal(heading) {
  const isTyping = document.activeElement.matches("textarea, input[type=text], select");
  if (isTyping) return;
  heading.focus({ preventScroll: true });
  if (heading.getBoundingClientRect().top < 0 || heading.getBoundingClientRect().top > innerHeight / 2)
    heading.scrollIntoView();
}

export function onSubmit(form, action) {
  form.onsubmit = (event) => {
    event.preventDefault();
    action();
  };
  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    action();
  };
}

export const shortened = (text, length = 60) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
export const countOf = (count, noun, plural = `${noun}s`) => `${count} ${count === 1 ? noun : plural}`;

export function percent(share) {
  if (share > 0 && share < 0.005) return "<1%";
  return `${Math.round(100 * share)}%`;
}

export function bar(share, label) {
  const fill = element("span");
  fill.style.width = `${100 * share}%`;
  return element(
    "span",
    { className: "measure" },
    element("span", { className: "bar" }, fill),
    element("span", { className: "share" }, label),
  );
}
