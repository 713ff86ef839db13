// The frame: language, analyst, the three views, and the poll that keeps them current.

import { call } from "./api.js";
import { $, ask, fill } from "./dom.js";
import * as review from "./review.js";
import * as trial from "./trial.js";
import * as watch from "./watch.js";
import { language, say } from "./words.js";

const POLL_MS = 2000;
const views = { review, watch, try: trial };
const viewName = () => (Object.hasOwn(views, location.hash.slice(1)) ? location.hash.slice(1) : "review");

function showState({ name, ready, labels }) {
  fill($("model-name"), name);
  fill($("model-state"), say(ready ? "modelReady" : "modelWaiting", labels));
  $("model-state").classList.toggle("ready", ready);
}

async function refresh() {
  let trouble;
  try {
    const state = await call("state");
    showState(state);
    trouble = state.trouble && say("behind", state.trouble);
    if (viewName() === "review" && !localStorage.analyst) await askForName();
    await views[viewName()].refresh();
  } catch (error) {
    trouble = error.message;
  }
  fill($("trouble"), trouble);
  $("trouble").hidden = !trouble;
}

async function askForName() {
  if ($("question").open) return;
  const value = localStorage.analyst ?? "";
  localStorage.analyst = await ask(say("yourName"), say("nameNote"), { value, maxLength: 64 });
  fill($("analyst"), localStorage.analyst);
}

function route() {
  for (const name of Object.keys(views)) $(`${name}-view`).hidden = name !== viewName();
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${viewName()}` ? "page" : null;
  }
  document.title = `${say(viewName())} · streamnb`;
  return refresh();
}

document.documentElement.lang = language;
for (const node of document.querySelectorAll("[data-say]")) fill(node, say(node.dataset.say));
for (const node of document.querySelectorAll("[data-hint]")) node.placeholder = node.ariaLabel = say(node.dataset.hint);
fill($("analyst"), localStorage.analyst);
$("analyst").onclick = () => askForName().then(refresh);
$("language").onclick = () => {
  localStorage.language = language === "en" ? "zh-CN" : "en";
  location.reload();
};
addEventListener("hashchange", route);

await route();
for (;;) {
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  // A hidden tab lets its lease run out, so that someone else gets the message.
  if (!document.hidden) await refresh();
}
