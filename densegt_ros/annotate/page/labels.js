// The tool for correcting labels: select an object, then name its class.
import { $, call, draw, element, go, run, screenScale, send, showNotes, viewer } from "./viewer.js";

const CLICK_PX = 6;
let status = run.review, outline = null, selection = null;

function showStatus(latest) {
  status = latest;
  viewer.edition = status.revision;
  showNotes([]);
  $("classes").replaceChildren(...status.classes.map(([textContent, colour]) => {
    const button = element("button", { textContent, onclick: () => correct(textContent) });
    button.style.borderLeftColor = colour;
    return button;
  }));
  $("corrections").replaceChildren(...status.made.map(([name, stem], place) => {
    const item = element("li");
    const show = element("button", { textContent: `${name}, in ${stem}`, onclick: () => go(run.stems.indexOf(stem)) });
    item.append(show, element("button", { textContent: "Remove", onclick: () => change("/api/corrections/undo", { place }) }));
    return item;
  }).reverse());
}

function change(path, body) {
  selection = null;
  draw();
  send("POST", path, () => ({ ...body, revision: status.revision }), "Saving…", showStatus);
}

function correct(name) {
  if (selection?.mask) change(`/api/frames/${viewer.shown}/corrections`, { points: selection.points, name });
}

async function select(points) {
  const mine = (selection = { points });
  try {
    const found = await call("POST", `/api/frames/${viewer.shown}/selection`, { points });
    const mask = element("img", { src: found.mask });
    await mask.decode();
    Object.assign(mine, { mask, name: found.name });
  } catch (error) {
    showNotes([error.message]);
  }
  draw();
}

$("new-class").onsubmit = (event) => {
  event.preventDefault();
  correct($("class-name").value);
  $("class-name").value = "";
  $("class-name").blur();
};

export const labels = {
  magnifies: false,
  keys: {},
  undo: () => status.made.length && change("/api/corrections/undo", {}),
  redo: () => status.undone && change("/api/corrections/redo", {}),
  cancel: () => (selection = outline = null),
  open: async () => showStatus(status),
  strip: () => run.review.worst.map(([index, confidence]) => [index, confidence.toFixed(2)]),
  load: async () => (isNewFrame) => isNewFrame && labels.cancel(),

  scene() {
    $("undo").disabled = !status.made.length;
    $("redo").disabled = !status.undone;
    $("choice").disabled = !selection?.mask;
    $("selected").textContent = selection?.mask ? `This is labelled ${selection.name}. It should be:` : "Select an object first";
    return { mask: selection?.mask, outline };
  },

  press: (point) => (outline = [point]),
  move: (point) => outline?.push(point),

  release() {
    if (!outline) return;
    const [x, y] = outline[0];
    const isClick = outline.every(([otherX, otherY]) => Math.hypot(x - otherX, y - otherY) * screenScale() < CLICK_PX);
    select(isClick ? [outline[0]] : outline);
    outline = null;
  },
};

if (status) showStatus(status);
