// Measures boxes, and draws the part of a scene that is in view on a canvas.
import { counted } from "./dom.js";
import { STATUSES, shapeOf } from "./graph.js";
import { FRAME_TITLE } from "./scene.js";
import { isScope } from "./scopes.js";

/**
 * @typedef {import("./graph.js").GraphNode} GraphNode
 * @typedef {import("./scopes.js").Scope} Scope
 * @typedef {import("./scene.js").Box} Box
 * @typedef {import("./layers.js").Wire} Wire
 * @typedef {{left: number, top: number, scale: number}} Camera the scene's point at the canvas's corner
 * @typedef {{selected: Set<Box | undefined>, found?: Set<Box | undefined>, wires: Set<Wire>}} Highlights
 * @typedef {{title: string, aside: string, detail: string, shares: number[]}} Label `shares` has one for each status
 * @typedef {{pen: CanvasRenderingContext2D, colour: (name: string) => string, scale: number}} Brush
 */

const FAMILY = getComputedStyle(document.documentElement).fontFamily;
const TITLE_FONT = `600 13px ${FAMILY}`, DETAIL_FONT = `11px ${FAMILY}`;
const TEXT_PADDING = 10, LEGIBLE_SCALE = 0.3;

/** @type {(text: string, most: number) => string} */
const shortened = (text, most) => (text.length > most ? text.slice(0, most - 1) + "…" : text);

/** @type {Map<GraphNode | Scope, Label>} */
const labels = new Map();

/**
 * @param {GraphNode | Scope} subject
 * @returns {Label}
 */
function makeLabel(subject) {
  if (isScope(subject)) {
    const operators = subject.nodes.filter(node => node.data);
    const shares = STATUSES.map(status =>
      operators.filter(node => node.status === status).length / (operators.length || 1));
    return { title: shortened(subject.name, 36), aside: counted(operators.length, "node"), detail: "", shares };
  }
  const { data, op, name, module } = subject;
  const aside = data && data.float32 ? "float32" : shortened(module || "", 16);
  return { title: shortened(data ? op : name, 30), aside, detail: shortened(shapeOf(subject), 34), shares: [] };
}

/** @param {GraphNode | Scope} subject */
function labelOf(subject) {
  const label = labels.get(subject) || makeLabel(subject);
  labels.set(subject, label);
  return label;
}

/** @param {string} font */
function rulerFor(font) {
  const pen = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
  const widths = new Map();
  pen.font = font;
  return /** @type {(text: string) => number} */ text =>
    widths.get(text) || widths.set(text, pen.measureText(text).width).get(text);
}

const titleWidth = rulerFor(TITLE_FONT), detailWidth = rulerFor(DETAIL_FONT);

/** @type {import("./scene.js").Measure} */
export function measure(subject) {
  const { title, aside, detail } = labelOf(subject);
  const heading = titleWidth(title) + (aside ? 8 + detailWidth(aside) : 0);
  if (isScope(subject)) return { width: Math.max(190, heading + 5 * TEXT_PADDING), height: 44 };
  const width = Math.max(heading, detailWidth(detail)) + (subject.data ? 2 : 3) * TEXT_PADDING;
  return { width, height: detail ? 37 : 24 };
}

/**
 * Makes the box's outline the pen's path.
 * @param {CanvasRenderingContext2D} pen
 * @param {Box} box
 */
function outline(pen, { x, y, width, height, subject }, margin = 0) {
  const radius = margin + (isScope(subject) ? 8 : subject.data ? 5 : height / 2);
  const left = x - width / 2 - margin, right = x + width / 2 + margin, top = y - margin, bottom = y + height + margin;
  pen.beginPath();
  pen.moveTo(x, top);
  pen.arcTo(right, top, right, bottom, radius);
  pen.arcTo(right, bottom, left, bottom, radius);
  pen.arcTo(left, bottom, left, top, radius);
  pen.arcTo(left, top, right, top, radius);
  pen.closePath();
}

/** @type {(brush: Brush, box: Box, fill: string, stroke: string) => void} */
function paintShape({ pen, colour }, box, fill, stroke) {
  outline(pen, box);
  pen.fillStyle = colour(fill);
  pen.strokeStyle = colour(stroke);
  pen.fill();
  pen.stroke();
}

/** @type {(brush: Brush, text: string, isTitle: boolean, x: number, y: number) => void} */
function paintText({ pen, colour, scale }, text, isTitle, x, y) {
  if (!text || scale < LEGIBLE_SCALE) return;
  pen.font = isTitle ? TITLE_FONT : DETAIL_FONT;
  pen.fillStyle = colour(isTitle ? "ink" : "faint");
  pen.fillText(text, x, y);
}

/** @type {(brush: Brush, box: Box, node: GraphNode) => void} */
function paintNode(brush, box, { status, data }) {
  const { title, aside, detail } = labelOf(box.subject);
  const fill = brush.scale < LEGIBLE_SCALE ? status : !data && status === "kept" ? "rule" : `${status}-fill`;
  const left = box.x - (titleWidth(title) + (aside ? 8 + detailWidth(aside) : 0)) / 2;
  paintShape(brush, box, fill, status);
  paintText(brush, title, true, left, box.y + 16.5);
  paintText(brush, aside, false, left + titleWidth(title) + 8, box.y + 16.5);
  paintText(brush, detail, false, box.x - detailWidth(detail) / 2, box.y + 30.5);
}

