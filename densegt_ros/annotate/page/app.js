import { drawFrame, drawMagnifier } from "./drawing.js";

const GRAB_PX = 9;
const $ = (id) => document.getElementById(id);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

async function call(method, path, body) {
  const response = await fetch(path, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  const content = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(content.error);
  return content;
}

const run = await call("GET", "/api/run");
// A Map, because a frame may be called anything, `constructor` included.
let lines = new Map(Object.entries(run.lines));
let revision = run.revision, wanted = 0, shown = -1, drag = null, unsaved = 0, saving = Promise.resolve(), loading = null;
const scene = { image: null, room: [], selected: null, start: null, pointer: null };
const past = [], future = [];
const linesHere = () => lines.get(run.stems[shown]) ?? [];
const screenScale = () => $("picture").clientWidth / scene.image.width;

function draw() {
  if (!scene.image) return;
  const visible = { ...scene, lines: linesHere(), room: $("show-room").checked ? scene.room : [] };
  drawFrame($("picture"), visible);
  $("magnifier").hidden = !scene.pointer;
  if (scene.pointer) drawMagnifier($("magnifier"), visible, screenScale());
  $("undo").disabled = !past.length;
  $("redo").disabled = !future.length;
  $("delete").disabled = scene.selected === null;
}

function showNotes(notes) {
  $("notes").replaceChildren(...notes.map((textContent) => element("li", { textContent })));
}

function showStatus(status) {
  revision = status.revision;
  showNotes(status.notes);
  $("write").disabled = !status.has_room || status.written;
}

function keyframes() {
  return run.stems.flatMap((stem, index) => (lines.get(stem)?.length || run.suggested.includes(stem) ? [index] : []));
}

const thumbnails = new Map();
function showKeyframes() {
  $("keyframes").replaceChildren(...keyframes().map((index) => {
    if (!thumbnails.has(index)) thumbnails.set(index, element("img", { src: `/api/frames/${index}/image`, alt: run.stems[index] }));
    const button = element("button", { onclick: () => go(index), ariaCurrent: String(index === shown) });
    button.append(thumbnails.get(index), element("span", { textContent: lines.get(run.stems[index])?.length || "" }));
    return button;
  }));
}

// One request at a time, for the newest wish, so that scrubbing never queues up frames.
async function go(index) {
  wanted = $("scrubber").value = Math.max(0, Math.min(index, run.stems.length - 1));
  const turn = (loading = (loading ?? Promise.resolve()).then(() => turn === loading && load(wanted)));
  await turn;
}

async function load(index) {
  const image = element("img", { src: `/api/frames/${index}/image${$("show-labels").checked ? "?labels" : ""}` });
  try {
    const [view] = await Promise.all([call("GET", `/api/frames/${index}/room`), image.decode()]);
    if (index !== shown) Object.assign(scene, { selected: null, start: (drag = null) });
    Object.assign(scene, { image, room: view.lines });
    shown = index;
    // The plan is drawn by the server from numbers alone.
    $("plan").innerHTML = view.plan ?? "";
    $("position").textContent = `${run.stems[index]} (${index + 1} of ${run.stems.length})`;
    showKeyframes();
    draw();
  } catch (error) {
    showNotes([`Frame ${run.stems[index]} cannot be shown: ${error.message}`]);
  }
}

function send(method, path, body, doing) {
  unsaved += 1;
  Object.assign($("saved"), { textContent: doing, className: "" });
  saving = saving.then(async () => {
    try {
      showStatus(await call(method, path, body()));
      await go(wanted);
      if (unsaved === 1) $("saved").textContent = "Saved";
    } catch (error) {
      Object.assign($("saved"), { textContent: "Not saved", className: "failed" });
      showNotes([error.message]);
    }
    unsaved -= 1;
  });
}

function save() {
  draw();
  send("PUT", "/api/clicks", () => ({ lines: Object.fromEntries(lines), revision }), "Saving…");
}

function remember() {
  past.push({ lines: structuredClone(lines), frame: shown });
  future.length = 0;
}

function travel(from, to) {
  const state = from.pop();
  if (!state) return;
  to.push({ lines, frame: state.frame });
  ({ lines, frame: wanted } = state);
  scene.selected = drag = null;
  save();
}

function deleteLine() {
  if (scene.selected === null) return;
  remember();
  linesHere().splice(scene.selected, 1);
  scene.selected = drag = null;
  save();
}

function pointOf(event) {
  const box = $("picture").getBoundingClientRect(), { width, height } = scene.image;
  const within = (share, size) => Math.max(0, Math.min(share * size - 0.5, size - 1));
  return [within((event.clientX - box.left) / box.width, width), within((event.clientY - box.top) / box.height, height)];
}

const near = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY) * screenScale() < GRAB_PX;

