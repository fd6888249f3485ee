import { byId, html, number, svg } from "./draw.js";

const inset = { left: 38, right: 6, top: 8, bottom: 18 };

// ceiling returns a round number that is at least the value, and halves into another.
function ceiling(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * [1, 2, 3, 4, 6, 8, 10].find((step) => step * power >= value);
}

// Players are matched in lumps, so each point takes in the steps of the last 20 seconds.
function smoothed(points) {
  return points.map(({ at }) => {
    const recent = points.filter((p) => p.at <= at && p.at > at - 20);
    const sum = (field) => recent.reduce((total, p) => total + p[field], 0);
    return { at, seconds: sum("seconds"), matched: sum("matched"), wait: sum("wait"), ping: sum("ping"), extraPing: sum("extra_ping") };
  });
}

// chart draws a line for each measure. A step in which one has no value is passed over.
function chart(id, trend, now, measures) {
  const { width, height } = byId(id).getBoundingClientRect();
  const lines = Object.entries(measures).map(([name, measure]) => ({
    name,
    points: smoothed(trend.points).map((p) => ({ at: p.at, value: measure(p) })).filter((p) => Number.isFinite(p.value)),
  }));
  const top = ceiling(Math.max(0.2, ...lines.flatMap((line) => line.points.map((p) => p.value))));
  const since = Math.min(trend.points[0]?.at ?? now, now - 10 * trend.step);
  const x = (at) => inset.left + ((at - since) / (now - since)) * (width - inset.left - inset.right);
  const y = (value) => inset.top + (1 - value / top) * (height - inset.top - inset.bottom);
  const time = (at) => new Date(at * 1000).toLocaleTimeString([], { timeStyle: trend.step < 30 ? "medium" : "short" });

  const axes = [0, top / 2, top].flatMap((value) => [
    svg("line", { x1: inset.left, x2: width - inset.right, y1: y(value), y2: y(value) }),
    svg("text", { class: "end", x: inset.left - 6, y: y(value) + 4 }, value.toLocaleString("en", { notation: "compact" })),
  ]);
  axes.push(svg("text", { x: inset.left, y: height - 2 }, time(since)), svg("text", { class: "end", x: x(now), y: height - 2 }, time(now)));

  const plots = lines.filter((line) => line.points.length).map(({ name, points }) => {
    const path = points.map((p) => `${x(p.at)},${y(p.value)}`).join(" ");
    return svg("g", { class: name },
      svg("polygon", { points: `${x(points[0].at)},${y(0)} ${path} ${x(points.at(-1).at)},${y(0)}` }),
      svg("polyline", { points: path }),
      ...points.map((p) => svg("circle", { cx: x(p.at), cy: y(p.value), r: 3 }, svg("title", {}, `${number(p.value, 1)} at ${time(p.at)}`))));
  });
  byId(id).replaceChildren(...axes, ...plots);
}

export function drawCharts({ trends, at }, chosen) {
  const trend = trends.find((t) => t.name === chosen) ?? trends[0];
  // The links are made once, so that they keep the keyboard's focus.
  if (!byId("spans").children.length) byId("spans").append(...trends.map((t) => html("a", { href: `#${t.name}` }, t.name)));
  for (const link of byId("spans").children) link.ariaCurrent = link.textContent === trend.name;

  chart("wait", trend, at, { mean: (p) => p.wait / p.matched });
  chart("ping", trend, at, { mean: (p) => p.ping / p.matched, extra: (p) => p.extraPing / p.matched });
  chart("rate", trend, at, { mean: (p) => p.matched / p.seconds });
}
