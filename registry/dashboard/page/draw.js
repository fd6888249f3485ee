// Everything on the page is built here. A child that is a string becomes text, never markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const byId = (id) => document.getElementById(id);

// A mean over nobody is not a number, and shows as a dash.
export function number(value, digits = 0, unit = "") {
  if (!Number.isFinite(value)) return "–";
  return value.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) + unit;
}

export function span(seconds) {
  if (!(seconds >= 60)) return number(seconds, 1, " s");
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} m ${Math.floor(seconds % 60)} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} m`;
}

// tone is how a datacenter looks, on the map and in the table.
export function tone({ health, standing, waiting }) {
  if (health === "silent") return "critical";
  if (health === "drained" || (health !== "open" && standing && waiting > 0)) return "warning";
  return standing ? "standing" : "eliminated";
}

const urgency = (d) => ["critical", "warning", "standing", "eliminated"].indexOf(tone(d));

export const troubled = (d) => urgency(d) < 2;

// ranked returns the datacenters with the players lately placed in each: the troubled first, and then the busiest.
export function ranked({ status, placed, health }) {
  const players = new Map(Object.entries(placed));
  return status.datacenters
    .map((d) => ({ ...d, health: health[d.name], placed: players.get(d.name) ?? 0 }))
    .sort((a, b) => (troubled(a) || troubled(b) ? urgency(a) - urgency(b) : 0) || b.placed - a.placed);
}

export const byName = (a, b) => a.name.localeCompare(b.name, "en", { numeric: true });

export const runoff = ({ standing, host }) => (standing ? "standing" : host ? `eliminated → ${host}` : "eliminated");
