// Gives each vertex of a layered graph its x, by the method of Brandes and Köpf: vertices line up with their median
// neighbours, in each of four directions, and the four results are averaged. Long edges come out straight.

/**
 * @typedef {object} Vertex a box, or the place where an edge crosses a layer
 * @property {number} id counts from 0
 * @property {number} width
 * @property {boolean} isLane
 * @property {number} rank its layer
 * @property {number} place in that layer
 * @property {number} slot among the vertices of its band
 * @property {Hop[]} up
 * @property {Hop[]} down
 * @property {number} x of its centre
 *
 * @typedef {object} Hop a piece of an edge, from one layer to the next
 * @property {Vertex} from
 * @property {Vertex} to
 * @property {number} fromX from the centre
 * @property {number} toX
 * @property {boolean} [crossesLane]
 */

const BOX_GAP = 16, LANE_GAP = 7, SHORTEST_BAND = 20;

/**
 * Such a hop is never made vertical, so that the lane can be.
 * @param {Vertex[]} layer
 */
function markLaneCrossings(layer) {
  let left = -1, start = 0;
  layer.forEach((vertex, place) => {
    const continuesLane = vertex.isLane && vertex.up.length === 1 && vertex.up[0].from.isLane;
    if (!continuesLane && place < layer.length - 1) return;
    const right = continuesLane ? vertex.up[0].from.place : Infinity;
    for (; start <= place; start++)
      for (const hop of layer[start].up)
        hop.crossesLane = (hop.from.place < left || hop.from.place > right) && !(hop.from.isLane && hop.to.isLane);
    left = right;
  });
}

/**
 * For each vertex, the slot of the first in its column.
 * @param {Vertex[][]} layers in the order to visit
 * @param {number} count
 * @param {boolean} downwards
 * @param {number} sign -1 if the layers are mirrored
 */
function formColumns(layers, count, downwards, sign) {
  const column = Int32Array.from({ length: count }, (_, slot) => slot);
  /** @param {Hop} hop */
  const far = hop => (downwards ? hop.from : hop.to);
  for (const layer of layers.slice(1)) {
    let taken = -Infinity;
    for (const vertex of layer) {
      const hops = [...(downwards ? vertex.up : vertex.down)].sort((a, b) => sign * (far(a).place - far(b).place));
      const medians = hops.slice((hops.length - 1) >> 1, (hops.length >> 1) + 1);
      const hop = medians.find(each => !each.crossesLane && sign * far(each).place > taken);
      if (!hop) continue;
      column[vertex.slot] = column[far(hop).slot];
      taken = sign * far(hop).place;
    }
  }
  return column;
}

/**
 * The x of each vertex, with the columns as close as they can be.
 * @param {Vertex[][]} layers
 * @param {Int32Array} column
 */
function packColumns(layers, column) {
  /** @type {{next: number, distance: number}[][]} */
  const neighbours = Array.from(column, () => []);
  const waiting = new Int32Array(column.length), x = new Float64Array(column.length);
  for (const layer of layers) {
    for (let place = 1; place < layer.length; place++) {
      const left = layer[place - 1], right = layer[place];
      const distance = (left.width + right.width) / 2 + (left.isLane && right.isLane ? LANE_GAP : BOX_GAP);
      neighbours[column[left.slot]].push({ next: column[right.slot], distance });
      waiting[column[right.slot]]++;
    }
  }
  const order = [...column.keys()].filter(slot => column[slot] === slot && !waiting[slot]);
  for (const slot of order) {
    for (const { next, distance } of neighbours[slot]) {
      x[next] = Math.max(x[next], x[slot] + distance);
      if (!--waiting[next]) order.push(next);
    }
  }
  for (const slot of order.reverse())
    if (neighbours[slot].length)
      x[slot] = neighbours[slot].reduce((least, { next, distance }) => Math.min(least, x[next] - distance), Infinity);
  return x.map((_, slot) => x[column[slot]]);
}

/**
 * @param {Vertex[]} vertices
 * @param {(vertex: Vertex) => number} xOf
 */
function extentOf(vertices, xOf) {
  let left = Infinity, right = -Infinity;
  for (const vertex of vertices) {
    left = Math.min(left, xOf(vertex) - vertex.width / 2);
    right = Math.max(right, xOf(vertex) + vertex.width / 2);
  }
  return { left, right, width: right - left };
}

/**
 * Like placeInColumns, for a few layers on their own.
 * @param {Vertex[][]} layers
 */
function placeBand(layers) {
  const vertices = layers.flat();
  vertices.forEach((vertex, slot) => (vertex.slot = slot));
  const results = [true, false].flatMap(downwards => [1, -1].map(sign => {
    const turned = layers.map(layer => (sign > 0 ? layer : [...layer].reverse()));
    if (!downwards) turned.reverse();
    const x = packColumns(turned, formColumns(turned, vertices.length, downwards, sign)).map(each => sign * each);
    return { x, sign, ...extentOf(vertices, vertex => x[vertex.slot]) };
  }));
  const narrowest = results.reduce((best, result) => (result.width < best.width ? result : best));
  const shifts = results.map(({ sign, left, right }) => (sign > 0 ? narrowest.left - left : narrowest.right - right));
  for (const vertex of vertices) {
    const choices = results.map(({ x }, index) => x[vertex.slot] + shifts[index]).sort((a, b) => a - b);
    vertex.x = (choices[1] + choices[2]) / 2;
  }
  const { left, width } = extentOf(vertices, vertex => vertex.x);
  for (const vertex of vertices) vertex.x -= left;
  return width;
}

/**
 * Columns that lean on each other would make a deep graph a wide staircase. So it is cut where few edges pass.
 * @param {Vertex[][]} layers
 */
function cutIntoBands(layers) {
  const entering = layers.map(layer => layer.reduce((count, vertex) => count + vertex.up.length, 0));
  const bands = [];
  let start = 0;
  while (layers.length - start > 2 * SHORTEST_BAND) {
    const choices = entering.slice(start + SHORTEST_BAND, start + 2 * SHORTEST_BAND);
    const end = start + SHORTEST_BAND + choices.lastIndexOf(Math.min(...choices));
    bands.push(layers.slice(start, end));
    start = end;
  }
  return [...bands, layers.slice(start)];
}

/**
 * Sets each `x`, with the left edge at 0, and returns the width.
 * @param {Vertex[][]} layers
 */
export function placeInColumns(layers) {
  layers.forEach(markLaneCrossings);
  const bands = cutIntoBands(layers), widths = bands.map(placeBand);
  const width = widths.reduce((most, each) => Math.max(most, each));
  bands.forEach((band, index) => {
    const slants = band[0].flatMap(vertex => vertex.up).map(hop => hop.from.x - hop.to.x).sort((a, b) => a - b);
    const room = width - widths[index];
    const shift = slants.length ? Math.max(0, Math.min(slants[slants.length >> 1], room)) : room / 2;
    for (const vertex of band.flat()) vertex.x += shift;
  });
  return width;
}
