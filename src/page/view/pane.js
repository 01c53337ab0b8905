// One side of the page: a canvas that shows a scene, and the mouse, touch and keys that move it.
import { button, element } from "./dom.js";
import { measure, paint } from "./paint.js";
import { FRAME_TITLE, buildScene, wiresAt } from "./scene.js";
import { isScope } from "./scopes.js";

/**
 * @typedef {import("./graph.js").GraphNode} GraphNode
 * @typedef {import("./scopes.js").Scope} Scope
 * @typedef {import("./scene.js").Box} Box
 */

const SMALLEST_SCALE = 0.005, READABLE_SCALE = 0.7, LARGEST_SCALE = 2.5, ZOOM_STEP = 1.4;
const DRAG_THRESHOLD = 4, KEY_STEP = 80, LINE_HEIGHT = 20, VIEW_MARGIN = 40;

/** @type {(number: number, least: number, most: number) => number} */
const clamp = (number, least, most) => Math.max(least, Math.min(number, most));

export class Pane {
  /**
   * @param {HTMLElement} section
   * @param {{title: string, caption: string}} heading
   * @param {Scope} tree
   * @param {Set<string>} open the keys of the open scopes, which both panes share
   * @param {(box: Box | undefined) => void} onClick
   */
  constructor(section, { title, caption }, tree, open, onClick) {
    this.tree = tree;
    this.open = open;
    this.onClick = onClick;
    this.scene = buildScene(tree, open, measure);
    this.camera = { left: 0, top: 0, scale: 1 };
    /** @type {import("./paint.js").Highlights} */
    this.highlights = { selected: new Set(), wires: new Set() };
    this.paintIsDue = false;
    this.canvas = Object.assign(document.createElement("canvas"), { tabIndex: 0 });
    this.canvas.setAttribute("aria-label", `${title}: the graph. Arrow keys pan, and + and - zoom.`);
    section.append(element("div.bar", element("b", title), element("span.faint", caption),
      button("button", () => this.zoom(1 / ZOOM_STEP), "−"),
      button("button", () => this.zoom(ZOOM_STEP), "+"),
      button("button", () => this.fit(), "Fit")), this.canvas);
    this.listenToPointer();
    this.listenToWheelAndKeys();
    new ResizeObserver(() => this.repaint()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.repaint());
  }

