// The live view, the health line, and the pointer and keyboard.
import { $, get, pictureFrom, post, repeat, say, send } from "./agent.js";
import { drawLive, drawPanorama } from "./drawing.js";
import { markSeen, objects, refreshGallery } from "./gallery.js";

const DRAG_PX = 8, NUDGE_DEG = 4, DEG = 180 / Math.PI;
const TASKS = { explore: "Exploring", stop: "Stopped", look_at: "Holding" };
const STATES = { searching: "Searching for", found: "Found", following: "Following", absent: "Cannot find" };
const form = $("teach");
let live = null, panorama = null, frozen = null, press = null;

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text; // or a screen reader would repeat it
}

function alarm(text) {
  setText($("alarm"), text);
  $("alarm").hidden = !text;
}

function showStatus(status) {
  const { task } = status;
  const devices = ["camera", "head", "learner", "store", "networks", "recorder"].filter((name) => status[name]);
  const isBad = (name) => !["ok", "off"].includes(status[name]);
  document.body.className = status.head ? "" : "headless";
  setText($("task"), !task ? "Watching" : task.state ? `${STATES[task.state]} ${task.label}` : TASKS[task.mode]);
  setText($("rates"), `${status.fps.toFixed(0)} frames/s` + (status.latency_ms ? `, ${status.latency_ms.toFixed(0)} ms late` : ""));
  setText($("hint"), frozen ? "frozen: drag a box round the thing" : `drag a box to teach${status.head ? "; click to look there" : ""}`);
  const chip = (name) => Object.assign(document.createElement("li"), { textContent: name, title: status[name], className: isBad(name) ? "bad" : status[name] });
  $("health").replaceChildren(...devices.map(chip));
  // It works without networks, so they get a red mark but no alarm.
  alarm(devices.filter((name) => name !== "networks" && isBad(name)).map((name) => `${name} ${status[name]}`).join("; "));
}

async function refreshLive() {
  const state = await get("live");
  showStatus(state.status);
  if (!state.record) return;
  live = { ...state, image: await pictureFrom(state.picture) };
  markSeen(live.record.objects);
  if (!frozen && !press) drawLive($("view"), live);
}

async function refreshPanels() {
  const panels = await get("panels");
  for (const name of ["look", "interest"]) if (panels[name]) $(name).src = panels[name];
  if (!panels.panorama) return;
  panorama = { ...panels.panorama, image: await pictureFrom(panels.panorama.picture) };
  drawPanorama($("panorama"), panorama, objects);
}

function lookAt(pan, tilt) {
  const { pan_deg, tilt_deg, centre_tilt_deg } = live.head;
  const within = (angle, centre, reach) => Math.min(Math.max(angle, centre - reach), centre + reach);
  send("look_at", { pan_deg: within(pan, 0, pan_deg), tilt_deg: within(tilt, centre_tilt_deg, tilt_deg) });
}

// The rays are those of a grid of pixels, since a lens may bend straight lines.
function rayAt(rays, across, down) {
  const between = (items, share, read) => {
    const at = share * (items.length - 1), first = Math.min(Math.floor(at), items.length - 2);
    const [one, other] = [read(items[first]), read(items[first + 1])];
    return one.map((value, axis) => value + (at - first) * (other[axis] - value));
  };
  return between(rays, down, (row) => between(row, across, (ray) => ray));
}

function shareOf(event) {
  const { left, top, width, height } = event.currentTarget.getBoundingClientRect();
  return [(event.clientX - left) / width, (event.clientY - top) / height].map((share) => Math.min(Math.max(share, 0), 1));
}

const pixelOf = (event, shown) => shareOf(event).map((share, axis) => Math.round(share * shown.record.size[axis]));

function setFrozen(shown) {
  frozen = shown;
  form.hidden = !shown;
  $("freeze").hidden = Boolean(shown);
  $("view").classList.toggle("frozen", Boolean(shown));
}

function setBox(box) {
  form.elements.box.value = box.join(", ");
  drawLive($("view"), frozen, box);
}

const typedBox = () => form.elements.box.value.split(",").map(Number);
const pin = (shown) => post(`pin/${shown.record.frame}`).catch(() => {});

$("view").addEventListener("pointerdown", (event) => {
  const shown = frozen ?? live;
  if (!shown || event.button) return;
  press = { shown, start: pixelOf(event, shown), x: event.clientX, y: event.clientY, isDrag: false };
  $("view").setPointerCapture(event.pointerId);
  pin(shown);
});
$("view").addEventListener("pointermove", (event) => {
  if (!press || !(press.isDrag ||= Math.hypot(event.clientX - press.x, event.clientY - press.y) > DRAG_PX)) return;
  const [[x, y], [toX, toY]] = [press.start, pixelOf(event, press.shown)];
  setFrozen(press.shown);
  setBox([Math.min(x, toX), Math.min(y, toY), Math.abs(toX - x), Math.abs(toY - y)]);
});
$("view").addEventListener("pointerup", () => {
  if (press?.isDrag) form.elements.label.focus();
  else if (press?.shown.head && !frozen) {
    const [x, y, z] = rayAt(press.shown.head.rays, ...press.start.map((pixel, axis) => pixel / press.shown.record.size[axis]));
    lookAt(Math.atan2(y, x) * DEG, Math.atan2(z, Math.hypot(x, y)) * DEG);
  }
  press = null;
});
$("view").addEventListener("pointercancel", () => (press = null));
$("view").addEventListener("keydown", (event) => {
  const step = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] }[event.key];
  if (!step || !live?.head) return;
  event.preventDefault();
  lookAt(live.record.head.pan_deg + NUDGE_DEG * step[0], live.record.head.tilt_deg + NUDGE_DEG * step[1]);
});
$("panorama").addEventListener("click", (event) => {
  if (!panorama || !live?.head) return;
  const [pan, tilt] = shareOf(event).map((share, axis) => (0.5 - share) * panorama.span_deg[axis]);
  lookAt(pan, tilt + live.head.centre_tilt_deg);
});

$("freeze").addEventListener("click", () => {
  if (!live) return;
  const [width, height] = live.record.size;
  pin(live);
  setFrozen(live);
  setBox([width / 3, height / 3, width / 3, height / 3].map(Math.round));
  form.elements.label.focus();
});
form.elements.box.addEventListener("input", () => drawLive($("view"), frozen, typedBox()));
form.addEventListener("reset", () => setFrozen(null));
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const reply = await send("teach", { label: form.elements.label.value, box: typedBox(), frame: frozen.record.frame });
  if (!reply.ok) return;
  say(`Taught ${reply.object.label}.`);
  form.reset();
  refreshGallery();
});
$("explore").addEventListener("click", () => send("explore"));
$("stop").addEventListener("click", () => send("stop"));
addEventListener("keydown", ({ key }) => key === "Escape" && send("stop"));

repeat(100, refreshLive, () => {
  document.body.classList.add("lost");
  alarm("The connection to the agent is lost. What is shown is old.");
});
repeat(500, refreshPanels);
repeat(1000, refreshGallery);
