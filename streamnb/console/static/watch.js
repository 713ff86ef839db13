// The watch view: what the workers published, and how far it can be trusted.

import { call } from "./api.js";
import { $, element, fill, percent, row, span } from "./dom.js";
import { search } from "./review.js";
import { language, number, say } from "./words.js";

const PALETTE = ["#3a9688", "#e2ac45", "#5b87c7", "#d9735f", "#9777bd", "#8fb356", "#d583ae", "#58b4cf"];
const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const chosen = { span: "", task: "" };
const charts = {};
let shown = null;

function segments(id, key, options, current, name) {
  const choose = (option) => () => {
    chosen[key] = option;
    refresh();
  };
  const button = (option) => element("button", { ariaPressed: option === current, onclick: choose(option) }, name(option));
  fill($(id), options.length > 1 && options.map(button));
}

function shareAxis(position) {
  return { position, min: 0, max: 1, ticks: { callback: (share) => percent(share), maxTicksLimit: 6 } };
}

function plot(id, labels, datasets, scales) {
  Chart.defaults.color = colour("quiet");
  Chart.defaults.borderColor = colour("line");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const chart = (charts[id] ??= new Chart($(id), {
    type: "bar",
    options: {
      animation: false,
      maintainAspectRatio: false,
      locale: language,
      interaction: { mode: "index", intersect: false },
      datasets: { bar: { categoryPercentage: 0.95 } },
      plugins: { legend: { position: "bottom", labels: { boxWidth: 10, boxHeight: 10 } } },
      scales: { x: { stacked: true, grid: { display: false }, ticks: { maxTicksLimit: 7, maxRotation: 0 } }, ...scales },
    },
  }));
  // Chart.js remembers a series hidden by a click only while it is the same object.
  const previous = new Map(chart.data.datasets.map((dataset) => [dataset.label, dataset]));
  chart.data.labels = labels;
  chart.data.datasets = datasets.map((dataset) => Object.assign(previous.get(dataset.label) ?? {}, dataset));
  chart.update();
}

const sum = (counts) => counts.reduce((total, count) => total + count, 0);
const shares = (counts, totals) => counts.map((count, at) => (totals[at] ? count / totals[at] : null));
const totals = (series, times) => times.map((_, at) => sum(series.map(([, counts]) => counts[at])));

function drawCharts({ times, step, decisions, classes }) {
  const format = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  if (step < 60) format.second = "2-digit";
  if (step > 3600) format.weekday = "short";
  const labels = times.map((time) => new Date(1000 * time).toLocaleString(language, format));

  const volume = Object.entries(decisions);
  const bars = volume.map(([name, data]) => ({ label: say(`decided_${name}`), data, backgroundColor: colour(name), order: 1 }));
  const coverage = { type: "line", label: say("coverage"), yAxisID: "share", borderWidth: 1.5, pointRadius: 1.5, clip: 4 };
  coverage.data = shares(decisions.accept, totals(volume, times));
  coverage.borderColor = coverage.backgroundColor = colour("ink");
  plot("volume", labels, [coverage, ...bars], {
    y: { stacked: true, ticks: { precision: 0, maxTicksLimit: 6 } },
    share: { ...shareAxis("right"), grid: { display: false } },
  });

  const all = totals(classes, times);
  const mix = classes.map(([label, counts], index) => ({
    label: label ?? say("otherClasses"),
    data: shares(counts, all),
    backgroundColor: label === null ? colour("abstain") : PALETTE[index],
  }));
  plot("mix", labels, mix, { y: { ...shareAxis("left"), stacked: true } });
}

const interval = ({ low, high, count }) => say("interval", percent(low), percent(high), count);

function drawFigures({ span: period, decisions, policy, drift, lag }) {
  const total = sum(Object.values(decisions).map(sum));
  const accepted = sum(decisions.accept);
  const figures = [
    ["messages", number(total), say("inLast", say(period))],
    ["coverage", percent(total ? accepted / total : null, 1), say("accepted", accepted)],
    ["measured", percent(policy.audits?.precision, 1), policy.audits ? interval(policy.audits) : say("noAudits")],
    ["drift", span(drift.alarm ? "bad" : "", say(drift.alarm ? "alarm" : "steady")), say("driftNote")],
    ["lag", lag === null ? "–" : number(lag), say("lagNote")],
  ];
  const figure = ([name, value, note]) =>
    element(
      "div",
      { className: "panel", id: `figure-${name}` },
      element("dt", { className: "quiet" }, say(name)),
      element("dd", { className: "figure" }, value),
      element("dd", { className: "quiet" }, note),
    );
  fill($("figures"), figures.map(figure));
}

function drawClasses({ policy }) {
  const rows = Object.entries(policy.classes).map(([name, { labels, served, threshold, target, reason, tightened, audits }]) =>
    row("td", [
      name,
      number(labels),
      percent(target),
      served ? [percent(threshold), tightened && span("warn", ` ${say("tightened")}`)] : span("warn", say(reason)),
      audits ? [span(audits.high < target ? "bad" : "", percent(audits.precision)), span("quiet", ` ${interval(audits)}`)] : "–",
    ]),
  );
  fill($("classes"), row("th", ["class", "labels", "target", "threshold", "measured"].map((name) => say(name))), rows);
}

function drawDrift({ drift }) {
  const term = ({ term, recent, reference }) =>
    element("button", { onclick: () => search(term) }, term, span("quiet", `${percent(reference, 1)} → ${percent(recent, 1)}`));
  fill($("surging"), drift.terms.length ? drift.terms.map(term) : span("quiet", say("noSurge")));
  const signal = ({ signal, alarm, change }) =>
    row("td", [say(`signal_${signal}`), percent(change), span(alarm ? "tag bad" : "tag good", say(alarm ? "alarm" : "steady"))]);
  const rows = drift.signals.length ? [row("th", [say("signal"), say("change"), ""]), ...drift.signals.map(signal)] : [];
  fill($("drift"), rows.length ? rows : row("th", [say("noSignals")]));
}

export async function refresh() {
  const asked = String(new URLSearchParams(chosen));
  const watched = await call(`watch?${asked}`);
  const described = JSON.stringify(watched);
  if (asked !== String(new URLSearchParams(chosen)) || described === shown) return;
  shown = described;
  segments("spans", "span", watched.spans, watched.span, say);
  segments("watched-tasks", "task", watched.tasks, watched.task, String);
  for (const draw of [drawFigures, drawCharts, drawClasses, drawDrift]) draw(watched);
}
