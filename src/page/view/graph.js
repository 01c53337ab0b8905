// Reads the data of a page into two linked graphs, and says of each node what happened to it.

/**
 * What src/page/ writes. Values are named by their place in `values`, and an omitted one by -1. A stored value has a
 * third member: its elements, if they may be shown. Constant nodes are not listed, and their results count as stored.
 * @typedef {{section: string, name: string, before: number, after: number, summary?: string}} Row
 * @typedef {{name?: string, in: number[], out: number[], nodes: NodeData[]}} GraphData
 * @typedef {GraphData & {opset: number, values: [string, string, string?][]}} ModelData
 * @typedef {{model: string, verdict?: string, explanation: string, rows: Row[]} & Record<Side, ModelData>} Data
 *
 * @typedef {object} NodeData
 * @property {number} id the same on both sides, for a node that stayed
 * @property {string} op
 * @property {string} name
 * @property {number[]} in
 * @property {number[]} out
 * @property {[string, string][]} [attributes]
 * @property {GraphData[]} [graphs]
 * @property {string} [modules] those around it, as PyTorch's exporter lists them
 * @property {string} [rule] that removed, made or changed it
 * @property {number} [absorbedBy] before: the node that does its work now
 * @property {number} [heir] before: else the node that its result led to
 * @property {number} [ancestor] after: the node that it was made for
 * @property {string} [float32] after: why it kept its precision
 */

/**
 * @typedef {"before" | "after"} Side
 * @typedef {"kept" | "removed" | "fused" | "changed" | "new"} Status
 * @typedef {{name: string, shape: string, stored: boolean, elements: string, producer?: GraphNode}} Value
 * @typedef {{nodes: GraphNode[], byId: Map<number | undefined, GraphNode>, ports: GraphNode[]}} Graph
 *
 * @typedef {object} GraphNode an operator, or an input or output of a graph
 * @property {Side} side
 * @property {string} op
 * @property {string} name
 * @property {NodeData} [data] of an operator
 * @property {Value[]} inputs
 * @property {Value[]} outputs
 * @property {GraphNode[]} sources
 * @property {GraphNode[]} readers
 * @property {{owner?: GraphNode, name: string}} [inner] the graph that it lies in, unless that is the main one
 * @property {Status} status
 * @property {string} rule
 * @property {Set<GraphNode>} counterparts
 * @property {string[]} path of the scopes around it
 * @property {string} [module] the innermost of those, if it is too small to get a frame
 */

/** @type {Status[]} */
export const STATUSES = ["kept", "changed", "fused", "new", "removed"];

/**
 * The nodes are in topological order, with those of an inner graph before its owner.
 * @param {Side} side
 * @param {ModelData} model
 * @returns {Graph}
 */
function readGraph(side, model) {
  /** @type {Value[]} */
  const values = model.values.map(([name, shape, elements]) =>
    ({ name, shape, stored: elements !== undefined, elements: elements || "" }));
  /** @type {Graph} */
  const graph = { nodes: [], byId: new Map(), ports: [] };
  /** @param {number[]} places */
  const valuesAt = places => places.filter(place => place >= 0).map(place => values[place]);

  /**
   * @param {Pick<GraphNode, "op" | "name" | "inputs" | "outputs" | "inner" | "data">} parts
   * @param {Value[]} returned by its inner graphs
   */
  function add(parts, returned = []) {
    const sources = [...new Set([...parts.inputs, ...returned].flatMap(value => value.producer || []))];
    const rule = (parts.data && parts.data.rule) || "";
    /** @type {GraphNode} */
    const node = { ...parts, side, sources, readers: [], status: "kept", rule, counterparts: new Set(), path: [] };
    for (const source of sources) source.readers.push(node);
    for (const output of node.outputs) output.producer = node;
    graph.nodes.push(node);
    return node;
  }

  /**
   * @param {GraphData} body
   * @param {GraphNode["inner"]} inner
   */
  function addBody(body, inner) {
    for (const value of valuesAt(body.in)) add({ op: "input", name: value.name, inputs: [], outputs: [value], inner });
    for (const data of body.nodes) {
      const bodies = data.graphs || [];
      /** @type {NonNullable<GraphNode["inner"]>[]} */
      const places = bodies.map(({ name }) => ({ name: name || "" }));
      bodies.forEach((each, index) => addBody(each, places[index]));
      const { op, name } = data, inputs = valuesAt(data.in), outputs = valuesAt(data.out);
      const node = add({ op, name, inputs, outputs, inner, data }, bodies.flatMap(each => valuesAt(each.out)));
      for (const place of places) place.owner = node;
      graph.byId.set(data.id, node);
    }
  }

  addBody(model, undefined);
  for (const value of valuesAt(model.out)) add({ op: "output", name: value.name, inputs: [value], outputs: [] });
  graph.ports = graph.nodes.filter(node => !node.data && !node.inner);
  return graph;
}

/** @param {GraphNode} node */
export function shapeOf(node) {
  const value = node.outputs[0] || node.inputs[0];
  return value ? value.shape : "";
}

/**
 * @param {GraphNode | undefined} one
 * @param {GraphNode | undefined} other
 */
function relate(one, other) {
  if (!one || !other) return;
  one.counterparts.add(other);
  other.counterparts.add(one);
}

/**
 * @param {Graph} before
 * @param {Graph} after
 */
function comparePorts(before, after) {
  const left = new Map(after.ports.map(port => [port.op + port.name, port]));
  for (const port of after.ports) port.status = "new";
  for (const port of before.ports) {
    const twin = left.get(port.op + port.name);
    relate(port, twin);
    port.status = twin ? "kept" : "removed";
    if (twin) twin.status = "kept";
  }
}

/**
 * @param {GraphNode} node of the result
 * @param {GraphNode[]} predecessors the nodes whose work it does, itself included
 * @returns {Status}
 */
function statusAfter(node, predecessors) {
  if (predecessors.length !== 1) return predecessors.length ? "fused" : "new";
  if (predecessors[0].op !== node.op) return "new";
  return node.rule ? "changed" : "kept";
}

/**
 * @param {Graph} before
 * @param {Graph} after
 */
function compareOperators(before, after) {
  /** @type {Map<GraphNode, GraphNode[]>} */
  const predecessors = new Map(after.nodes.map(node => [node, []]));
  for (const node of before.byId.values()) {
    const { id, absorbedBy, heir } = /** @type {NodeData} */ (node.data);
    const successor = after.byId.get(id) || after.byId.get(absorbedBy);
    relate(node, successor || after.byId.get(heir));
    node.status = "removed";
    if (successor) (predecessors.get(successor) || []).push(node);
  }
  for (const node of after.byId.values()) {
    const group = predecessors.get(node) || [];
    node.status = statusAfter(node, group);
    for (const predecessor of group) {
      predecessor.status = node.status === "new" ? "changed" : node.status;
      predecessor.rule = predecessor.rule || node.rule;
    }
  }
  for (const node of after.byId.values()) {
    const ancestor = before.byId.get(/** @type {NodeData} */ (node.data).ancestor);
    if (node.status !== "new" || !ancestor) continue;
    relate(node, ancestor);
    if (ancestor.status === "removed") ancestor.status = "changed";
  }
}

/**
 * @param {Data} data
 * @returns {Record<Side, Graph>}
 */
export function readGraphs(data) {
  const before = readGraph("before", data.before), after = readGraph("after", data.after);
  comparePorts(before, after);
  compareOperators(before, after);
  return { before, after };
}
