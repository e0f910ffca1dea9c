// The browser's storage. If it is switched off or full, the page works on from memory, and says so.

import { $ } from "./dom.js";

const PREFIX = "storyend.";

class Store {
  #unsaved = new Map();

  // `name` is looked up at each use, since even that may be refused.
  constructor(name) {
    this.name = name;
  }

  get(key) {
    try {
      return JSON.parse(this.#unsaved.get(key) ?? window[this.name].getItem(PREFIX + key));
    } catch {
      return null;
    }
  }

  // The result is whether the value will outlast the page.
  set(key, value) {
    this.#unsaved.set(key, JSON.stringify(value));
    try {
      window[this.name].setItem(PREFIX + key, this.#unsaved.get(key));
      return this.#unsaved.delete(key);
    } catch {
      $("unsaved").hidden = false;
      return false;
    }
  }

  remove(key) {
    this.#unsaved.delete(key);
    try {
      window[this.name].removeItem(PREFIX + key);
    } catch {}
  }

  keys() {
    const keys = new Set(this.#unsaved.keys());
    try {
      for (const key of Object.keys(window[this.name])) {
        if (key.startsWith(PREFIX)) keys.add(key.slice(PREFIX.length));
      }
    } catch {}
    return [...keys];
  }
}

export const browserStore = new Store("localStorage");
export const tabStore = new Store("sessionStorage");

export function forgetEverything() {
  for (const store of [browserStore, tabStore]) store.keys().forEach((key) => store.remove(key));
}

// `crypto.randomUUID` is missing from a page that is served over a school's network.
export const newId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
