// One message with its questions, and what the analyst has chosen so far.

import { $, element, fill, legend, marked, percent, span } from "./dom.js";
import { language, say } from "./words.js";

// S, Z and N are commands, and O looks like 0.
const KEYS = [..."1234567890qwertyuipadfghjkl"];
const LONG_TEXT = 140;

/** A class keeps its key when others arrive, because fingers learn the keys. */
function inLearnedOrder({ name, classes, open }) {
  if (!open) return classes;
  const slot = `order:${name}`;
  const known = JSON.parse(localStorage[slot] ?? "[]").filter((label) => classes.includes(label));
  const order = [...new Set([...known, ...classes])];
  localStorage[slot] = JSON.stringify(order);
  return order;
}

export class Card {
  constructor(item, onComplete) {
    this.item = item;
    this.tasks = item.tasks.map((task) => ({
      ...task,
      classes: inLearnedOrder(task),
      chosen: task.standing,
      suggested: task.leading,
    }));
    this.active = Math.max(0, this.tasks.findIndex((task) => !task.chosen));
    this.onComplete = onComplete;
    this.drawFacts();
    this.draw();
    $("text").scrollTop = 0;
  }

  /** What Enter would save: a name that is being typed, each choice, or else the suggestion. */
  get labels() {
    const typed = (index) => $("tasks").children[index].querySelector("input")?.value.trim();
    const answers = this.tasks.map((task, index) => [task.name, typed(index) || (task.chosen ?? task.suggested)]);
    return Object.fromEntries(answers.filter(([, label]) => label != null));
  }

  choose(index, label) {
    const task = this.tasks[index];
    task.chosen = label;
    if (!task.classes.includes(label)) task.classes.push(label);
    const waiting = this.tasks.findIndex((other) => !other.chosen && !other.passed);
    this.active = waiting < 0 ? index : waiting;
    this.draw();
    if (waiting < 0) this.onComplete();
  }

  /** Act on a key, and say whether it meant anything. */
  press(key) {
    const task = this.tasks[this.active];
    const step = { arrowdown: 1, arrowup: -1 }[key];
    const label = task.classes[KEYS.indexOf(key)];
    if (label) this.choose(this.active, label);
    else if (key === "n") this.type(this.active);
    else if (step && this.tasks.length > 1) this.move(step);
    else if (key === "backspace" && this.tasks.length > 1) this.pass(task);
    else return false;
    return true;
  }

  move(step) {
    this.active = (this.active + step + this.tasks.length) % this.tasks.length;
    this.draw();
  }

  pass(task) {
    Object.assign(task, { chosen: task.standing, suggested: null, passed: true });
    this.move(1);
  }

  /** Type a class's name: a new one, or one of too many to have a key. */
  type(index) {
    const task = this.tasks[index];
    const names = element("datalist", { id: "names" }, task.classes.map((value) => element("option", { value })));
    const input = element("input", { ariaLabel: say("className"), placeholder: say("className") });
    input.setAttribute("list", names.id);
    input.onkeydown = (event) => {
      // Enter and Escape belong to the input method while it composes; Safari says so only by keyCode.
      if (event.isComposing || event.keyCode === 229) return;
      const label = input.value.trim();
      if (event.key === "Escape") this.draw();
      if (event.key !== "Enter" || !label) return;
      if (task.open || task.classes.includes(label)) return this.choose(index, label);
      input.setCustomValidity(say("notAllowed", label));
      input.reportValidity();
    };
    this.active = index;
    this.draw();
    $("tasks").children[index].querySelector(".new").replaceWith(input, names);
    input.focus();
  }

  drawFacts() {
    const { audit, flags, copies, time, id, kept, clipped } = this.item;
    const when = new Date(1000 * time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });
    fill(
      $("facts"),
      audit && span("tag good", say("audit")),
      flags.map((flag) => span("tag bad", `⚑ ${flag}`)),
      copies > 1 && span("tag", say("copies", copies)),
      clipped && span("tag", say("clipped")),
      [when, id, ...kept.map(([name, value]) => `${name}: ${value}`)].map((fact) => fact && span("", fact)),
    );
    fill($("keys"), say(this.tasks.length > 1 ? "keysForTasks" : "keysForOne"));
  }

  draw() {
    const { evidence, leading } = this.tasks[this.active];
    fill($("text"), evidence.length ? marked(evidence) : this.item.text);
    $("text").classList.toggle("long", this.item.text.length > LONG_TEXT);
    fill($("legend"), evidence.length ? legend(leading) : this.item.audit && say("auditNote"));
    fill($("tasks"), this.tasks.map((task, index) => this.drawTask(task, index)));
  }

  drawTask(task, index) {
    const title = task.name || say("class");
    const shares = new Map(task.top.filter(([, share]) => share >= 0.005));
    const choices = task.classes.map((label, place) =>
      element(
        "button",
        {
          className: label === task.suggested && !task.chosen ? "choice suggested" : "choice",
          ariaPressed: label === task.chosen,
          onclick: () => this.choose(index, label),
        },
        KEYS[place] && element("kbd", {}, KEYS[place].toUpperCase()),
        span("", label),
        shares.has(label) && element("small", {}, percent(shares.get(label))),
      ),
    );
    const hidden = !task.open && task.classes.length <= KEYS.length;
    const typed = element("button", { className: "choice new", hidden, onclick: () => this.type(index) });
    fill(typed, element("kbd", {}, "N"), say(task.open ? "newClass" : "findClass"));
    const note = (task.standing && say("standing", task.standing)) || (task.passed && !task.chosen && say("passed"));
    return element(
      "section",
      { className: index === this.active ? "task active" : "task", ariaLabel: title },
      element("h3", {}, title, task.reason && span("tag warn", say(task.reason)), note && span("quiet", note)),
      element("div", { className: "choices" }, choices, typed),
    );
  }
}
