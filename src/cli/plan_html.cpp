// One self-contained page. Names reach it only as JSON, and the script sets them only as text.
#include <fmt/core.h>

#include "cli/html.hpp"
#include "cli/live_report.hpp"

namespace dovetail::cli {
namespace {

constexpr std::string_view kStyle = R"(
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; margin: 0; padding: 1rem; box-sizing: border-box;
       height: 100vh; display: flex; flex-direction: column; gap: .5rem }
h1 { font-size: 1.3rem; margin: 0 }
p { margin: 0; opacity: .75 }
form { display: flex; flex-wrap: wrap; gap: .4rem 1.2rem; align-items: center }
#axis { flex: none; height: 24px }
#view { flex: 1; min-height: 10rem; overflow: hidden scroll; margin-top: -.5rem }
#chart { position: sticky; top: 0; display: block }
#tip { position: fixed; pointer-events: none; white-space: pre-wrap; overflow-wrap: anywhere;
       max-width: 26rem; padding: .4rem .6rem; background: Canvas; border: 1px solid #888;
       border-radius: 4px; font-size: 13px }
)";

constexpr std::string_view kBody = R"(<form>
<label>User <select id="user"><option value="">all</option></select></label>
<label>Span <select id="span"></select></label>
<label>From <input id="from" type="range" min="0" step="60" value="0"></label>
<label>Rows <input id="rows" type="range" min="1" max="80"></label>
<output id="count"></output>
</form>
<p>Colours are users. Solid: running. Pale: planned. Red: down. Grey: reserved.</p>
<canvas id="axis"></canvas>
<div id="view"><div id="extent"><canvas id="chart"></canvas></div></div>
<div id="tip" hidden></div>
)";

constexpr std::string_view kScript = R"js(
"use strict";
const element = id => document.getElementById(id);
const data = JSON.parse(element("data").textContent);
const KINDS = ["running", "starts now", "planned", "estimated"], HOUR = 3600, DAY = 24 * HOUR;
const nodes = data.nodes.map(([name, cores, up]) => ({name, cores, up, boxes: [], closed: []}));
const jobs = data.jobs.map(([id, name, user, partition, kind, start, end, waits, where, shares]) =>
  ({id, name, user, partition, kind, start, end, waits, where, shares, cores: 0}));
const users = [...new Set(jobs.map(job => job.user).concat(data.user))].filter(Boolean).sort();
const hues = new Map(users.map((user, index) => [user, (210 + index * 137.5) % 360]));
const left = 14 + 7.5 * nodes.reduce((most, node) => Math.max(most, node.name.length), 2);

// The plan counts a node's cores without naming them, so each job gets the lowest that are free.
function stack() {
  const freeAt = nodes.map(node => new Float64Array(node.cores).fill(-Infinity));
  for (const job of jobs) {
    for (let i = 0; i < job.shares.length; i += 2) {
      const node = nodes[job.shares[i]], free = freeAt[job.shares[i]];
      let wanted = job.shares[i + 1], box = null;
      job.cores += wanted;
      for (let core = 0; core < node.cores && wanted > 0; core++) {
        if (free[core] > job.start) { box = null; continue; }
        if (!box) node.boxes.push(box = {job, first: core, cores: 0});
        box.cores++; wanted--; free[core] = job.end;
      }
      if (wanted > 0) node.boxes.push({job, first: 0, cores: Math.min(wanted, node.cores)});
    }
  }
  for (const [name, windows, members] of data.reservations) {
    for (const index of members) nodes[index].closed.push({name, windows});
  }
}

const date = (offset, parts) => new Date((data.now + offset) * 1000).toLocaleString([], parts);
const moment = offset => date(offset, {dateStyle: "medium", timeStyle: "short"});
const length = s => s >= 2 * DAY ? +(s / DAY).toFixed(1) + " d"
  : s >= HOUR ? +(s / HOUR).toFixed(1) + " h" : Math.round(s / 60) + " min";

function frame() {
  const view = element("view"), from = +element("from").value, span = +element("span").value;
  const width = view.clientWidth, scale = (width - left) / span;
  return {width, height: view.clientHeight, top: view.scrollTop, row: +element("rows").value,
          from, span, user: element("user").value, time: x => from + (x - left) / scale,
          x: time => Math.min(width, Math.max(left, left + (time - from) * scale))};
}

function pen(canvas, width, height) {
  canvas.width = width * devicePixelRatio; canvas.height = height * devicePixelRatio;
  canvas.style.width = width + "px"; canvas.style.height = height + "px";
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = "12px system-ui, sans-serif"; context.textBaseline = "middle";
  context.ink = context.fillStyle = getComputedStyle(document.body).color;
  return context;
}

function drawAxis(f) {
  const context = pen(element("axis"), f.width, 24), least = f.span * 150 / (f.width - left);
  const step = [300, 900, 1800, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR].find(each => each >= least)
    || Math.ceil(least / DAY) * DAY;
  const local = data.now - 60 * new Date(data.now * 1000).getTimezoneOffset();
  for (let t = Math.ceil((local + f.from) / step) * step - local; t < f.from + f.span; t += step) {
    context.fillRect(f.x(t), 6, 1, 18);
    context.fillText(date(t, {month: "short", day: "numeric", hour: "2-digit", minute: "2-digit",
                              hourCycle: "h23"}), f.x(t) + 4, 13);
  }
}

