import { byId, byName, html, number, ranked, runoff, span, svg, tone, troubled } from "./draw.js";

const mostDatacenters = 100;

// A column is its heading, what it shows of a row, and the class of its cells.
function table(id, rows, columns) {
  const head = html("tr", {}, ...columns.map(([name, , kind = ""]) => html("th", { class: kind }, name)));
  const body = rows.map((row) => html("tr", {}, ...columns.map(([, cell, kind = ""]) => html("td", { class: kind }, cell(row)))));
  byId(id).replaceChildren(html("thead", {}, head), html("tbody", {}, ...body));
}

const marked = (kind, text) => html("span", { class: kind }, text);

function drawQueues({ status, queues }) {
  const flows = new Map(Object.entries(queues));
  const rows = status.queues.map((q) => ({ ...q, flow: flows.get(q.name) ?? {} }));
  const running = ({ running: r }) => (r ? `${number(r.players)} on ${number(r.servers)}` : "");
  table("queues", rows, [
    ["Queue", (q) => q.name],
    ["Waiting", (q) => number(q.waiting), "number"],
    ["Oldest", (q) => span(q.oldest), "number"],
    ["Matched", ({ flow }) => number(flow.matched), "number"],
    ["Wait", ({ flow }) => span(flow.wait / flow.matched), "number"],
    ["Ping", ({ flow }) => number(flow.ping / flow.matched, 0, " ms"), "number"],
    ["Extra", ({ flow }) => number(flow.extra_ping / flow.matched, 1, " ms"), "number"],
    ["Expired", ({ flow }) => number(flow.expired), "number"],
    ["Failed", ({ flow }) => marked(flow.failed ? "critical" : "", number(flow.failed)), "number"],
    ...(rows.some((q) => q.running) ? [["Players on servers", running, "number"]] : []),
  ]);
}

// servers is a bar of a fleet's busy, ready and starting servers, with a mark at the number wanted.
function servers(fleet, most) {
  const width = 140;
  let x = 0;
  const parts = ["busy", "ready", "starting"].map((state) => {
    const length = (fleet[state] / most) * width;
    x += length;
    return svg("rect", { class: state, x: x - length, y: 3, width: length, height: 8 });
  });
  return svg("svg", { width: width + 2, height: 14 }, ...parts, svg("rect", { class: "wanted", x: (fleet.wanted / most) * width, width: 2, height: 14 }));
}

function drawDatacenters(state) {
  const all = ranked(state);
  // Rows in order of load would not stay put.
  const datacenters = all.slice(0, mostDatacenters).sort((a, b) => troubled(b) - troubled(a) || byName(a, b));
  byId("left-out").textContent = all.length > mostDatacenters ? `the ${mostDatacenters} most troubled or busiest; caucus top has all ${number(all.length)}` : "";

  // A datacenter has a row for each version, and is described in the first.
  const rows = datacenters.flatMap((d) => (d.fleet ?? [undefined]).map((fleet, i) => ({ d: i ? undefined : d, fleet })));
  const ofDatacenter = (cell) => ({ d }) => (d ? cell(d) : "");
  const ofFleet = (cell) => ({ fleet }) => (fleet ? cell(fleet) : "");
  const most = rows.reduce((n, { fleet: f }) => (f ? Math.max(n, f.wanted, f.busy + f.ready + f.starting) : n), 0);
  const fleetColumns = [
    ["Version", ofFleet((f) => f.version), "apart"],
    ["Servers", ofFleet((f) => servers(f, most || 1))],
    ["Busy", ofFleet((f) => marked("busy", number(f.busy))), "number"],
    ["Ready", ofFleet((f) => marked("ready", number(f.ready))), "number"],
    ["Starting", ofFleet((f) => marked("starting", number(f.starting))), "number"],
    ["Wanted", ofFleet((f) => number(f.wanted)), "number"],
    ["Why", ofFleet(({ reason = "" }) => html("span", { title: reason }, reason)), "aside"],
  ];
  table("datacenters", rows, [
    ["Datacenter", ofDatacenter((d) => d.name)],
    ["Health", ofDatacenter((d) => marked(tone(d) === "standing" ? "" : tone(d), d.health))],
    ["Runoff", ofDatacenter((d) => marked(d.standing ? "" : "eliminated", runoff(d)))],
    ["Waiting", ofDatacenter((d) => number(d.waiting)), "number"],
    ["Placed a minute", ofDatacenter((d) => number(d.placed)), "number"],
    ...(rows.some((row) => row.fleet) ? fleetColumns : []),
  ]);
}

export function drawTables(state) {
  drawQueues(state);
  drawDatacenters(state);
  table("shards", state.status.shards, [
    ["Shard", (s) => s.name],
    ["Leader", (s) => s.leader || "–"],
    ["For", (s) => (s.leader ? span(s.leading) : "–"), "number"],
    ["State", (s) => marked(s.problem ? "critical" : "standing", s.problem ?? "serving")],
  ]);
}
