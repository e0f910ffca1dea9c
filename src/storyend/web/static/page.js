// Starts the three places, and shows the one that the address names.

import { startClass } from "./class.js";
import { $ } from "./dom.js";
import { migrate } from "./migration.js";
import { fetchModels } from "./models.js";
import { startQuiz } from "./quiz.js";
import { forgetEverything } from "./storage.js";
import { startStory } from "./story.js";
import { startUpload } from "./upload.js";

function showPlace() {
  const links = [...document.querySelectorAll("nav a")];
  const current = links.find((link) => link.hash === location.hash) ?? links[0];
  for (const link of links) {
    link.setAttribute("aria-current", link === current ? "page" : "false");
    $(`${link.hash.slice(1)}-place`).hidden = link !== current;
  }
  document.title = `${current.textContent} · storyend`;
}

// The second click of a double click would land on whatever has taken the button's place.
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", ignoreSecondClick, { capture: true });
addEventListener("hashchange", showPlace);
$("forget").onclick = () => {
  if (!confirm("Delete every story, class and quiz that this browser has saved?")) return;
  forgetEverything();
  location.reload();
};

migrate();
await fetchModels();
showPlace(); // only now, so that nothing can be typed before there is a draft to keep it
startStory();
startUpload();
startClass();
startQuiz();
