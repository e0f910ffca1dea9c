// The field that holds a story, with the examples and the way back from them.

import { $, button } from "./dom.js";
import { listEarlier } from "./earlier.js";
import { EXAMPLES } from "./examples.js";

// Shorter words are in every story.
const wordsOf = (text) => new Set(text.toLowerCase().match(/\p{L}{4,}/gu));

// Whether two texts are versions of one story: half of the shorter one's words are in the other.
export function isSameStory(one, other) {
  const [fewer, more] = [wordsOf(one), wordsOf(other)].sort((a, b) => a.size - b.size);
  return [...fewer].filter((word) => more.has(word)).length >= fewer.size / 2;
}

export class StoryField {
  // `results(draft)` describes a draft's results, if it has any.
  // A new draft takes over the fields in `carried`, and the field `unsent`, which holds endings that are not yet listed.
  constructor(place, drafts, { results, carried, unsent }) {
    Object.assign(this, { drafts, results, carried, unsent, input: $(`${place}-text`) });
    this.back = button("Back to my story", () => {
      drafts.open(this.#mine()?.id);
      this.input.focus();
    });
    const fresh = button("New story", () => {
      this.#begin("", false);
      this.input.focus();
    });
    const examples = Object.entries(EXAMPLES).map(([title, { story }]) =>
      button(title, () => this.#begin(story, true)),
    );
    $(`${place}-examples`).append(...examples, fresh, this.back);
    this.drawEarlier = listEarlier($(`${place}-earlier`), drafts, (draft) => this.#describe(draft));
  }

  get text() {
    return this.drafts.current.story.trim();
  }

  require() {
    if (this.text) return this.text;
    this.input.focus({ preventScroll: true });
    throw new Error("Type a story first, or pick one of the examples.");
  }

  draw() {
    this.back.hidden = !this.drafts.current.fromExample || !this.#mine();
    this.drawEarlier();
  }

  #begin(story, fromExample) {
    const left = this.drafts.current;
    if (!this.results(left) && !this.#isTyped(left)) this.drafts.discardCurrent();
    const fields = Object.fromEntries([...this.carried, this.unsent].map((name) => [name, left[name]]));
    this.drafts.create({ ...fields, story, fromExample });
  }

  // The last story that the user began, or failing that, the last example that they changed.
  #mine() {
    const typed = this.drafts.earlier().filter((draft) => this.#isTyped(draft));
    return typed.find((draft) => !draft.fromExample) ?? typed[0];
  }

  #isTyped({ story }) {
    return story.trim() && !Object.values(EXAMPLES).some((example) => example.story === story.trim());
  }

  #describe(draft) {
    const results = this.results(draft);
    if (results) return `${results}: ${draft.story}`;
    const unsent = draft[this.unsent]?.trim();
    return this.#isTyped(draft) || unsent ? draft.story.trim() || unsent : "";
  }
}
