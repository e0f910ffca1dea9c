// A draft is a story with everything that was typed for it, and every result that was made of it.
// Each has its own key in the browser's storage. A tab also keeps a copy of the one that it shows.

import { browserStore, newId, tabStore } from "./storage.js";

export class Drafts {
  // `blank` has a new draft's fields. `onOpen` is called whenever another draft becomes the current one.
  constructor(place, blank, onOpen) {
    this.place = place;
    this.blank = blank;
    this.onOpen = onOpen;
  }

  // Opens this tab's draft, or in a new tab the last one that was used.
  resume() {
    const own = tabStore.get(this.place);
    this.#show(own ?? this.#stored(browserStore.get(`last.${this.place}`)) ?? {});
    if (own && this.#wasChangedElsewhere(this.current)) this.save();
  }

  open(id) {
    const stored = this.#stored(id);
    if (stored) this.#show(stored);
  }

  create(fields) {
    this.#show({ ...fields, id: newId() });
    this.save();
  }

  // If another tab has saved this draft meanwhile, both versions are kept.
  save() {
    const draft = this.current;
    if (this.#wasChangedElsewhere(draft)) draft.id = newId();
    this.#store(draft);
    this.#markAsCurrent();
  }

  // Keeps the current draft as it is among the earlier ones, but for `fields`.
  keepCopy(fields) {
    this.#store({ ...this.current, ...fields, id: newId() });
  }

  // Without the current one; the newest first.
  earlier() {
    const keys = browserStore.keys().filter((key) => key.startsWith(this.#key("")));
    const drafts = keys.map((key) => browserStore.get(key)).filter((draft) => draft && draft.id !== this.current.id);
    return drafts.sort((one, other) => other.time - one.time);
  }

  discard(id) {
    browserStore.remove(this.#key(id));
  }

  // Unless another tab has since put work into it.
  discardCurrent() {
    if (!this.#wasChangedElsewhere(this.current)) this.discard(this.current.id);
  }

  // Keeps each named field of the forms in the draft, as it is typed.
  bind(...forms) {
    this.fields = forms.flatMap((form) => [...form.querySelectorAll("[name]")]);
    for (const field of this.fields) {
      field.addEventListener("input", () => {
        this.current[field.name] = field.value;
        this.save();
      });
    }
  }

  // A menu that lacks the saved choice, as on a server with other models, keeps its default.
  fillFields() {
    for (const field of this.fields) {
      const value = this.current[field.name];
      if (field.type === "radio") field.checked = field.value === value;
      else if (!field.options || [...field.options].some((option) => option.value === value)) field.value = value;
    }
  }

  #show(fields) {
    this.current = { ...structuredClone(this.blank), id: newId(), ...fields };
    this.#markAsCurrent();
    this.fillFields();
    this.onOpen();
  }

  #markAsCurrent() {
    tabStore.set(this.place, this.current);
    browserStore.set(`last.${this.place}`, this.current.id);
  }

  #store(draft) {
    browserStore.set(this.#key(draft.id), Object.assign(draft, { version: newId(), time: Date.now() }));
  }

  #wasChangedElsewhere(draft) {
    const stored = this.#stored(draft.id);
    return stored !== null && stored.version !== draft.version;
  }

  #stored(id) {
    return browserStore.get(this.#key(id));
  }

  #key(id) {
    return `draft.${this.place}.${id}`;
  }
}
