// Everything on the page is built from nodes, never from markup, so message text stays text.

import { say } from "./words.js";

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  fill(node, ...children);
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat().filter((child) => child || child === 0));
}

export const span = (className, ...children) => element("span", { className }, ...children);

export const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));

export const percent = (share, digits = 0) => (share == null ? "–" : `${(100 * share).toFixed(digits)}%`);

export function marked(runs) {
  return runs.map(({ text, level }) => {
    const className = `${level > 0 ? "for" : "against"} level-${Math.abs(level)}`;
    return level ? element("mark", { className }, text) : text;
  });
}

export function legend(label) {
  return ["for", "against"].map((side) => element("mark", { className: `${side} level-2` }, say(side, label)));
}

/** Ask for one line, and go on asking until there is an answer. */
export async function ask(title, note, properties) {
  fill($("question-title"), title);
  fill($("question-note"), note);
  Object.assign($("answer"), { type: "text", value: "", maxLength: 500 }, properties);
  do {
    $("question").showModal();
    await new Promise((onclose) => Object.assign($("question"), { onclose }));
  } while (!$("answer").value.trim());
  return $("answer").value.trim();
}
