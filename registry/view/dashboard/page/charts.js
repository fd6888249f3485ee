import { byId, html, moment, number, patch, svg } from "./draw.js";

/** @typedef {Trend["points"][number]} Point */
/** @typedef {{at: number, value: number}} Mark */
/** @typedef {{name: string, unit: string, of: (point: Point) => number}} Measure */

const inset = { left: 38, right: 6, top: 8, bottom: 18 };

/** @type {Record<string, Measure[]>} by the id of their chart */
const charts = {
  wait: [{ name: "mean", unit: " s", of: (p) => p.wait / p.matched }],
  ping: [{ name: "mean", unit: " ms", of: (p) => p.ping / p.matched }, { name: "extra", unit: " ms extra", of: (p) => p.extra_ping / p.matched }],
  rate: [{ name: "mean", unit: " a second", of: (p) => p.matched / p.seconds }],
};

/** The times of the points on show, and of the ends of the axis. */
let shown = { times: /** @type {number[]} */ ([]), since: 0, until: 0 };
/** The time whose values every chart spells out. It follows the latest point until it is moved. */
let cursor = Infinity;

/** @param {number} at */
const nearest = (at) => shown.times.reduce((best, time, i) => (Math.abs(time - at) < Math.abs(shown.times[best] - at) ? i : best), shown.times.length - 1);

/**
 * ceiling returns a round number that is at least the value, and halves into another.
 * @param {number} value
 */
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 3, 4, 6, 8].find((step) => step * power >= value) ?? 10);
}

/**
 * Players are matched in lumps, so each point takes in the steps of the last 20 seconds.
 * The first points have fewer behind them, and are left out once there are others to show.
 * @type {(points: Point[]) => Point[]}
 */
function smoothed(points) {
  const whole = points.filter((point) => point.seconds >= 20 || point.at >= points[0].at + 16);
  return (whole.length > 10 ? whole : points).map((point) => {
    const recent = points.filter((p) => p.at <= point.at && p.at > point.at - 20);
    const sum = (/** @type {keyof Flow} */ field) => recent.reduce((total, p) => total + p[field], 0);
    return { ...point, seconds: sum("seconds"), matched: sum("matched"), wait: sum("wait"), ping: sum("ping"), extra_ping: sum("extra_ping") };
  });
}

/**
 * runs splits a line wherever a step has no value: nobody was matched, or nothing was read.
 * @type {(marks: Mark[], step: number) => Mark[][]}
 */
function runs(marks, step) {
  /** @type {Mark[][]} */
  const all = [];
  let last = -Infinity;
  for (const mark of marks.filter(({ value }) => Number.isFinite(value))) {
    if (mark.at - last > step) all.push([]);
    all[all.length - 1].push(mark);
    last = mark.at;
  }
  return all;
}

/** @type {(id: string, points: Point[], step: number) => void} */
function drawChart(id, points, step) {
  const [chart, measures, { since, until }] = [byId(id), charts[id], shown];
  const { width, height } = chart.getBoundingClientRect();
  const top = ceiling(Math.max(0.2, ...measures.flatMap(({ of }) => points.map(of)).filter(Number.isFinite)));
  const x = (/** @type {number} */ at) => inset.left + ((at - since) / (until - since)) * (width - inset.left - inset.right);
  const y = (/** @type {number} */ value) => inset.top + (1 - value / top) * (height - inset.top - inset.bottom);
  const dot = (/** @type {Mark} */ mark) => svg("circle", { cx: x(mark.at), cy: y(mark.value), r: 3 });

  const axes = [0, top / 2, top].flatMap((value) => [
    svg("line", { x1: inset.left, x2: width - inset.right, y1: y(value), y2: y(value) }),
    svg("text", { class: "end", x: inset.left - 6, y: y(value) + 4 }, value.toLocaleString("en", { notation: "compact" })),
  ]);
  axes.push(svg("text", { x: inset.left, y: height - 2 }, moment(since)), svg("text", { class: "end", x: x(until), y: height - 2 }, moment(until)));

  const index = nearest(cursor);
  const current = points.at(index);
  const plots = measures.map(({ name, of }) => {
    const parts = runs(points.map((p) => ({ at: p.at, value: of(p) })), step).flatMap((run) => {
      if (run.length === 1) return dot(run[0]);
      const path = run.map((mark) => `${x(mark.at)},${y(mark.value)}`).join(" ");
      return [svg("polygon", { points: `${x(run[0].at)},${y(0)} ${path} ${x(run[run.length - 1].at)},${y(0)}` }), svg("polyline", { points: path })];
    });
    if (current && Number.isFinite(of(current))) parts.push(dot({ at: current.at, value: of(current) }));
    return svg("g", { class: name }, ...parts);
  });
  if (current && cursor < Infinity) axes.push(svg("line", { class: "cursor", x1: x(current.at), x2: x(current.at), y1: y(top), y2: y(0) }));
  patch(chart, ...axes, ...plots);

  const values = current && Number.isFinite(measures[0].of(current)) ? measures.map(({ of, unit }) => number(of(current), 1, unit)).join(", ") : "nobody matched";
  const reading = current ? `${values} at ${moment(current.at)}` : "no readings yet";
  patch(byId(`${id}-reading`), reading);
  const attributes = { viewBox: `0 0 ${width} ${height}`, "aria-valuemax": Math.max(0, points.length - 1), "aria-valuenow": Math.max(0, index), "aria-valuetext": reading };
  for (const [name, value] of Object.entries(attributes)) chart.setAttribute(name, String(value));
}

/** @type {(state: State, chosen: string) => void} */
export function drawCharts({ trends, at }, chosen) {
  const { name, step, points: read } = trends.find((t) => t.name === chosen) ?? trends[0];
  const points = smoothed(read);
  patch(byId("spans"), ...trends.map((t) => html("a", { href: `#${t.name}`, "aria-current": t.name === name }, t.name)));
  shown = { times: points.map((p) => p.at), since: Math.min(points[0]?.at ?? at, at - 10 * step), until: at };
  for (const id of Object.keys(charts)) drawChart(id, points, step);
}

/**
 * steerCharts lets a pointer, a finger or the keyboard move the cursor.
 * @param {() => void} redraw
 */
export function steerCharts(redraw) {
  /** @param {number} at */
  const move = (at) => {
    cursor = at;
    redraw();
  };
  for (const chart of Object.keys(charts).map(byId)) {
    /** @param {PointerEvent} event */
    const point = (event) => {
      const { left, width } = chart.getBoundingClientRect();
      move(shown.since + ((event.clientX - left - inset.left) / (width - inset.left - inset.right)) * (shown.until - shown.since));
    };
    chart.addEventListener("pointerdown", point);
    chart.addEventListener("pointermove", point);
    chart.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && move(Infinity));
    chart.addEventListener("blur", () => move(Infinity));
    chart.addEventListener("keydown", (event) => {
      const steps = { ArrowLeft: -1, ArrowRight: 1, PageDown: -10, PageUp: 10, Home: -Infinity, End: Infinity }[event.key];
      if (!steps) return;
      event.preventDefault();
      move(shown.times[Math.max(0, nearest(cursor) + steps)] ?? Infinity);
    });
  }
}
