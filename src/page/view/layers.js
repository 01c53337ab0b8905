// Lays out an acyclic graph in layers, from the top down: ranks, lanes for long edges, order, and coordinates.
import { placeInColumns } from "./columns.js";

/**
 * @typedef {import("./columns.js").Vertex} Vertex
 * @typedef {import("./columns.js").Hop} Hop
 *
 * @typedef {object} Block
 * @property {number} width
 * @property {number} height
 * @property {"top" | "bottom"} [border] that it lies on, as the point where an edge enters or leaves
 * @property {number} x of its centre; set by the layout
 * @property {number} y of its top; set by the layout
 *
 * @typedef {object} Link Those that leave a block at one point share a lane for as far as they go.
 * @property {Block} from
 * @property {Block} to
 * @property {number} fromX from the centre
 * @property {number} [toX] without it, the links into a block are spread along its top
 * @property {Wire} [last] set by the layout
 *
 * @typedef {object} Wire straight down to `bendY`, and from there in a curve
 * @property {number} fromX
 * @property {number} fromY
 * @property {number} bendY
 * @property {number} toX
 * @property {number} toY
 * @property {boolean} arrow
 * @property {Wire} [previous]
 *
 * @typedef {Hop & {previous?: Piece, link?: Link, wire?: Wire}} Piece `link` is the one that it ends
 */

const LAYER_GAP = 22, WIDEST_LAYER_GAP = 90, INPUT_SPACING = 14;
const MOST_SWEEPS = 12, LANES_PER_BLOCK = 12, FREE_LANES = 4000;

/**
 * Each as early as it can be, and then just above its first reader: the lanes from its sources are mostly there anyway.
 * @param {Block[]} blocks
 * @param {Link[]} links
 */
function ranksOf(blocks, links) {
  const states = new Map(blocks.map(block => [block, { rank: 0, readers: /** @type {Block[]} */ ([]) }]));
  /** @param {Block} block */
  const stateOf = block => states.get(block) || { rank: 0, readers: [] };
  for (const { from, to } of links) stateOf(from).readers.push(to);
  const first = blocks.some(block => block.border === "top") ? 1 : 0;
  let last = 0;
  for (const [block, state] of states) {
    state.rank = block.border === "top" ? 0 : Math.max(state.rank, first);
    for (const reader of state.readers) stateOf(reader).rank = Math.max(stateOf(reader).rank, state.rank + 1);
    if (!block.border) last = Math.max(last, state.rank);
  }
  for (const [block, state] of [...states].reverse()) {
    const readers = state.readers.filter(reader => !reader.border);
    if (block.border === "bottom") state.rank = last + 1;
    else if (!block.border && readers.length)
      state.rank = readers.reduce((least, reader) => Math.min(least, stateOf(reader).rank), Infinity) - 1;
  }
  return blocks.map(block => stateOf(block).rank);
}

/**
 * The first vertices are the blocks. Past a budget, the longest links get no lane, and pass behind the blocks.
 * @param {Block[]} blocks
 * @param {Link[]} links
 */
function cutIntoHops(blocks, links) {
  /** @type {Vertex[]} */
  const vertices = [];
  /** @type {(width: number, isLane: boolean, rank: number) => Vertex} */
  function addVertex(width, isLane, rank) {
    const id = vertices.length;
    return (vertices[id] = { id, width, isLane, rank, place: 0, slot: 0, up: [], down: [], x: 0 });
  }
  /** @type {Piece[]} */
  const pieces = [];
  /**
   * @param {Omit<Piece, "to" | "toX">} start
   * @param {Vertex} to
   * @param {Link} [link]
   */
  function addPiece(start, to, link) {
    const piece = { ...start, to, toX: (link && link.toX) || 0, link };
    if (to.rank === start.from.rank + 1) {
      start.from.down.push(piece);
      to.up.push(piece);
    }
    pieces.push(piece);
    return piece;
  }

  const ranks = ranksOf(blocks, links);
  const vertexOf = new Map(blocks.map((block, id) => [block, addVertex(block.width, !!block.border, ranks[id])]));
  const spans = links.map(link => /** @type {{link: Link, from: Vertex, to: Vertex}} */
    ({ link, from: vertexOf.get(link.from), to: vertexOf.get(link.to) }));
  spans.sort((a, b) => a.to.rank - a.from.rank - (b.to.rank - b.from.rank));
  /** @type {Map<string, Omit<Piece, "to" | "toX">>} */
  const laneEnds = new Map();
  const mostVertices = FREE_LANES + LANES_PER_BLOCK * blocks.length;
  for (const { link, from, to } of spans) {
    const lane = `${from.id} ${link.fromX}`;
    let end = laneEnds.get(lane) || { from, fromX: link.fromX };
    while (end.from.rank + 1 < to.rank && vertices.length + to.rank - end.from.rank < mostVertices) {
      const previous = addPiece(end, addVertex(0, true, end.from.rank + 1));
      end = { from: previous.to, fromX: 0, previous };
    }
    laneEnds.set(lane, end);
    addPiece(end, to, link);
  }
  return { vertices, pieces };
}

/**
 * Depth first, so that a branch starts out in one piece.
 * @param {Vertex[]} vertices
 */
