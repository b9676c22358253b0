// Drawing on the frame. Points are in the image's pixels, whose centres are whole numbers.
const ZOOM = 4;

function stroke(context, points, colour, width, dash = []) {
  context.beginPath();
  points.forEach(([x, y]) => context.lineTo(x, y));
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.setLineDash(dash);
  context.stroke();
}

// `unit` is the size of one screen pixel in image pixels.
function paint(context, scene, unit) {
  context.drawImage(scene.image, -0.5, -0.5);
  if (scene.mask) {
    // The mask is white on black, so this dims all but the selection.
    context.save();
    Object.assign(context, { globalCompositeOperation: "multiply", globalAlpha: 0.65 });
    context.drawImage(scene.mask, -0.5, -0.5);
    context.restore();
  }
  if (scene.outline) stroke(context, [...scene.outline, scene.outline[0]], "#ffd400", 2 * unit);
  for (const line of scene.room) {
    stroke(context, line.points, line.inferred ? "#e69f00" : "#00ff6e", unit * (line.visible ? 2.5 : 1));
  }
  scene.lines.forEach(([x1, y1, x2, y2], index) => {
    const colour = index === scene.selected ? "#ff4fd8" : "#ffd400";
    stroke(context, [[x1, y1], [x2, y2]], colour, 1.5 * unit);
    for (const [x, y] of [[x1, y1], [x2, y2]]) context.strokeRect(x - 4 * unit, y - 4 * unit, 8 * unit, 8 * unit);
  });
  if (scene.start && scene.pointer) stroke(context, [scene.start, scene.pointer], "#ffd400", unit, [4 * unit]);
}

export function drawFrame(canvas, scene) {
  const { width, height } = scene.image, stage = canvas.parentElement;
  const scale = Math.min(stage.clientWidth / width, stage.clientHeight / height);
  Object.assign(canvas.style, { width: `${width * scale}px`, height: `${height * scale}px` });
  Object.assign(canvas, { width: width * scale * devicePixelRatio, height: height * scale * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(canvas.width / width, canvas.height / height);
  context.translate(0.5, 0.5);
  paint(context, scene, 1 / scale);
}

export function drawMagnifier(canvas, scene, screenScale) {
  const context = canvas.getContext("2d"), middle = canvas.width / 2, scale = ZOOM * screenScale;
  context.reset();
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.setTransform(scale, 0, 0, scale, middle - scale * scene.pointer[0], middle - scale * scene.pointer[1]);
  paint(context, { ...scene, room: [] }, 1 / scale);
  context.resetTransform();
  stroke(context, [[middle - 12, middle], [middle + 12, middle]], "#f33", 1);
  stroke(context, [[middle, middle - 12], [middle, middle + 12]], "#f33", 1);
}
