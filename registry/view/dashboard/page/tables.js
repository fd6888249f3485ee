import { byId, html, lookUp, moment, number, patch, span, svg } from "./draw.js";
import { byName, ranked, runoff, selected, tone, troubled } from "./sites.js";
import { drawTable } from "./table.js";

/** @import { Column } from "./table.js" */
/** @import { Site } from "./sites.js" */

const mostDatacenters = 100;
const mostHosts = 100;

/** @type {(kind: string, text: string) => Element} */
const marked = (kind, text) => html("span", { class: kind }, text);

/**
 * @template Row
 * @param {string} name
 * @param {(row: Row) => number} value
 * @param {(value: number) => Node | string} format
 * @returns {Column<Row>}
 */
const figure = (name, value, format = number) => ({ name, value, show: (row) => format(value(row)), kind: "number" });

/** @type {(text: string, kind?: string) => string} */
const withKind = (text, kind) => (kind ? `${text} (${kind})` : text);

/** @type {Flow} */
const noFlow = { seconds: 0, matches: 0, matched: 0, expired: 0, failed: 0, wait: 0, ping: 0, extra_ping: 0 };

/** @param {State} state */
function drawQueues({ status, queues, total, queue_states, unanswered = [] }) {
  /** @type {Queue[]} */
  const all = [...unanswered.map((name) => ({ name, waiting: NaN, oldest: NaN })), ...status.queues];
  const rows = all.map((q) => ({
    ...q,
    state: lookUp(queue_states, q.name) ?? "no leader",
    flow: lookUp(queues, q.name) ?? noFlow,
    total: lookUp(total.queues, q.name) ?? noFlow,
  }));
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { name: "Queue", value: (q) => q.name },
    { name: "State", value: (q) => q.state, show: (q) => marked(q.state === "open" ? "" : q.state === "drained" ? "warning" : "critical", q.state) },
    { name: "Waiting", value: (q) => q.waiting, show: (q) => number(q.waiting) + (q.also_waiting ? ` (+${number(q.also_waiting)})` : ""), kind: "number" },
    figure("Oldest", (q) => (q.waiting || q.also_waiting ? q.oldest : NaN), span),
    figure("Matched", ({ flow }) => flow.matched),
    figure("Wait", ({ flow }) => flow.wait / flow.matched, span),
    figure("Ping", ({ flow }) => flow.ping / flow.matched, (ms) => number(ms, 0, " ms")),
    figure("Extra", ({ flow }) => flow.extra_ping / flow.matched, (ms) => number(ms, 1, " ms")),
    figure("Expired", ({ flow }) => flow.expired),
    figure("Failed", ({ flow }) => flow.failed, (failed) => marked(failed ? "critical" : "", number(failed))),
    figure("Matched in all", (q) => q.total.matched),
  ];
  if (rows.some((q) => q.playing || q.endings)) {
    columns.push(
      figure("Live matches", (q) => q.playing ?? (q.endings ? 0 : NaN)),
      figure("Crashed in all", (q) => q.endings?.crashed ?? NaN, (crashed) => marked(crashed ? "warning" : "", number(crashed))),
    );
  }
  if (rows.some((q) => q.running)) {
    columns.push({
      name: "Players on servers", kind: "number",
      value: (q) => q.running?.players ?? NaN,
      show: ({ running }) => (running ? `${number(running.players)} on ${number(running.servers)}` : ""),
    });
  }
  drawTable("queues", rows, columns, (q) => ({ "data-key": q.name }));

  const versions = (status.drains ?? []).flatMap((drain) => drain.version ?? []);
  patch(byId("drained-versions"), versions.length ? `Drained versions: ${versions.join(", ")}` : "");
}

/** @param {State} state */
function drawOffers({ offers = [] }) {
  byId("modes").hidden = !offers.length;
  const choice = (/** @type {Offer} */ o) => (o.attribute ? `${o.attribute} ${o.value ?? ""}` : "any");
  const percent = (/** @type {number} */ share) => number(100 * share, 0, "%");
  drawTable("offers", offers, [
    { name: "Queue", value: (o) => o.queue },
    { name: "Choice", value: choice, kind: "prose" },
    figure("Wanted", (o) => (o.attribute ? (o.wanted ?? 0) : NaN), percent),
    figure("Played", (o) => (o.attribute ? (o.played ?? 0) : NaN), percent),
    { name: "Stands in", value: (o) => o.standing, show: (o) => marked(o.standing ? "" : "eliminated", o.where), kind: "prose list" },
  ], (o) => ({ "data-key": `${o.queue} ${choice(o)}` }));
}

/**
 * serverBar is a fleet's busy, ready and starting servers, with a mark at the number wanted.
 * @type {(fleet: Fleet | Host, most: number) => Element}
 */
function serverBar(fleet, most) {
  const width = 140;
  let x = 0;
  const parts = /** @type {const} */ (["busy", "ready", "starting"]).map((state) => {
    const length = (fleet[state] / most) * width;
    x += length;
    return svg("rect", { class: state, x: x - length, y: 3, width: length, height: 8 });
  });
  const wanted = svg("rect", { class: "wanted", x: (fleet.wanted / most) * width, width: 2, height: 14 });
  return svg("svg", { width: width + 2, height: 14, "aria-hidden": true }, ...parts, wanted);
}

/**
 * A datacenter has a row for each kind and version. Only the first gives the datacenter's own figures.
 * @typedef {{site: Site, first: boolean, fleet?: Fleet}} SiteRow
 */

