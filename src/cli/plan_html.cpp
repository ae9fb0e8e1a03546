// One self-contained page. Names reach it only as JSON, and the script sets them only as text.
#include <fmt/core.h>

#include "cli/html.hpp"
#include "cli/live_report.hpp"

namespace dovetail::cli {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark }
body { font: 14px/1.45 system-ui, sans-serif; margin: 0; padding: 1rem; box-sizing: border-box;
       height: 100vh; display: flex; flex-direction: column; gap: .5rem }
h1 { font-size: 1.3rem; margin: 0 }
p { margin: 0; opacity: .75 }
form, #key { display: flex; flex-wrap: wrap; gap: .3rem 1rem; align-items: center }
select { max-width: 11rem }
#key i { display: inline-block; width: 1.1em; height: .9em; margin-right: .3em; vertical-align: -.1em }
#axis { flex: none; height: 24px }
#view { flex: 1; min-height: 10rem; overflow: hidden scroll; margin-top: -.5rem }
#chart { position: sticky; top: 0; display: block; cursor: pointer }
#tip, #reason { white-space: pre-wrap; overflow-wrap: anywhere; padding: .4rem .6rem;
                background: Canvas; border: 1px solid #888; border-radius: 4px }
#tip { position: fixed; pointer-events: none; max-width: 26rem; font-size: 13px }
#reason { flex: none; height: 4.4em; overflow: auto }
)";

constexpr std::string_view kBody = R"(<form>
<label>Job <input id="search" type="search" size="14" placeholder="id or name"></label>
<label>Partition <select id="partition"></select></label>
<label>Account <select id="account"></select></label>
<label>User <select id="user"></select></label>
<label>A row for each <select id="rowsBy"><option>node<option>partition<option>account<option>user
</select></label>
<label>Colour by <select id="group"><option>user<option>account<option>partition</select></label>
<label>Measure <select id="measure"><option value="0">cores<option value="1">GPUs
<option value="2">memory</select></label>
<label>Span <select id="span"></select></label>
<label>From <input id="from" type="range" min="0" step="60" value="0"></label>
<label>Row height <input id="rows" type="range" min="1" max="120"></label>
<output id="count"></output>
</form>
<div id="key"></div>
<canvas id="axis"></canvas>
<div id="view"><div id="extent"><canvas id="chart"></canvas></div></div>
<div id="reason"></div>
<div id="tip" hidden></div>
)";

constexpr std::string_view kScript = R"js(
"use strict";
const element = id => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const KINDS = ["running", "starts now", "planned", "estimated"], HOUR = 3600, DAY = 24 * HOUR;
const FILTERS = ["partition", "account", "user"];
// Jobs get no red, which is for nodes that are down.
const HUES = [212, 36, 140, 275, 180, 60, 315, 95], MEMORY = 2;
const DOWN = "#d22", RESERVED = "#666b", IDLE = "#8881", LEFT_OUT = "#8883";
const nodes = data.nodes.map(([name, up, ...has]) => ({name, up, has, closed: []}));
const jobs = data.jobs.map(([id, name, user, account, partition, kind, start, end, waits, where, shares]) =>
  ({id, name, user, account, partition, kind, start, end, waits, where, shares}));
const byStart = [...jobs].sort((a, b) => a.start - b.start);
const partitions = new Map(data.partitions);
let stacked = "", allRows = [], rows = [], left = 0, hues = new Map(), picked = null;

const total = (job, which) => job.shares.reduce((sum, n, i) => i % 4 === which + 1 ? sum + n : sum, 0);
const amount = (count, which) => which === MEMORY ? `${+(count / 1024).toFixed(1)} GB`
  : `${count} ${which ? "GPU" : "core"}${count === 1 ? "" : "s"}`;
const measure = () => +element("measure").value;
const colour = (hue, pale) => `hsl(${hue ?? 235} ${hue === undefined ? 28 : 62}% ${pale ? 76 : 44}%)`;
const date = (offset, parts) => new Date((data.now + offset) * 1000).toLocaleString([], parts);
const moment = offset => date(offset, {dateStyle: "medium", timeStyle: "short"});
const length = s => s >= 2 * DAY ? +(s / DAY).toFixed(1) + " d"
  : s >= HOUR ? +(s / HOUR).toFixed(1) + " h" : Math.round(s / 60) + " min";

