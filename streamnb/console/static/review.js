// The review view: take a message, save its labels, undo.

import { call } from "./api.js";
import { Card } from "./card.js";
import { $, element, fill, span } from "./dom.js";
import { say } from "./words.js";

let card = null;
let busy = false;
let listed = null;
let latest = Promise.resolve();

/** Requests go one after another, so that a slow poll never overwrites a newer answer. */
function send(path, body = {}) {
  const request = () => {
    const filter = { query: $("search").value, flagged: $("flagged").checked, showing: card?.item.key };
    return call(path, { analyst: localStorage.analyst, ...filter, ...body }).then(show);
  };
  return (latest = latest.then(request, request));
}

/** Keys are ignored until the answer comes: they were meant for a message that is about to change. */
async function act(path, body) {
  if (busy) return;
  $("card").ariaBusy = busy = true;
  try {
    await send(path, body);
    refuse(null);
  } catch (error) {
    if (error.code === "lease_lost") await send("next");
    refuse(error.message);
  } finally {
    $("card").ariaBusy = busy = false;
    fill($("save").firstChild, say("save"));
  }
}

function refuse(message) {
  fill($("refusal"), message);
  $("refusal").hidden = !message;
  // With nothing left to review the card is hidden, and an undo can still be refused.
  if (card) $("save").before($("refusal"));
  else $("empty").after($("refusal"));
}

function save() {
  if (!card || busy) return;
  if (!Object.keys(card.labels).length) return refuse(say("chooseFirst"));
  fill($("save").firstChild, say("saving"));
  act("label", { key: card.item.key, labels: card.labels });
}

const skip = () => card && act("skip", { key: card.item.key });
const undo = (key = $("undo").value) => key && act("undo", { key });

function show({ item, history, waiting, flagged, matching }) {
  if (item?.key !== card?.item.key) card = item && new Card(item, save);
  $("card").hidden = !card;
  $("empty").hidden = Boolean(card);
  fill($("empty"), say(matching === null ? "nothingWaiting" : "nothingMatches"));
  fill($("waiting"), matching === null ? say("waiting", waiting, flagged) : say("matching", matching, waiting));
  showHistory(history);
}

function showHistory(history) {
  const described = JSON.stringify(history);
  if (described === listed) return;
  listed = described;
  $("undo").value = history[0]?.key ?? "";
  $("undo").disabled = !history.length;
  const entries = history.map(({ key, text, labels }) =>
    element(
      "li",
      {},
      element("p", { title: text, lang: "zh-CN" }, text),
      element(
        "div",
        {},
        labels.map((label) => span("tag", label)),
        span("outcome good", `✓ ${say("saved")}`),
        element("button", { className: "plain", onclick: () => undo(key) }, say("undo")),
      ),
    ),
  );
  fill($("history"), entries.length ? entries : element("li", { className: "quiet" }, say("noLabelsYet")));
}

function onKey(event) {
  const typing = event.target.matches("input:not([type=checkbox]), dialog *");
  if (typing || $("review-view").hidden || event.altKey || event.repeat) return;
  const key = event.key.toLowerCase();
  if ((event.ctrlKey || event.metaKey) && key !== "z") return;
  // Enter on a control that was reached with Tab presses that control.
  if (key === "enter" && event.target.matches("button, a") && tabbed) return;
  tabbed = key === "tab" || (key === "shift" && tabbed);
  const command = { enter: save, s: skip, z: undo, "/": () => $("search").select() }[key];
  command?.();
  if (command || (!busy && card?.press(key))) event.preventDefault();
}

export const refresh = () => localStorage.analyst && send("next");

export function search(term) {
  $("search").value = term;
  location.hash = "review";
}

let tabbed = false;
addEventListener("pointerdown", () => (tabbed = false));
addEventListener("keydown", onKey);
$("save").onclick = save;
$("skip").onclick = skip;
$("undo").onclick = () => undo();
$("flagged").onchange = refresh;
$("search").oninput = refresh;
$("search-form").onsubmit = (event) => {
  event.preventDefault();
  $("search").blur();
  act("next");
};
