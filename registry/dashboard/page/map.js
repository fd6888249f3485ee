// The map is an equirectangular projection, true to shape at 35 degrees.

import { byId, byName, number, ranked, runoff, svg, tone, troubled } from "./draw.js";

const stretch = 1 / Math.cos((35 * Math.PI) / 180);
const margin = 48;
const magnification = 4;
const mostNames = 48;

let view; // the place at the centre, and the pixels in a degree of longitude
let focus; // the place that is zoomed in on, if any

export function zoomMap(event) {
  const { left, top, width, height } = byId("map").getBoundingClientRect();
  focus = focus || !view ? undefined : {
    longitude: view.longitude + (event.clientX - left - width / 2) / view.scale,
    latitude: view.latitude - (event.clientY - top - height / 2) / view.scale / stretch,
  };
}

// fit returns a view with all the places in it, and enough land around them to know it by.
function fit(places, width, height) {
  const range = (values) => [Math.min(...values), Math.max(...values)];
  const [south, north] = range(places.map((p) => p[0]));
  const [west, east] = range(places.map((p) => p[1]));
  const scale = Math.min((width - 2 * margin) / Math.max(east - west, 40), (height - 2 * margin) / stretch / Math.max(north - south, 20));
  return focus ? { ...focus, scale: scale * magnification } : { latitude: (south + north) / 2, longitude: (west + east) / 2, scale };
}

// grid spreads the sites that have no coordinates over a band of the map.
function grid(sites, top, width, height) {
  const columns = Math.min(sites.length, Math.ceil(Math.sqrt((sites.length * width) / height / 2)));
  const rows = Math.ceil(sites.length / columns);
  sites.forEach((site, i) => {
    site.x = (((i % columns) + 0.5) * width) / columns;
    site.y = top + ((Math.floor(i / columns) + 0.5) * height) / rows;
  });
}

function arrange(sites, places, width, height) {
  const mapped = sites.filter((site) => places.has(site.name));
  const unmapped = sites.filter((site) => !places.has(site.name)).sort(byName);
  const band = unmapped.length && Math.max(margin, (height * unmapped.length) / (unmapped.length + 3 * mapped.length));
  grid(unmapped, focus ? 2 * height : height - band, width, band); // out of sight, when zoomed in
  byId("map-note").textContent = unmapped.length ? `${unmapped.length} in rows, for want of a latitude and longitude in the config` : "";

  view = mapped.length ? fit([...places.values()], width, height - band) : undefined;
  byId("map").setAttribute("class", !view ? "" : focus ? "near" : "far");
  if (!view) return;
  view.latitude -= focus ? 0 : band / 2 / view.scale / stretch;
  const project = ([latitude, longitude]) => ({
    x: width / 2 + (longitude - view.longitude) * view.scale,
    y: height / 2 - (latitude - view.latitude) * view.scale * stretch,
  });
  for (const site of mapped) Object.assign(site, project(places.get(site.name)));
  const land = { ...project([90, -180]), width: 380 * view.scale, height: 180 * view.scale * stretch };
  for (const [name, value] of Object.entries(land)) byId("land").setAttribute(name, value);
}

// flow is an arc that bends upward, from an eliminated datacenter to its host.
function flow(from, to) {
  const bend = to.x > from.x ? 0.25 : -0.25;
  const via = [(from.x + to.x) / 2 + (to.y - from.y) * bend, (from.y + to.y) / 2 - (to.x - from.x) * bend];
  return svg("path", { d: `M${from.x} ${from.y}Q${via} ${to.x} ${to.y}` }, svg("title", {}, `${from.name} → ${to.name}`));
}

function dot(site) {
  const about = `${site.name}: ${site.health}, ${runoff(site)}\n${number(site.waiting)} waiting, ${number(site.placed)} placed in the last minute`;
  return svg("circle", { class: tone(site), cx: site.x, cy: site.y, r: site.r }, svg("title", {}, about));
}

// names labels the first sites in view, where there is room.
function names(all, width, height) {
  const inView = ({ x, y, w = 0, h = 0 }) => x > 0 && x + w < width && y > 0 && y + h < height;
  const sites = all.filter(inView).slice(0, mostNames);
  const taken = sites.map(({ x, y, r }) => ({ x: x - r, y: y - r, w: 2 * r, h: 2 * r }));
  const free = (a) => inView(a) && !taken.some((b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h);
  return sites.flatMap((site) => {
    const [w, h, gap] = [site.name.length * 6.2 + 4, 13, site.r + 1];
    const box = [[gap, -h / 2], [-gap - w, -h / 2], [-w / 2, gap], [-w / 2, -gap - h]]
      .map(([dx, dy]) => ({ x: site.x + dx, y: site.y + dy, w, h }))
      .find(free);
    if (!box) return [];
    taken.push(box);
    return svg("text", { class: tone(site), x: box.x + w / 2, y: box.y + h - 3 }, site.name);
  });
}

export function drawMap(state) {
  const { width, height } = byId("map").getBoundingClientRect();
  const sites = ranked(state);
  arrange(sites, new Map(Object.entries(state.places)), width, height);

  const most = Math.max(1, ...sites.map((site) => site.placed));
  const size = Math.max(0.4, Math.min(1, Math.sqrt((width * height * (focus ? magnification : 1)) / sites.length) / 120));
  for (const site of sites) site.r = Math.max(troubled(site) ? 5 : 0, size * (4 + 10 * Math.sqrt(site.placed / most)));

  const named = new Map(sites.map((site) => [site.name, site]));
  byId("flows").replaceChildren(...sites.filter((site) => named.has(site.host)).map((site) => flow(site, named.get(site.host))));
  byId("sites").replaceChildren(...sites.toSorted((a, b) => b.r - a.r).map(dot));
  byId("names").replaceChildren(...names(sites, width, height));
}
