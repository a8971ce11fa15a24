// The replay page's plot of a value estimate over the match.
import { shape } from "./dom.js";

const PLOT = { left: 38, right: 356, top: 8, bottom: 112, labels: 128 };

const plotX = (at, last) => PLOT.left + ((PLOT.right - PLOT.left) * at) / Math.max(last, 1);

function roundNumbers(starts, last) {
  const labels = [];
  let free = PLOT.left - 2; // so that none is written over another
  for (const [round, start] of starts.entries()) {
    const x = plotX((start + (starts[round + 1] ?? last)) / 2, last);
    const text = String(round + 1), half = 4 * text.length;
    if (x - half < free || x + half > PLOT.right + 4) continue;
    labels.push(shape("text", { x, y: PLOT.labels, "text-anchor": "middle", class: "round" }, text));
    free = x + half + 2;
  }
  return labels;
}

/** Each of `points` has `at` and `value`. A click calls `go` with the `at` of the nearest. */
export function drawPlot(svg, points, { at, last, roundStarts, go }) {
  const low = points.reduce((least, { value }) => Math.min(least, value), 0);
  const high = points.reduce((most, { value }) => Math.max(most, value), 0.01);
  const y = (value) => PLOT.bottom - ((PLOT.bottom - PLOT.top) * (value - low)) / (high - low);
  const x = (frame) => plotX(frame, last);
  const upright = (frame, kind) => shape("line", { x1: x(frame), x2: x(frame), y1: PLOT.top, y2: PLOT.bottom, class: kind });
  const tick = (value) => shape("text", { x: PLOT.left - 4, y: y(value) + 4, "text-anchor": "end" }, String(+value.toFixed(2)));
  svg.replaceChildren(
    ...roundStarts.map((start) => upright(start, "grid")),
    shape("line", { x1: PLOT.left, x2: PLOT.right, y1: y(0), y2: y(0), class: "grid" }),
    tick(low),
    tick(high),
    shape("polyline", { points: points.map((point) => `${x(point.at)},${y(point.value)}`).join(" ") }),
    upright(at, "now"),
    shape("text", { x: 0, y: PLOT.labels }, "round"),
    ...roundNumbers(roundStarts, last));
  svg.onclick = (event) => {
    const clicked = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    const distance = (point) => Math.abs(x(point.at) - clicked.x);
    go([...points].sort((a, b) => distance(a) - distance(b))[0]?.at);
  };
}