  listenToPointer() {
    const { canvas } = this;
    /** @type {PointerEvent | undefined} */
    let held;
    let dragging = false;
    canvas.addEventListener("pointerdown", event => {
      if (!event.isPrimary || event.button === 2) return;
      [held, dragging] = [event, false];
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener("pointermove", event => {
      if (!held) {
        const box = this.boxAt(event);
        canvas.style.cursor = box ? "pointer" : "grab";
        canvas.title = box ? (isScope(box.subject) ? box.subject.key : box.subject.name) : "";
      } else if (event.isPrimary) {
        const across = held.clientX - event.clientX, down = held.clientY - event.clientY;
        dragging = dragging || Math.hypot(across, down) > DRAG_THRESHOLD;
        if (!dragging) return;
        this.pan(across, down);
        held = event;
      }
    });
    canvas.addEventListener("pointerup", event => held && !dragging && this.onClick(this.boxAt(event)));
    canvas.addEventListener("lostpointercapture", () => (held = undefined));
  }

  listenToWheelAndKeys() {
    this.canvas.addEventListener("wheel", event => {
      const unit = event.deltaMode ? LINE_HEIGHT : 1, across = event.deltaX * unit, down = event.deltaY * unit;
      event.preventDefault();
      // A pinch on a trackpad comes as a wheel with Ctrl.
      const factor = Math.exp(clamp(-down, -25, 25) / 100);
      if (event.ctrlKey || event.metaKey) this.zoom(factor, event.offsetX, event.offsetY);
      else if (event.shiftKey) this.pan(across + down, 0);
      else this.pan(across, down);
    }, { passive: false });
    /** @type {Record<string, () => void>} */
    const keys = {
      "ArrowLeft": () => this.pan(-KEY_STEP, 0),
      "ArrowRight": () => this.pan(KEY_STEP, 0),
      "ArrowUp": () => this.pan(0, -KEY_STEP),
      "ArrowDown": () => this.pan(0, KEY_STEP),
      "+": () => this.zoom(ZOOM_STEP),
      "-": () => this.zoom(1 / ZOOM_STEP),
    };
    this.canvas.addEventListener("keydown", event => event.key in keys && keys[event.key]());
  }

  /**
   * Of an open scope, only the title counts.
   * @param {PointerEvent} event
   */
  boxAt({ offsetX, offsetY }) {
    const { left, top, scale } = this.camera, x = left + offsetX / scale, y = top + offsetY / scale;
    return this.scene.boxes.find(box =>
      Math.abs(x - box.x) <= box.width / 2 && y >= box.y && y <= box.y + (box.inside ? FRAME_TITLE : box.height));
  }

  /** @param {string} key */
  boxOfScope(key) {
    return this.scene.boxes.find(({ subject }) => isScope(subject) && subject.key === key);
  }

  repaint() {
    if (this.paintIsDue) return;
    this.paintIsDue = true;
    requestAnimationFrame(() => {
      this.paintIsDue = false;
      paint(this.canvas, this.scene, this.camera, this.highlights);
    });
  }

  /**
   * Brings a point of the scene to a point of the canvas, without letting the scene leave the view.
   * @param {number} x
   * @param {number} y
   * @param {number} canvasX
   * @param {number} canvasY
   */
  bring(x, y, canvasX, canvasY) {
    const { camera, canvas, scene } = this, { scale } = camera, margin = VIEW_MARGIN / scale;
    camera.left = clamp(x - canvasX / scale, margin - canvas.clientWidth / scale, scene.width - margin);
    camera.top = clamp(y - canvasY / scale, margin - canvas.clientHeight / scale, scene.height - margin);
    this.repaint();
  }

  /**
   * @param {number} across
   * @param {number} down
   */
  pan(across, down) {
    this.bring(this.camera.left, this.camera.top, -across, -down);
  }

  /** @param {number} factor */
  zoom(factor, canvasX = this.canvas.clientWidth / 2, canvasY = this.canvas.clientHeight / 2) {
    const { left, top, scale } = this.camera;
    this.camera.scale = clamp(scale * factor, SMALLEST_SCALE, LARGEST_SCALE);
    this.bring(left + canvasX / scale, top + canvasY / scale, canvasX, canvasY);
  }

  fit() {
    const { clientWidth, clientHeight } = this.canvas, { width, height } = this.scene;
    this.camera.scale = clamp(Math.min(clientWidth / width, clientHeight / height), SMALLEST_SCALE, 1);
    this.bring(width / 2, height / 2, clientWidth / 2, clientHeight / 2);
  }

  /** The largest scale up to 1 at which the scene's width fits, unless that is too small to read. */
  readableScale() {
    return clamp(this.canvas.clientWidth / this.scene.width, READABLE_SCALE, 1);
  }

  /** @param {number} scale */
  showStart(scale) {
    const { clientWidth } = this.canvas, { width, boxes } = this.scene;
    const first = boxes.filter(box => !box.inside).sort((one, other) => one.y - other.y)[0];
    const half = clientWidth / 2 / scale;
    this.camera.scale = scale;
    this.bring(first && width > 2 * half ? clamp(first.x, half, width - half) : width / 2, 0, clientWidth / 2, -20);
  }

  /**
   * Centres on the boxes if they fit together, and else on the first.
   * @param {Box[]} boxes
   */
  show(boxes) {
    if (!boxes.length) return;
    const { clientWidth, clientHeight } = this.canvas;
    const scale = (this.camera.scale = Math.max(this.camera.scale, READABLE_SCALE));
    /** @type {(places: number[], room: number) => number} */
    function middle(places, room) {
      const [first] = places, least = places.sort((a, b) => a - b)[0], most = places[places.length - 1];
      return (most - least) * scale < room - 2 * VIEW_MARGIN ? (least + most) / 2 : first;
    }
    const x = middle(boxes.map(box => box.x), clientWidth);
    const y = middle(boxes.map(box => box.y + box.height / 2), clientHeight);
    this.bring(x, y, clientWidth / 2, clientHeight / 2);
  }

  /**
   * Where on the canvas the middle of the box's top is.
   * @param {Box} box
   */
  placeOf({ x, y }) {
    const { left, top, scale } = this.camera;
    return { x: (x - left) * scale, y: (y - top) * scale };
  }

  /** After scopes were opened or folded. */
  rebuild() {
    this.scene = buildScene(this.tree, this.open, measure);
    this.repaint();
  }

  /**
   * @param {GraphNode[]} selected
   * @param {GraphNode[]} [found] all others are dimmed
   */
  highlight(selected, found) {
    /** @param {GraphNode[]} nodes */
    const boxesOf = nodes => new Set(nodes.map(node => this.scene.boxOf.get(node)));
    const boxes = boxesOf(selected);
    this.highlights = { selected: boxes, found: found && boxesOf(found), wires: wiresAt(this.scene, boxes) };
    this.repaint();
  }
}