// The plan counts what a job takes without naming the cores, so each job gets the lowest that are
// free. The parts are [job, amount], by their starts.
function stack(parts) {
  const boxes = [];
  let held = [];
  for (let [job, wanted] of parts) {
    const next = [];
    let level = 0;
    const fill = top => {
      const box = {job, first: level, units: Math.min(wanted, top - level)};
      if (box.units > 0) { boxes.push(box); next.push(box); wanted -= box.units; }
    };
    for (const box of held) {
      if (box.job.end <= job.start) continue;
      if (wanted && box.first > level) fill(box.first);
      next.push(box);
      level = box.first + box.units;
    }
    fill(Infinity);
    held = next;
  }
  return boxes;
}

// A job that preempts or oversubscribes is drawn over the others.
function nodeRows(which) {
  const parts = nodes.map(() => []);
  for (const job of byStart) {
    for (let i = 0; i < job.shares.length; i += 4) parts[job.shares[i]].push([job, job.shares[i + 1 + which]]);
  }
  return nodes.map((node, index) => {
    const units = node.has[which], boxes = stack(parts[index]);
    for (const box of boxes) {
      box.units = Math.min(box.units, units);
      box.first = Math.min(box.first, units - box.units);
    }
    return {...node, index, units, boxes};
  }).filter(row => row.units);
}

// Each row is as high as the most that its group holds at once. The largest come first.
function groupRows(key, which) {
  const parts = new Map();
  for (const job of byStart.filter(each => each.id)) {
    if (!parts.has(job[key])) parts.set(job[key], []);
    parts.get(job[key]).push([job, total(job, which)]);
  }
  return [...parts].map(([name, own]) => {
    const boxes = stack(own), units = boxes.reduce((most, box) => Math.max(most, box.first + box.units), 0);
    return {name: `${name || "no " + key}: up to ${amount(units, which)}`, up: true, closed: [], units, boxes};
  }).filter(row => row.units).sort((a, b) => b.units - a.units);
}

const sought = () => element("search").value.trim().toLowerCase();
const matches = (id, name, word) =>
  id === word || id.split(/[_+]/)[0] === word || name.toLowerCase().includes(word);

function addToKey(fill, words) {
  const item = document.createElement("span"), swatch = document.createElement("i");
  swatch.style.background = fill;
  item.append(swatch, words);
  element("key").append(item);
}

// The largest groups get the colours.
function makeKey(chosen) {
  const group = element("group").value, sizes = new Map();
  for (const job of chosen) sizes.set(job[group], (sizes.get(job[group]) || 0) + total(job, measure()));
  const order = [...sizes].filter(([, size]) => size).sort((a, b) => b[1] - a[1]);
  hues = new Map(order.slice(0, HUES.length).map(([name], index) => [name, HUES[index]]));
  element("key").replaceChildren();
  for (const [name, hue] of hues) addToKey(colour(hue), name || "no " + group);
  if (order.length > hues.size) addToKey(colour(), `${order.length - hues.size} more`);
  addToKey(`linear-gradient(90deg, ${colour(HUES[0])} 50%, ${colour(HUES[0], true)} 50%)`,
           "dark: running, pale: planned");
  if (chosen.length < jobs.length) addToKey(LEFT_OUT, "other jobs");
  addToKey(RESERVED, "reserved");
  addToKey(DOWN, "down");
}

function choose() {
  const by = element("rowsBy").value;
  if (stacked !== by + measure()) allRows = by === "node" ? nodeRows(measure()) : groupRows(by, measure());
  stacked = by + measure();
  const wanted = FILTERS.filter(key => element(key).value)
    .map(key => [key, element(key).value.split(",")]), word = sought();
  for (const job of jobs) {
    job.shown = job.id && wanted.every(([key, names]) => names.includes(job[key])) &&
      (!word || matches(job.id, job.name, word));
  }
  const chosen = jobs.filter(job => job.shown), running = chosen.filter(job => !job.kind).length;
  const members = new Set(element("partition").value.split(",").flatMap(name => partitions.get(name) || []));
  const before = rows.length;
  rows = allRows.filter(row => by === "node" ? !members.size || members.has(row.index)
                                             : row.boxes.some(box => box.job.shown));
  left = 14 + 7.5 * Math.min(40, rows.reduce((most, row) => Math.max(most, row.name.length), 2));
  if (rows.length !== before) {
    element("rows").value = Math.max(by === "node" ? 1 : 30,
                                     Math.floor((element("view").clientHeight - 30) / rows.length));
  }
  element("count").textContent = `${running} running, ${chosen.length - running} planned`;
  makeKey(chosen);
}

function frame() {
  const view = element("view"), from = +element("from").value, span = +element("span").value;
  const width = view.clientWidth, scale = (width - left) / span;
  return {width, height: view.clientHeight, top: view.scrollTop, row: +element("rows").value,
          from, span, group: element("group").value, time: x => from + (x - left) / scale,
          x: time => Math.min(width, Math.max(left, left + (time - from) * scale))};
}