$("picture").onpointerdown = (event) => {
  if (event.button || !scene.image) return;
  const point = pointOf(event);
  const ends = linesHere().flatMap((line, index) => [0, 2].map((at) => ({ line, index, at })));
  const grabbed = !scene.start && !event.shiftKey && ends.findLast(({ line, at }) => near(point, line.slice(at)));
  if (grabbed) {
    [drag, scene.selected] = [{ ...grabbed, moved: false }, grabbed.index];
    $("picture").setPointerCapture(event.pointerId);
  } else if (!scene.start) {
    Object.assign(scene, { start: point, selected: null });
  } else if (!near(point, scene.start)) {
    remember();
    lines.set(run.stems[shown], [...linesHere(), [...scene.start, ...point]]);
    Object.assign(scene, { start: null, selected: linesHere().length - 1 });
    save();
  }
  draw();
};

$("picture").onpointermove = (event) => {
  if (!scene.image) return;
  scene.pointer = pointOf(event);
  if (drag) {
    if (!drag.moved) remember();
    drag.moved = true;
    drag.line.splice(drag.at, 2, ...scene.pointer);
  }
  const beside = (at) => `${at > 200 ? at - 185 : at + 25}px`;
  Object.assign($("magnifier").style, { left: beside(event.clientX), top: beside(event.clientY) });
  draw();
};

$("picture").onpointerup = () => {
  if (drag?.moved) save();
  drag = null;
};

$("picture").onpointerleave = () => {
  scene.pointer = null;
  draw();
};

const keys = {
  arrowleft: (event) => go(wanted - (event.shiftKey ? 10 : 1)),
  arrowright: (event) => go(wanted + (event.shiftKey ? 10 : 1)),
  n: () => go(keyframes().find((index) => index > wanted) ?? keyframes()[0] ?? wanted),
  p: () => go(keyframes().findLast((index) => index < wanted) ?? keyframes().at(-1) ?? wanted),
  z: (event) => (event.shiftKey ? travel(future, past) : travel(past, future)),
  y: () => travel(future, past),
  l: () => $("show-labels").click(),
  w: () => $("show-room").click(),
  delete: deleteLine,
  backspace: deleteLine,
  escape: () => {
    Object.assign(scene, { start: null, selected: null });
    draw();
  },
};

document.onkeydown = (event) => {
  const key = event.key.toLowerCase(), browsersOwn = (event.ctrlKey || event.metaKey || event.altKey) && !"zy".includes(key);
  if (!Object.hasOwn(keys, key) || browsersOwn) return;
  event.preventDefault();
  keys[key](event);
};

window.onresize = $("show-room").onchange = draw;
window.onbeforeunload = () => (unsaved || $("saved").className ? true : undefined);
$("scrubber").oninput = () => go(Number($("scrubber").value));
$("undo").onclick = () => travel(past, future);
$("redo").onclick = () => travel(future, past);
$("delete").onclick = deleteLine;
$("write").onclick = () => send("POST", "/api/layouts", () => ({}), "Writing every frame…");
$("show-labels").onchange = () => {
  $("legend").hidden = !$("show-labels").checked;
  go(wanted);
};

document.title = `${run.name}: densegt annotate`;
$("name").textContent = run.name;
$("scrubber").max = run.stems.length - 1;
$("show-labels").disabled = !run.classes.length;
for (const [textContent, colour] of run.classes) {
  $("legend").appendChild(element("span", { textContent })).style.borderColor = colour;
}
showStatus(run);
go(keyframes()[0] ?? 0);
