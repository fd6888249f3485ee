import { drawCharts } from "./charts.js";
import { byId, html, number, span } from "./draw.js";
import { drawMap, zoomMap } from "./map.js";
import { drawTables } from "./tables.js";

const pollEvery = 2000;
const patience = 5000;

// fetch refuses a URL with credentials in it, which a relative one would inherit.
const stateURL = new URL("state.json", location.origin + location.pathname);

let state;

function draw() {
  if (!state) return;
  drawTotals();
  drawTables(state);
  drawMap(state);
  drawCharts(state, location.hash.slice(1));
}

function drawTotals() {
  const { all, status } = state;
  const total = (name, value) => html("div", {}, html("dt", {}, name), html("dd", {}, value));
  const whole = status.shards.every((shard) => shard.leader);
  byId("totals").replaceChildren(
    total("Players waiting", whole ? number(status.queues.reduce((sum, q) => sum + q.waiting, 0)) : "?"),
    total("Matched a second", number(all.matched / all.seconds, 1)),
    total("Mean wait", span(all.wait / all.matched)),
    total("Mean ping", number(all.ping / all.matched, 0, " ms")),
    total("Over their best", number(all.extra_ping / all.matched, 1, " ms")),
    total("Datacenters standing", `${status.datacenters.filter((d) => d.standing).length} of ${status.datacenters.length}`),
  );
}

function drawConcerns(concerns) {
  const severity = concerns[0]?.severity;
  const verdict = { critical: "Needs attention now", warning: "Serving, with problems" }[severity] ?? "Serving";
  byId("verdict").className = severity ?? "";
  if (byId("verdict").textContent !== verdict) byId("verdict").textContent = verdict; // a screen reader speaks each change
  byId("concerns").replaceChildren(...concerns.map((c) => html("li", { class: c.severity }, html("b", {}, c.severity), c.text)));
}

async function poll() {
  try {
    const response = await fetch(stateURL, { signal: AbortSignal.timeout(patience) });
    if (!response.ok) throw new Error(`status ${response.status}`);
    state = await response.json();
    document.body.className = "live";
    byId("clock").textContent = new Date(state.at * 1000).toLocaleTimeString();
    drawConcerns(state.concerns);
  } catch (error) {
    document.body.className = "stale";
    drawConcerns([{ severity: "critical", text: `this node does not answer (${error.message}), so the figures are stale` }]);
  }
  setTimeout(poll, pollEvery);
  draw();
}

addEventListener("resize", draw);
addEventListener("hashchange", draw);
byId("map").addEventListener("click", (event) => {
  zoomMap(event);
  draw();
});
poll();