function pen(canvas, width, height) {
  canvas.width = width * devicePixelRatio; canvas.height = height * devicePixelRatio;
  canvas.style.width = width + "px"; canvas.style.height = height + "px";
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif"; context.textBaseline = "middle";
  context.ink = context.fillStyle = context.strokeStyle = getComputedStyle(document.body).color;
  return context;
}

function drawAxis(f) {
  const context = pen(element("axis"), f.width, 24), least = f.span * 130 / (f.width - left);
  const step = [300, 900, 1800, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR].find(each => each >= least)
    || Math.ceil(least / DAY) * DAY;
  const local = data.now - 60 * new Date(data.now * 1000).getTimezoneOffset();
  for (let t = Math.ceil((local + f.from) / step) * step - local; t < f.from + f.span; t += step) {
    context.fillRect(f.x(t), 6, 1, 18);
    context.fillText(date(t, {month: "short", day: "numeric", hour: "2-digit", minute: "2-digit",
                              hourCycle: "h23"}), f.x(t) + 4, 13);
  }
}

function drawBox(context, f, node, top, {job, first, units}) {
  const x = f.x(job.start), width = f.x(job.end) - x, gap = f.row > 5 ? 1 : 0;
  if (width <= 0) return;
  const unit = (f.row - gap) / node.units, y = top + first * unit, height = units * unit;
  context.fillStyle = job.shown ? colour(hues.get(job[f.group]), job.kind) : LEFT_OUT;
  context.fillRect(x, y, width > 3 ? width - 1 : width, height > 6 ? height - 0.5 : height);
  if (job === picked) context.strokeRect(x + 0.5, y + 0.5, width - 2, height - 1);
  if (!job.shown || height < 12 || width < 8 * job.id.length + 4) return;
  context.fillStyle = job.kind ? "#000" : "#fff";
  context.fillText(job.id, x + 3, y + height / 2);
}

function draw() {
  element("extent").style.height = rows.length * element("rows").value + "px";
  const f = frame(), context = pen(element("chart"), f.width, Math.min(f.height, rows.length * f.row));
  const last = Math.min(rows.length, Math.ceil((f.top + f.height) / f.row));
  for (let index = Math.floor(f.top / f.row); index < last; index++) {
    const node = rows[index], top = index * f.row - f.top;
    const band = (start, end) => context.fillRect(f.x(start), top, f.x(end) - f.x(start), f.row - (f.row > 5));
    context.fillStyle = node.up ? IDLE : DOWN;
    band(0, Infinity);
    context.fillStyle = RESERVED;
    for (const {windows} of node.closed) for (const [start, end] of windows) band(start, end);
    for (const box of node.boxes) drawBox(context, f, node, top, box);
    context.fillStyle = context.ink;
    if (index % Math.ceil(14 / f.row) === 0) context.fillText(node.name, 0, top + Math.max(7, f.row / 2), left - 6);
  }
  drawAxis(f);
}

function describe(job) {
  if (!job.id) return "In use by jobs that PrivateData hides";
  const gpus = total(job, 1), owner = job.user + (job.account && ` (${job.account})`);
  return `Job ${job.id} "${job.name}" of ${owner}, in ${job.partition}: ${KINDS[job.kind]}` +
    (job.kind > 1 ? `, and waits for ${job.waits}` : "") +
    `\n${moment(job.start)} for ${length(job.end - job.start)}\n${amount(total(job, 0), 0)}, ` +
    `${gpus ? amount(gpus, 1) + ", " : ""}${amount(total(job, MEMORY), MEMORY)} on ${job.where}`;
}

// The jobs that end on its nodes just as it starts are what it waits for.
function reasonFor(job) {
  const own = new Set(job.shares.filter((_, i) => i % 4 === 0));
  const before = jobs.filter(other => job.kind > 1 && other.id && other.end === job.start &&
                             other.shares.some((node, i) => i % 4 === 0 && own.has(node)));
  const names = before.slice(0, 8).map(other => `${other.id} of ${other.user}`).join(", ");
  return describe(job) + (names && `. It starts when these end: ${names}${before.length > 8 ? ", ..." : ""}`);
}

