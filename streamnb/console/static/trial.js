// The view that tries a text and shows why it got its answer.

import { call } from "./api.js";
import { $, element, fill, legend, marked, percent, row, span } from "./dom.js";
import { say } from "./words.js";

let shown = null;

function verdict({ name, leading, decision, reason, threshold, top, evidence, strongest }) {
  const shares = top.map(([label, value]) => row("td", [label, element("progress", { value }), percent(value, 1)]));
  const pieces = strongest.map(([text, weight]) =>
    row("td", [text, span(weight > 0 ? "good" : "bad", `${weight > 0 ? "+" : ""}${weight.toFixed(2)}`)]),
  );
  return element(
    "section",
    { className: "panel verdict" },
    element(
      "h2",
      {},
      name && span("quiet", name),
      leading,
      span(decision === "accept" ? "tag good" : "tag warn", say(`decided_${decision}`)),
      reason && span("quiet", say(reason)),
      threshold != null && span("quiet", `${say("threshold")} ${percent(threshold)}`),
    ),
    leading && [
      element("p", { className: "text", lang: "zh-CN" }, marked(evidence)),
      element("p", { className: "legend" }, legend(leading)),
      element(
        "div",
        { className: "grid" },
        element("table", {}, row("th", [say("class"), say("probability"), ""]), shares),
        element("table", {}, row("th", [say("piece"), say("weight")]), pieces),
      ),
    ],
  );
}

export async function refresh() {
  const text = $("trial").value.toWellFormed();
  const { tasks } = text.trim() ? await call("try", { text }) : { tasks: [] };
  const described = JSON.stringify(tasks);
  if (text !== $("trial").value.toWellFormed() || described === shown) return;
  shown = described;
  fill($("verdicts"), tasks.map(verdict));
}

$("trial").oninput = refresh;
