// End my story: connects the place's controls.

import { $, onSubmit } from "./dom.js";
import { fillMenu, modelsOf } from "./models.js";
import { add, changed, describeModels, drafts, field, ranking, reading } from "./story-list.js";
import { addAndRank, rank } from "./story-ranking.js";
import { offerEndings } from "./story-view.js";
import { write } from "./story-writing.js";

export function startStory() {
  fillMenu($("writer"), modelsOf("writer"));
  fillMenu($("judge"), modelsOf("judge"));
  drafts.bind($("story-form"), $("own-form"));
  offerEndings(() => drafts.current);
  drafts.resume();

  onSubmit($("story-form"), () => write(false));
  onSubmit($("own-form"), addAndRank);
  $("more").onclick = () => write(true);
  $("story-update").onclick = () => {
    if (!field.text) return field.input.focus();
    add(field.text, []);
    $("finished-title").focus({ preventScroll: true });
    if ($("judge").value) ranking.run(rank);
  };
  field.input.addEventListener("input", changed);
  $("writer").onchange = describeModels;
  $("judge").onchange = () => {
    describeModels();
    changed();
    if (!reading.isRunning) ranking.run(rank);
  };
}