/**
 * The name, after a triangle that says whether the scope is open.
 * @param {Brush} brush
 * @param {Box} box
 * @param {number} left
 * @param {number} [right] where the count ends; without it, that follows the name
 */
function paintScopeTitle(brush, box, left, right) {
  const { pen, colour } = brush, { title, aside } = labelOf(box.subject);
  const corners = box.inside ? [[0, 11], [8, 11], [4, 17]] : [[1, 9.5], [7, 13.5], [1, 17.5]];
  pen.beginPath();
  for (const [x, y] of corners) pen.lineTo(left + x, box.y + y);
  pen.fillStyle = colour("faint");
  pen.fill();
  paintText(brush, title, true, left + 14, box.y + 18);
  paintText(brush, aside, false, right ? right - detailWidth(aside) : left + 22 + titleWidth(title), box.y + 18);
}

/**
 * With a bar of what happened to its nodes.
 * @type {(brush: Brush, box: Box) => void}
 */
function paintFolded(brush, box) {
  const length = box.width - 2 * TEXT_PADDING;
  let left = box.x - length / 2;
  paintShape(brush, box, "paper", "faint");
  paintScopeTitle(brush, box, left, left + length);
  labelOf(box.subject).shares.forEach((share, index) => {
    brush.pen.fillStyle = brush.colour(STATUSES[index]);
    brush.pen.fillRect(left, box.y + 28, share * length, 7);
    left += share * length;
  });
}

/**
 * Its title slides along, to stay in view.
 * @type {(brush: Brush, box: Box, viewLeft: number) => void}
 */
function paintFrameTitle(brush, box, viewLeft) {
  const { pen, colour } = brush, left = box.x - box.width / 2;
  pen.save();
  outline(pen, box);
  pen.clip();
  pen.fillStyle = colour("rule");
  pen.globalAlpha *= 0.9;
  pen.fillRect(left, box.y, box.width, FRAME_TITLE);
  pen.restore();
  const furthest = left + box.width - measure(box.subject).width;
  paintScopeTitle(brush, box, Math.max(left, Math.min(viewLeft, furthest)) + TEXT_PADDING);
}

/** @type {(brush: Brush, wires: Wire[], colourName: string, width: number) => void} */
function paintWires({ pen, colour, scale }, wires, colourName, width) {
  const ARROW = 5;
  pen.strokeStyle = pen.fillStyle = colour(colourName);
  pen.lineWidth = Math.max(width, 0.5 / scale);
  for (const { fromX, fromY, bendY, toX, toY, arrow } of wires) {
    const end = arrow ? toY - ARROW : toY, middle = (bendY + end) / 2;
    pen.beginPath();
    pen.moveTo(fromX, fromY);
    pen.lineTo(fromX, bendY);
    pen.bezierCurveTo(fromX, middle, toX, middle, toX, end);
    pen.stroke();
    if (!arrow || scale < LEGIBLE_SCALE) continue;
    pen.beginPath();
    pen.moveTo(toX - 3, end);
    pen.lineTo(toX + 3, end);
    pen.lineTo(toX, toY);
    pen.fill();
  }
  pen.lineWidth = 1;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {import("./scene.js").Scene} scene
 * @param {Camera} camera
 * @param {Highlights} highlights
 */
export function paint(canvas, scene, { left, top, scale }, { selected, found, wires: lit }) {
  const style = getComputedStyle(canvas), colours = new Map();
  /** @param {string} name */
  const colour = name => colours.get(name) || colours.set(name, style.getPropertyValue(`--${name}`)).get(name);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d")), brush = { pen, colour, scale };
  const right = left + canvas.clientWidth / scale, bottom = top + canvas.clientHeight / scale;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(canvas.clientHeight * devicePixelRatio);
  pen.scale(scale * devicePixelRatio, scale * devicePixelRatio);
  pen.translate(-left, -top);

  const boxes = scene.boxes.filter(({ x, y, width, height }) =>
    y < bottom && y + height > top && x - width / 2 < right && x + width / 2 > left);
  const wires = scene.wires.filter(({ fromX, fromY, toX, toY }) =>
    fromY < bottom && toY > top && Math.min(fromX, toX) < right && Math.max(fromX, toX) > left);
  for (const box of boxes) if (box.inside) paintShape(brush, box, box.depth % 2 ? "frame" : "ground", "kept");
  paintWires(brush, wires, "wire", 1.1);
  paintWires(brush, wires.filter(wire => lit.has(wire)), "accent", 1.8);
  for (const box of boxes) {
    pen.globalAlpha = !found || box.inside || found.has(box) || selected.has(box) ? 1 : 0.3;
    if (box.inside) paintFrameTitle(brush, box, left);
    else if (isScope(box.subject)) paintFolded(brush, box);
    else paintNode(brush, box, box.subject);
  }
  pen.globalAlpha = 1;
  pen.strokeStyle = colour("accent");
  pen.lineWidth = 2 / Math.min(scale, 1);
  for (const box of boxes.filter(each => selected.has(each))) {
    outline(pen, box, 3);
    pen.stroke();
  }
}