function under(event) {
  const f = frame(), corner = element("chart").getBoundingClientRect(), x = event.clientX - corner.left;
  const place = (event.clientY - corner.top + f.top) / f.row, node = rows[Math.floor(place)];
  if (!node || x < left) return {text: ""};
  const time = f.time(x), unit = place % 1 * node.units;
  const job = node.boxes.findLast(box => box.job.start <= time && time < box.job.end &&
                                  box.first <= unit && unit < box.first + box.units)?.job;
  if (job) return {job, text: describe(job)};
  const closed = node.closed.find(each => each.windows.some(([a, b]) => a <= time && time < b));
  if (!node.has) return {text: node.name};
  return {text: `${node.name}, ${moment(time)}: ` + (closed ? "reservation " + closed.name : node.up ? "idle" : "down")};
}

function hover(event) {
  const tip = element("tip");
  tip.textContent = under(event).text;
  tip.hidden = !tip.textContent;
  const beside = (at, size, room) => Math.max(0, at + size + 14 > room ? at - size - 14 : at + 14);
  tip.style.left = tip.style.top = 0;
  tip.style.left = beside(event.clientX, tip.offsetWidth, innerWidth) + "px";
  tip.style.top = beside(event.clientY, tip.offsetHeight, innerHeight) + "px";
}

function pick(job, otherwise) {
  picked = job;
  element("reason").textContent = job ? reasonFor(job)
    : otherwise || "Click a job to see why it starts then. Ctrl and the wheel zoom in time.";
  draw();
}

// Brings the first job that is found into view.
function find() {
  const word = sought(), job = word && (jobs.find(each => each.id === word) || jobs.find(each => each.shown));
  if (job) {
    const f = frame();
    if (job.start > f.from + f.span || job.end < f.from) element("from").value = job.start - f.span / 4;
    element("view").scrollTop = rows.findIndex(row => row.boxes.some(box => box.job === job)) * f.row - f.height / 2;
    return pick(job);
  }
  const held = data.unplanned.find(([id, name]) => matches(id, name, word));
  pick(null, word && (held ? `Job ${held[0]} "${held[1]}" of ${held[2]} is not planned: ${held[3]}` : "No such job"));
}

// The time under the pointer stays where it is.
function zoom(event) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  const span = element("span"), time = frame().time(event.offsetX);
  span.selectedIndex = Math.min(span.length - 1, Math.max(0, span.selectedIndex + Math.sign(event.deltaY)));
  element("from").value = +element("from").value + time - frame().time(event.offsetX);
  draw();
}

function setUp() {
  for (const [name, windows, members] of data.reservations) {
    for (const index of members) nodes[index].closed.push({name, windows});
  }
  const end = jobs.reduce((last, job) => Math.max(last, job.end), data.horizon);
  const spans = [1, 3, 6, 12, 24, 48, 96, 168, 336, 720].map(hours => hours * HOUR).filter(span => span < end);
  for (const span of [...new Set([...spans, data.horizon, end])].sort((a, b) => a - b)) {
    element("span").add(new Option(length(span), span, false, span === data.horizon));
  }
  for (const key of FILTERS) {
    for (const name of [...new Set(["", data.filter[key], ...jobs.map(job => job[key])])].sort()) {
      element(key).add(new Option(name || "all", name, false, name === data.filter[key]));
    }
  }
  element("measure").options[1].disabled = !nodes.some(node => node.has[1]);
  element("from").max = end;
  document.forms[0].addEventListener("submit", event => event.preventDefault());
  document.forms[0].addEventListener("input", ({target}) => {
    if (target.type !== "range") choose();
    if (target.id === "search") find(); else draw();
  });
  element("view").addEventListener("scroll", draw);
  addEventListener("resize", draw);
  const chart = element("chart");
  chart.addEventListener("mousemove", hover);
  chart.addEventListener("mouseleave", () => { element("tip").hidden = true; });
  chart.addEventListener("click", event => { const {job, text} = under(event); pick(job, text); });
  chart.addEventListener("wheel", zoom, {passive: false});
}

setUp();
choose();
pick(null);
)js";

}  // namespace

std::string plan_html(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                      const explain::JobFilter& filter) {
  const Facts& facts = cluster.facts();
  const std::string title =
      escape_html("The plan of " + facts.config.cluster + " at " + format_time(facts.now, 0));
  std::string caveats;
  for (const std::string& caveat : explain::caveats_of(facts))
    caveats += "<p>" + escape_html(caveat) + "</p>\n";
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n<h1>{0}</h1>\n{2}{3}"
      "<script id=\"data\" type=\"application/json\">{4}</script>\n<script>{5}</script>\n</html>\n",
      title, kStyle, caveats, kBody, escape_script(plan_page_data(cluster, agenda, filter)),
      kScript);
}

}  // namespace dovetail::cli