function drawBox(context, f, node, top, {job, first, cores}) {
  const x = f.x(job.start), width = f.x(job.end) - x, gap = f.row > 5 ? 1 : 0;
  if (width <= 0) return;
  const unit = (f.row - gap) / node.cores, y = top + first * unit, height = cores * unit;
  const shown = job.user && (!f.user || f.user === job.user);
  context.fillStyle = shown ? `hsl(${hues.get(job.user)} 60% ${job.kind ? 72 : 45}%)` : "#8883";
  context.fillRect(x, y, width > 3 ? width - 1 : width, height > 6 ? height - 0.5 : height);
  if (!shown || height < 12 || width < 8 * job.id.length + 4) return;
  context.fillStyle = job.kind ? "#000" : "#fff";
  context.fillText(job.id, x + 3, y + height / 2);
}

function draw() {
  element("extent").style.height = nodes.length * element("rows").value + "px";
  const f = frame(), context = pen(element("chart"), f.width, Math.min(f.height, nodes.length * f.row));
  const last = Math.min(nodes.length, Math.ceil((f.top + f.height) / f.row));
  for (let index = Math.floor(f.top / f.row); index < last; index++) {
    const node = nodes[index], top = index * f.row - f.top;
    const band = (start, end) => context.fillRect(f.x(start), top, f.x(end) - f.x(start), f.row - (f.row > 5));
    context.fillStyle = node.up ? "#8881" : "#d004";
    band(0, Infinity);
    context.fillStyle = "#8888";
    for (const {windows} of node.closed) for (const [start, end] of windows) band(start, end);
    for (const box of node.boxes) drawBox(context, f, node, top, box);
    context.fillStyle = context.ink;
    if (index % Math.ceil(14 / f.row) === 0) context.fillText(node.name, 0, top + Math.max(7, f.row / 2));
  }
  drawAxis(f);
  const chosen = jobs.filter(job => job.id && (!f.user || job.user === f.user));
  const running = chosen.filter(job => !job.kind).length;
  element("count").textContent = `${running} running, ${chosen.length - running} planned`;
}

function details(f, x, y) {
  const place = (y + f.top) / f.row, node = nodes[Math.floor(place)], time = f.time(x);
  if (!node || x < left) return "";
  const core = place % 1 * node.cores;
  const job = node.boxes.findLast(box => box.job.start <= time && time < box.job.end &&
                                  box.first <= core && core < box.first + box.cores)?.job;
  if (job && !job.id) return `${node.name}: in use by jobs that PrivateData hides`;
  if (job) {
    return `${job.id}  ${job.name}\n${job.user}, in ${job.partition}: ${KINDS[job.kind]}\n` +
      `${moment(job.start)} for ${length(job.end - job.start)}\n${job.cores} cores on ${job.where}` +
      (job.kind > 1 ? `\nwaits for ${job.waits}` : "");
  }
  const closed = node.closed.find(each => each.windows.some(([a, b]) => a <= time && time < b));
  return `${node.name}, ${moment(time)}: ` + (closed ? "reservation " + closed.name : node.up ? "free" : "down");
}

function hover(event) {
  const tip = element("tip"), corner = element("chart").getBoundingClientRect();
  tip.textContent = details(frame(), event.clientX - corner.left, event.clientY - corner.top);
  tip.hidden = !tip.textContent;
  const beside = (at, size, room) => Math.max(0, at + size + 14 > room ? at - size - 14 : at + 14);
  tip.style.left = tip.style.top = 0;
  tip.style.left = beside(event.clientX, tip.offsetWidth, innerWidth) + "px";
  tip.style.top = beside(event.clientY, tip.offsetHeight, innerHeight) + "px";
}

function setUp() {
  const end = jobs.reduce((last, job) => Math.max(last, job.end), data.horizon);
  const spans = [HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY].filter(span => span < end);
  for (const span of [...new Set([...spans, data.horizon, end])].sort((a, b) => a - b)) {
    element("span").add(new Option(length(span), span, false, span === data.horizon));
  }
  for (const user of users) element("user").add(new Option(user, user, false, user === data.user));
  element("from").max = end;
  element("rows").value = Math.max(3, Math.floor(element("view").clientHeight / nodes.length));
  document.forms[0].addEventListener("input", draw);
  element("view").addEventListener("scroll", draw);
  addEventListener("resize", draw);
  element("chart").addEventListener("mousemove", hover);
  element("chart").addEventListener("mouseleave", () => { element("tip").hidden = true; });
}

stack();
setUp();
draw();
)js";

}  // namespace

std::string plan_html(const explain::PlannedCluster& cluster, const explain::Agenda& agenda,
                      const std::string& user) {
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
      title, kStyle, caveats, kBody, escape_script(plan_page_data(cluster, agenda, user)), kScript);
}

}  // namespace dovetail::cli
