// Places what is visible of a tree of scopes. Each open scope is laid out alone, and is one block in the scope around
// it. An edge that crosses its frame does so at a port.
import { layOut } from "./layers.js";
import { isScope } from "./scopes.js";

/**
 * @typedef {import("./graph.js").GraphNode} GraphNode
 * @typedef {import("./scopes.js").Scope} Scope
 * @typedef {import("./layers.js").Block} Block
 * @typedef {import("./layers.js").Link} Link
 * @typedef {import("./layers.js").Wire} Wire
 *
 * @typedef {Block & {subject: GraphNode | Scope, parent?: Box, depth: number, inside?: Interior}} Box
 *
 * @typedef {object} Interior of an open scope
 * @property {Box[]} boxes
 * @property {Map<Box, Block>} entries the ports, by the box that their edges start from
 * @property {Map<Box, Block>} exits
 * @property {Map<Box, Map<Block, Link>>} links by that box too, and by the block that they end at
 * @property {Wire[]} wires
 * @property {number} width
 *
 * @typedef {object} Scene
 * @property {number} width
 * @property {number} height
 * @property {Box[]} boxes each before those inside it
 * @property {Wire[]} wires
 * @property {{from: Box, to: Box, links: Link[]}[]} edges
 * @property {Map<GraphNode, Box>} boxOf its own, or that of the folded scope that hides it
 *
 * @typedef {(subject: GraphNode | Scope) => {width: number, height: number}} Measure
 */

export const FRAME_TITLE = 26;
const FRAME_PADDING = 14;

/** @param {Box | undefined} box an open scope */
const interiorOf = box => /** @type {Interior} */ (box && box.inside);

/**
 * @param {Map<Box, Block>} ports
 * @param {Box} source
 * @param {"top" | "bottom"} border
 */
function portFor(ports, source, border) {
  const port = ports.get(source) || { width: 0, height: 0, x: 0, y: 0, border };
  ports.set(source, port);
  return port;
}

/**
 * The links that lead from one box out of its scopes, across, and into those of the other.
 * @param {Box} source
 * @param {Box} target
 */
function route(source, target) {
  /** @type {(interior: Interior, from: Block, to: Block) => Link} */
  function linkIn(interior, from, to) {
    const links = interior.links.get(source) || new Map();
    if (!links.has(to)) interior.links.set(source, links.set(to, { from, to, fromX: 0 }));
    return links.get(to);
  }
  const links = [];
  let from = source, to = target;
  while (from.parent !== to.parent) {
    if (from.depth > to.depth) {
      links.push(linkIn(interiorOf(from.parent), from, portFor(interiorOf(from.parent).exits, source, "bottom")));
      from = from.parent || from;
    } else {
      links.push(linkIn(interiorOf(to.parent), portFor(interiorOf(to.parent).entries, source, "top"), to));
      to = to.parent || to;
    }
  }
  return [...links, linkIn(interiorOf(from.parent), from, to)];
}

/**
 * Lays out an open scope, and sizes its frame. The open scopes inside it must have had their turn.
 * @param {Box} frame
 */
function arrange(frame) {
  const inside = interiorOf(frame);
  /** @type {(block: Block, ports: "entries" | "exits", source: Box) => number | undefined} */
  function portX(block, ports, source) {
    const interior = /** @type {Box} */ (block).inside, port = interior && interior[ports].get(source);
    return interior && port && port.x - interior.width / 2;
  }
  const links = [...inside.links].flatMap(([source, ofSource]) => [...ofSource.values()].map(link =>
    Object.assign(link, { fromX: portX(link.from, "exits", source) || 0, toX: portX(link.to, "entries", source) })));
  const blocks = [...inside.entries.values(), ...inside.boxes, ...inside.exits.values()];
  const { width, height, wires } = layOut(blocks, links);
  Object.assign(inside, { width, wires });
  frame.width = Math.max(frame.width, width + 2 * FRAME_PADDING);
  frame.height = topMargin(inside) + height + (inside.exits.size ? 0 : FRAME_PADDING);
}

/** @param {Interior} inside */
function topMargin(inside) {
  return FRAME_TITLE + (inside.entries.size ? 0 : FRAME_PADDING);
}

/**
 * Turns the coordinates inside a frame into those of the scene.
 * @param {Box} frame
 */
function moveIntoFrame(frame) {
  const inside = interiorOf(frame);
  const left = frame.x - inside.width / 2, top = frame.y + topMargin(inside);
  for (const box of inside.boxes) Object.assign(box, { x: box.x + left, y: box.y + top });
  for (const wire of inside.wires) {
    wire.fromY = wire.fromY ? wire.fromY + top : frame.y; // from a port, it passes behind the title
    wire.fromX += left;
    wire.toX += left;
    wire.bendY += top;
    wire.toY += top;
  }
}

/**
 * @param {Scope} tree
 * @param {Set<string>} open the keys of scopes
 * @param {Measure} measure
 * @returns {Scene}
 */
export function buildScene(tree, open, measure) {
  /** @type {Box[]} */
  const boxes = [];
  /** @type {Map<GraphNode, Box>} */
  const boxOf = new Map();

  /**
   * @param {GraphNode | Scope} subject
   * @param {Box} [parent]
   */
  function addBox(subject, parent) {
    /** @type {Box} */
    const box = { ...measure(subject), x: 0, y: 0, subject, parent, depth: parent ? parent.depth + 1 : 0 };
    boxes.push(box);
    if (isScope(subject) && (!parent || open.has(subject.key))) {
      const members = subject.members.map(member => addBox(member, box));
      box.inside = { boxes: members, entries: new Map(), exits: new Map(), links: new Map(), wires: [], width: 0 };
    } else {
      for (const node of isScope(subject) ? subject.nodes : [subject]) boxOf.set(node, box);
    }
    return box;
  }

  const root = addBox(tree);
  const edges = boxes.filter(box => !box.inside).flatMap(to => {
    const nodes = isScope(to.subject) ? to.subject.nodes : [to.subject];
    const sources = new Set(nodes.flatMap(node => node.sources.map(source => boxOf.get(source) || to)));
    return [...sources].filter(from => from !== to).map(from => ({ from, to, links: route(from, to) }));
  });
  const frames = boxes.filter(box => box.inside && box.inside.boxes.length);
  [...frames].reverse().forEach(arrange);
  root.x = root.width / 2;
  frames.forEach(moveIntoFrame);
  const wires = frames.flatMap(frame => interiorOf(frame).wires);
  return { width: root.width, height: root.height, boxes: boxes.slice(1), wires, edges, boxOf };
}

/**
 * Those of the edges that start or end at one of the boxes.
 * @param {Scene} scene
 * @param {Set<Box | undefined>} boxes
 */
export function wiresAt(scene, boxes) {
  /** @type {Set<Wire>} */
  const wires = new Set();
  for (const { from, to, links } of scene.edges)
    for (const link of boxes.has(from) || boxes.has(to) ? links : [])
      for (let wire = link.last; wire && !wires.has(wire); wire = wire.previous) wires.add(wire);
  return wires;
}
