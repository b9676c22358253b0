// The frame on show, and what every tool shares: requests, saving, notes and the strip of thumbnails.
import { drawFrame, drawMagnifier } from "./drawing.js";

export const $ = (id) => document.getElementById(id);
export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

export async function call(method, path, body) {
  const response = await fetch(path, { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });
  const content = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Error(content.error);
  return content;
}

export const run = await call("GET", "/api/run");
// `tool` is what the pointer and keys do now, and `edition` changes whenever the labels' pictures do.
export const viewer = { tool: null, wanted: 0, shown: -1, edition: "", unsaved: 0, image: null, pointer: null };
export const screenScale = () => $("picture").clientWidth / viewer.image.width;
let saving = Promise.resolve(), loading = null;

export function draw() {
  if (!viewer.image) return;
  const scene = { image: viewer.image, pointer: viewer.pointer, room: [], lines: [], ...viewer.tool.scene() };
  drawFrame($("picture"), scene);
  $("magnifier").hidden = !(viewer.pointer && viewer.tool.magnifies);
  if (!$("magnifier").hidden) drawMagnifier($("magnifier"), scene, screenScale());
}

export function showNotes(notes) {
  $("notes").replaceChildren(...notes.map((textContent) => element("li", { textContent })));
}

const thumbnails = new Map();
export function showStrip() {
  $("keyframes").replaceChildren(...viewer.tool.strip().map(([index, textContent]) => {
    if (!thumbnails.has(index)) {
      thumbnails.set(index, element("img", { loading: "lazy", src: `/api/frames/${index}/image?small`, alt: run.stems[index] }));
    }
    const button = element("button", { onclick: () => go(index), ariaCurrent: String(index === viewer.shown) });
    button.append(thumbnails.get(index), element("span", { textContent }));
    return button;
  }));
  $("keyframes").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

// One request at a time, for the newest wish, so that scrubbing never queues up frames.
export async function go(index) {
  viewer.wanted = $("scrubber").value = Math.max(0, Math.min(index, run.stems.length - 1));
  const turn = (loading = (loading ?? Promise.resolve()).then(() => turn === loading && load(viewer.wanted)));
  await turn;
}

async function load(index) {
  const image = element("img", { src: `/api/frames/${index}/image${$("show-labels").checked ? `?labels=${viewer.edition}` : ""}` });
  try {
    const [show] = await Promise.all([viewer.tool.load(index), image.decode()]);
    show(index !== viewer.shown);
    Object.assign(viewer, { image, shown: index });
    $("position").textContent = `${run.stems[index]} (${index + 1} of ${run.stems.length})`;
    showStrip();
    draw();
  } catch (error) {
    showNotes([`Frame ${run.stems[index]} cannot be shown: ${error.message}`]);
  }
}

// `body` is asked for only when the saves before it are done, as each needs the revision that the last one left.
export function send(method, path, body, doing, done) {
  viewer.unsaved += 1;
  Object.assign($("saved"), { textContent: doing, className: "" });
  saving = saving.then(async () => {
    try {
      done(await call(method, path, body()));
      await go(viewer.wanted);
      if (viewer.unsaved === 1) $("saved").textContent = "Saved";
    } catch (error) {
      Object.assign($("saved"), { textContent: "Not saved", className: "failed" });
      showNotes([error.message]);
    }
    viewer.unsaved -= 1;
  });
}