function firstLayers(vertices) {
  /** @type {Vertex[][]} */
  const layers = Array.from({ length: vertices.reduce((most, { rank }) => Math.max(most, rank + 1), 0) }, () => []);
  const seen = new Set(), stack = [...vertices].reverse();
  for (let vertex; (vertex = stack.pop());) {
    if (seen.has(vertex)) continue;
    seen.add(vertex);
    vertex.place = layers[vertex.rank].push(vertex) - 1;
    for (const hop of [...vertex.down].reverse()) stack.push(hop.to);
  }
  return layers;
}

/** @type {(vertex: Vertex, x: number) => number} */
const placeOfPoint = (vertex, x) => vertex.place + x / (vertex.width + 1);

/**
 * Sorts by the mean place of each vertex's neighbours. Those without any stay where they are.
 * @param {Vertex[]} layer
 * @param {boolean} downwards
 */
function sortLayer(layer, downwards) {
  /** @param {Hop} hop */
  const pull = hop => (downwards ? placeOfPoint(hop.from, hop.fromX) : placeOfPoint(hop.to, hop.toX));
  const movable = layer.flatMap(vertex => {
    const hops = downwards ? vertex.up : vertex.down;
    return hops.length ? { vertex, mean: hops.reduce((sum, hop) => sum + pull(hop), 0) / hops.length } : [];
  });
  const places = movable.map(({ vertex }) => vertex.place);
  movable.sort((a, b) => a.mean - b.mean).forEach(({ vertex }, index) => {
    vertex.place = places[index];
    layer[vertex.place] = vertex;
  });
}

/**
 * Between this layer and the one above, with a Fenwick tree of the hops so far.
 * @param {Vertex[]} layer
 */
function countCrossings(layer) {
  const hops = layer.flatMap(vertex => vertex.up);
  hops.sort((a, b) => placeOfPoint(b.from, b.fromX) - placeOfPoint(a.from, a.fromX) || b.to.place - a.to.place);
  const tree = new Int32Array(layer.length + 1);
  let crossings = 0;
  for (const { to } of hops) {
    for (let at = to.place; at > 0; at -= at & -at) crossings += tree[at];
    for (let at = to.place + 1; at < tree.length; at += at & -at) tree[at]++;
  }
  return crossings;
}

/**
 * Sweeps down and up, and returns the order with the fewest crossings.
 * @param {Vertex[][]} layers
 */
function untangle(layers) {
  let best = layers, fewest = Infinity;
  for (let sweep = 0, idle = 0; sweep < MOST_SWEEPS && fewest && idle < 3; sweep++, idle++) {
    const downwards = sweep % 2 === 0;
    for (const layer of downwards ? layers : [...layers].reverse()) if (layer.length > 1) sortLayer(layer, downwards);
    const crossings = layers.reduce((sum, layer) => sum + (layer.length > 1 ? countCrossings(layer) : 0), 0);
    if (crossings < fewest) [best, fewest, idle] = [layers.map(layer => [...layer]), crossings, -1];
  }
  for (const layer of best) layer.forEach((vertex, place) => (vertex.place = place));
  return best;
}

/** @param {Vertex} vertex */
function spreadInputs(vertex) {
  const pieces = /** @type {Piece[]} */ (vertex.up).filter(({ link }) => link && link.toX === undefined);
  const spacing = Math.min(INPUT_SPACING, vertex.width / (pieces.length + 1));
  pieces.sort((a, b) => a.from.x + a.fromX - (b.from.x + b.fromX));
  pieces.forEach((piece, index) => (piece.toX = (index - (pieces.length - 1) / 2) * spacing));
}

/**
 * @param {Block[]} blocks in topological order; at least one
 * @param {Link[]} links
 * @returns {{width: number, height: number, wires: Wire[]}}
 */
export function layOut(blocks, links) {
  const { vertices, pieces } = cutIntoHops(blocks, links);
  const layers = untangle(firstLayers(vertices));
  const width = placeInColumns(layers);
  vertices.forEach(spreadInputs);

  /** @param {Vertex} vertex */
  const heightOf = ({ id }) => (id < blocks.length ? blocks[id].height : 0);
  let height = 0;
  const bands = layers.map((layer, rank) => {
    // Edges that run far sideways need room to be told apart.
    const reach = layer.flatMap(vertex => vertex.up)
      .reduce((most, hop) => Math.max(most, Math.abs(hop.from.x + hop.fromX - hop.to.x - hop.toX)), 0);
    const top = rank ? height + Math.min(LAYER_GAP + reach / 16, WIDEST_LAYER_GAP) : 0;
    height = top + layer.reduce((most, vertex) => Math.max(most, heightOf(vertex)), 0);
    return { top, bottom: height };
  });
  blocks.forEach((block, id) => Object.assign(block, { x: vertices[id].x, y: bands[vertices[id].rank].top }));

  const wires = pieces.map(piece => {
    const { from, to, link, previous } = piece;
    piece.wire = {
      fromX: from.x + piece.fromX,
      fromY: bands[from.rank].top + heightOf(from),
      bendY: bands[from.rank].bottom,
      toX: to.x + piece.toX,
      toY: bands[to.rank].top,
      arrow: !!link && !to.isLane && link.toX === undefined,
      previous: previous && previous.wire,
    };
    if (link) link.last = piece.wire;
    return piece.wire;
  });
  return { width, height, wires };
}
