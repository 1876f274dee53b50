// Draws the live view and the panorama. Labels only ever reach a canvas as text.
import { colourOf } from "./agent.js";

function begin(canvas, picture, width, height) {
  const scale = (canvas.clientWidth * devicePixelRatio) / width || 1;
  canvas.width = width * scale;
  canvas.height = height * scale;
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.drawImage(picture, 0, 0, width, height);
  pen.lineJoin = "round";
  return [pen, devicePixelRatio / scale];
}

function line(pen, points, colour, width, isClosed) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  if (isClosed) pen.closePath();
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

function ring(pen, [x, y], radius, colour, width) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

function tag(pen, px, text, x, y, colour) {
  pen.font = `600 ${12 * px}px system-ui, sans-serif`;
  const width = pen.measureText(text).width + 10 * px;
  const left = Math.max(Math.min(x - width / 2, pen.canvas.clientWidth * px - width), 0);
  const top = Math.max(y - 20 * px, 0);
  pen.fillStyle = colour;
  pen.fillRect(left, top, width, 18 * px);
  pen.fillStyle = "#0f1217";
  pen.fillText(text, left + 5 * px, top + 13 * px);
}

export function drawLive(canvas, { image, record, path }, box) {
  const [pen, px] = begin(canvas, image, ...record.size);
  if (box) {
    const [x, y, width, height] = box;
    return line(pen, [[x, y], [x + width, y], [x + width, y + height], [x, y + height]], "#55d6be", 2 * px, true);
  }
  line(pen, path, "#ffffff70", px);
  path.forEach((stop, n) => ring(pen, stop, (n === path.length - 1 ? 9 : 3) * px, "#ffffffc0", 1.5 * px));
  for (const { id, label, score, center, corners } of record.objects) {
    line(pen, corners, colourOf(id), 2 * px, true);
    tag(pen, px, `${label} ${score.toFixed(2)}`, center[0], Math.min(...corners.map(([, y]) => y)), colourOf(id));
  }
}

export function drawPanorama(canvas, { image, gaze, marks }, objects) {
  const [pen, px] = begin(canvas, image, image.width, image.height);
  const at = ([across, down]) => [across * image.width, down * image.height];
  for (const { id, label } of objects.filter((one) => one.id in marks)) {
    const [x, y] = at(marks[id]);
    ring(pen, [x, y], 3 * px, colourOf(id), 3 * px);
    tag(pen, px, label, x, y - 12 * px, colourOf(id));
  }
  ring(pen, at(gaze), 9 * px, "#ffffff", 2 * px);
}
