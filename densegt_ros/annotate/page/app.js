// Joins the pointer, keys and buttons to whichever tool is chosen.
import { edges } from "./edges.js";
import { labels } from "./labels.js";
import { $, draw, go, run, showNotes, viewer } from "./viewer.js";

const tools = { labels, edges };

async function choose(name) {
  const isFirst = !viewer.tool;
  viewer.tool = tools[name];
  document.body.dataset.tool = name;
  for (const each of Object.keys(tools)) $(`use-${each}`).ariaPressed = String(each === name);
  $("show-labels").checked = name === "labels";
  await viewer.tool.open().catch((error) => showNotes([error.message]));
  go(isFirst ? (viewer.tool.strip()[0]?.[0] ?? 0) : viewer.wanted);
}

function pointOf(event) {
  const box = $("picture").getBoundingClientRect(), { width, height } = viewer.image;
  const within = (share, size) => Math.max(0, Math.min(share * size - 0.5, size - 1));
  return [within((event.clientX - box.left) / box.width, width), within((event.clientY - box.top) / box.height, height)];
}

$("picture").onpointerdown = (event) => {
  if (event.button || !viewer.image) return;
  $("picture").setPointerCapture(event.pointerId);
  viewer.tool.press(pointOf(event), event);
  draw();
};

$("picture").onpointermove = (event) => {
  if (!viewer.image) return;
  viewer.tool.move((viewer.pointer = pointOf(event)));
  const beside = (at) => `${at > 200 ? at - 185 : at + 25}px`;
  Object.assign($("magnifier").style, { left: beside(event.clientX), top: beside(event.clientY) });
  draw();
};

$("picture").onpointerup = () => viewer.tool.release();

$("picture").onpointerleave = () => {
  viewer.pointer = null;
  draw();
};

function goAlongStrip(step) {
  const frames = viewer.tool.strip().map(([index]) => index), place = frames.indexOf(viewer.wanted);
  go(frames.at(place < 0 ? Math.min(step, 0) : (place + step) % frames.length) ?? viewer.wanted);
}

const keys = {
  arrowleft: (event) => go(viewer.wanted - (event.shiftKey ? 10 : 1)),
  arrowright: (event) => go(viewer.wanted + (event.shiftKey ? 10 : 1)),
  n: () => goAlongStrip(1),
  p: () => goAlongStrip(-1),
  z: (event) => (event.shiftKey ? viewer.tool.redo() : viewer.tool.undo()),
  y: () => viewer.tool.redo(),
  l: () => $("show-labels").click(),
  escape: () => {
    viewer.tool.cancel();
    draw();
  },
};

document.onkeydown = (event) => {
  const key = event.key.toLowerCase(), browsersOwn = (event.ctrlKey || event.metaKey || event.altKey) && !"zy".includes(key);
  const actions = { ...keys, ...viewer.tool.keys };
  if (!Object.hasOwn(actions, key) || browsersOwn || event.target === $("class-name")) return;
  event.preventDefault();
  actions[key](event);
};

window.onresize = $("show-room").onchange = draw;
window.onbeforeunload = () => (viewer.unsaved || $("saved").className ? true : undefined);
$("scrubber").oninput = () => go(Number($("scrubber").value));
$("undo").onclick = () => viewer.tool.undo();
$("redo").onclick = () => viewer.tool.redo();
$("show-labels").onchange = () => go(viewer.wanted);
for (const name of Object.keys(tools)) $(`use-${name}`).onclick = () => choose(name);

document.title = `${run.name}: densegt annotate`;
$("name").textContent = run.name;
$("scrubber").max = run.stems.length - 1;
$("show-labels").disabled = $("use-labels").disabled = !run.review;
choose(run.review ? "labels" : "edges");