/** @type {(rows: SiteRow[]) => Column<SiteRow>[]} */
function fleetColumns(rows) {
  const most = rows.reduce((n, { fleet: f }) => (f ? Math.max(n, f.wanted, f.busy + f.ready + f.starting) : n), 1);
  /** @type {(name: string, state: "busy" | "ready" | "starting" | "wanted") => Column<SiteRow>} */
  const servers = (name, state) => figure(name, ({ fleet }) => fleet?.[state] ?? NaN, (n) => (Number.isNaN(n) ? "" : marked(state, number(n))));
  return [
    { name: "Version", value: ({ fleet }) => (fleet ? withKind(fleet.version, fleet.kind) : ""), kind: "apart" },
    { name: "Servers", value: ({ fleet: f }) => (f ? f.busy + f.ready + f.starting : NaN), show: ({ fleet }) => (fleet ? serverBar(fleet, most) : ""), kind: "bar" },
    servers("Busy", "busy"),
    servers("Ready", "ready"),
    servers("Starting", "starting"),
    servers("Wanted", "wanted"),
    { name: "Why", value: ({ fleet }) => fleet?.reason ?? "", kind: "aside" },
  ];
}

/** @param {State} state */
function drawDatacenters(state) {
  const all = ranked(state);
  // Rows in order of load would not stay put.
  const sites = all.filter((site, i) => i < mostDatacenters || site.name === selected).sort((a, b) => Number(troubled(b)) - Number(troubled(a)) || byName(a, b));
  patch(byId("left-out"), all.length > mostDatacenters ? `the ${mostDatacenters} most troubled or busiest; caucus top has all ${number(all.length)}` : "");

  const rows = sites.flatMap((site) => (site.fleet ?? [undefined]).map((fleet, i) => ({ site, first: i === 0, fleet })));
  /** @type {Column<Site>[]} */
  const own = [
    { name: "Health", value: (site) => site.health, show: (site) => marked(troubled(site) ? tone(site) : "", site.health) },
    { name: "Runoff", value: runoff, show: (site) => marked(site.verdict === "standing" ? "" : "eliminated", runoff(site)) },
    figure("Waiting", (site) => site.waiting),
    figure("Placed a minute", (site) => site.placed),
    figure("Placed in all", (site) => site.inAll),
  ];
  /** @type {Column<SiteRow>[]} */
  const columns = [
    { name: "Datacenter", value: ({ site }) => site.name, show: ({ site }) => html("button", { "data-site": site.name, "aria-pressed": site.name === selected }, site.name) },
    ...own.map((c) => /** @type {Column<SiteRow>} */ ({ ...c, value: ({ site }) => c.value(site), show: ({ site, first }) => (first && c.show?.(site)) || "" })),
    ...(rows.some((row) => row.fleet) ? fleetColumns(rows) : []),
  ];
  drawTable("datacenters", rows, columns, ({ site, first, fleet }) => ({
    "data-key": first ? site.name : `${site.name} ${fleet?.kind} ${fleet?.version}`,
    class: site.name === selected ? "selected" : "",
  }));
}

/** @type {(host: Host) => string} */
function hostTone({ health, crashing }) {
  if (health === "silent" || health === "resting" || health === "duplicate") return "critical";
  return health === "drained" || crashing ? "warning" : "";
}

/** @param {State} state */
function drawHosts({ hosts = [] }) {
  byId("racks").hidden = !hosts.length;
  patch(byId("hosts-left-out"), hosts.length > mostHosts ? `the first ${mostHosts}, troubled ones before others; caucus top has all ${number(hosts.length)}` : "");
  const rows = hosts.toSorted((a, b) => Number(!hostTone(a)) - Number(!hostTone(b))).slice(0, mostHosts);
  const most = rows.reduce((n, h) => Math.max(n, h.wanted, h.busy + h.ready + h.starting), 1);
  /** @type {(heading: string, state: "busy" | "ready" | "starting" | "wanted") => Column<Host>} */
  const servers = (heading, state) => figure(heading, (h) => h[state], (n) => marked(state, number(n)));
  drawTable("hosts", rows, [
    { name: "Host", value: (h) => withKind(h.name, h.kind) },
    { name: "Health", value: (h) => h.health, show: (h) => marked(hostTone(h), h.health) },
    { name: "Servers", value: (h) => h.busy + h.ready + h.starting, show: (h) => serverBar(h, most), kind: "bar" },
    servers("Busy", "busy"),
    servers("Ready", "ready"),
    servers("Starting", "starting"),
    servers("Wanted", "wanted"),
    figure("Limit", (h) => h.limit ?? NaN),
    { name: "Versions", value: (h) => (h.versions ?? []).join(", "), kind: "prose list" },
  ], (h) => ({ "data-key": h.name }));
}

/** @param {State} state */
function drawShards({ status, since }) {
  drawTable("shards", status.shards, [
    { name: "Shard", value: (s) => s.name },
    { name: "State", value: (s) => s.problem ?? "serving", show: (s) => marked(s.changing ? "warning" : s.problem ? "critical" : "standing", s.problem ?? "serving"), kind: "prose" },
    { name: "Leader", value: (s) => s.leader || "–" },
    figure("For", (s) => (s.leader ? s.leading : NaN), span),
    figure("Totals since", (s) => Date.parse(lookUp(since, s.name) ?? "") / 1000, (at) => (Number.isNaN(at) ? "–" : moment(at))),
  ], (s) => ({ "data-key": s.name }));
}

/** @param {State} state */
export function drawTables(state) {
  drawQueues(state);
  drawOffers(state);
  drawDatacenters(state);
  drawHosts(state);
  drawShards(state);
}
