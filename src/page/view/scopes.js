// Groups nodes into a tree by the scopes in their names, as "/encoder/layer.0/attention/MatMul" has three.

/**
 * @typedef {import("./graph.js").GraphNode} GraphNode
 * @typedef {import("./graph.js").Graph} Graph
 *
 * @typedef {object} Scope
 * @property {string} name
 * @property {string} key its whole path, which is the same on both sides
 * @property {GraphNode[]} nodes at any depth
 * @property {(Scope | GraphNode)[]} members in topological order
 */

const FEWEST_IN_SCOPE = 4, DEEPEST = 24, MOST_AT_FIRST = 40, MOST_LOOSE = 16, MOST_PORTS_AT_ROOT = 6;
const LOOSE = "(other nodes)";

/**
 * @param {Scope | GraphNode} member
 * @returns {member is Scope}
 */
export function isScope(member) {
  return "members" in member;
}

/**
 * The keys of the scopes along a path, from the outermost.
 * @param {string[]} path
 */
export function keysAlong(path) {
  return path.map((_, depth) => path.slice(0, depth + 1).join("/"));
}

/**
 * As one of a row of blocks is.
 * @param {string} name
 */
const isNumbered = name => /\d$/.test(name);

/** @param {GraphNode} node */
function statedPath({ name, data }) {
  if (!data) return [];
  if (!data.modules) return name.split("/").slice(0, -1).filter(Boolean).slice(0, DEEPEST);
  // "['', 'encoder', 'encoder.layer.0', 'linear']": each module in full, and then the node.
  const modules = data.modules.split("'").filter((part, index) => part && index % 2).slice(0, -1).slice(0, DEEPEST);
  return modules.map((module, depth) =>
    depth && module.startsWith(modules[depth - 1] + ".") ? module.slice(modules[depth - 1].length + 1) : module);
}

/**
 * @param {string[]} one
 * @param {string[]} other
 */
function sharedPath(one, other) {
  const differs = one.findIndex((name, depth) => name !== other[depth]);
  return differs < 0 ? one : one.slice(0, differs);
}

/**
 * A node without a scope of its own takes its predecessor's, or else lies between its neighbours.
 * The graph before must come first.
 * @param {Graph} graph
 */
function assignPaths({ nodes }) {
  for (const node of nodes) {
    const predecessor = node.side === "after" && [...node.counterparts].find(other => other.status !== "removed");
    node.path = statedPath(node);
    if (!node.path.length && predecessor && !predecessor.inner) node.path = predecessor.path;
  }
  for (const node of [...nodes].reverse()) {
    if (node.inner && node.inner.owner) {
      const { path, name } = node.inner.owner;
      node.path = [...path, `${name.split("/").pop()}: ${node.inner.name}`];
    } else if (node.data && !node.path.length) {
      const neighbours = [...node.sources.filter(source => source.path.length), ...node.readers];
      const paths = neighbours.filter(other => other.data).map(other => other.path);
      node.path = paths.length ? paths.reduce(sharedPath) : [];
    }
  }
}

/**
 * Where there are many inputs or outputs, as a cache has, each goes to the block that it serves.
 * @param {Graph} graph
 */
function distributePorts({ ports }) {
  for (const kind of ["input", "output"]) {
    const all = ports.filter(port => port.op === kind);
    for (const port of all.length > MOST_PORTS_AT_ROOT ? all : []) {
      const paths = [...port.sources, ...port.readers].map(node => node.path);
      const path = paths.length ? paths.reduce(sharedPath) : [];
      if (path.some(isNumbered)) port.path = path;
    }
  }
}

/**
 * Splits nodes into runs that share a scope at this depth, in topological order. A scope that data leaves and enters
 * again becomes several runs, so that every edge still points down.
 * @param {GraphNode[]} nodes
 * @param {number} depth
 */
function runsOf(nodes, depth) {
  /** @typedef {{ready: GraphNode[], blocked: number}} Group `blocked` counts the edges from other groups yet to run */
  /** @type {Map<string | GraphNode, Group>} */
  const groups = new Map();
  /** @type {Map<GraphNode, {group: Group, waiting: number, done: boolean}>} */
  const states = new Map();
  for (const node of nodes) {
    const group = groups.get(node.path[depth] || node) || { ready: [], blocked: 0 };
    const sources = node.sources.flatMap(source => states.get(source) || []);
    groups.set(node.path[depth] || node, group);
    states.set(node, { group, waiting: sources.length, done: false });
    group.blocked += sources.filter(source => source.group !== group).length;
    if (!sources.length) group.ready.push(node);
  }
  const unblocked = [...groups.values()].filter(group => !group.blocked);
  /** @type {GraphNode[][]} */
  const runs = [];

  /** @param {Group} group */
  function run(group) {
    for (const node of group.ready) {
      Object.assign(/** @type {object} */ (states.get(node)), { done: true });
      for (const reader of node.readers) {
        const state = states.get(reader);
        if (state && !--state.waiting) state.group.ready.push(reader);
        if (state && state.group !== group && !--state.group.blocked) unblocked.push(state.group);
      }
    }
    runs.push(group.ready);
    group.ready = [];
  }

  let next = 0;
  for (const state of states.values()) {
    while (next < unblocked.length) run(unblocked[next++]);
    if (!state.done) run(state.group);
  }
  return runs;
}

/**
 * @param {GraphNode[]} nodes
 * @param {number} depth
 * @returns {Scope["members"]}
 */
function membersOf(nodes, depth) {
  return runsOf(nodes, depth).flatMap(/** @returns {Scope["members"]} */ run => {
    const { path, inner } = run[0];
    const isInnerGraph = inner && path.length === depth + 1;
    if (run.filter(node => node.data).length < FEWEST_IN_SCOPE && !isInnerGraph) {
      for (const node of run.filter(each => each.data))
        node.module = node.path.slice(depth).filter(name => name !== LOOSE).pop();
      return run;
    }
    const members = membersOf(run, depth + 1), [first] = members;
    if (members.length === 1 && isScope(first)) return [{ ...first, name: `${path[depth]}/${first.name}` }];
    return [{ name: path[depth], key: path.slice(0, depth + 1).join("/"), nodes: run, members }];
  });
}

/**
 * The keys of the scopes whose own nodes would hide the larger scopes among them.
 * @param {Graph} graph
 */
function crowdedScopes({ nodes }) {
  /** @type {Map<string, {own: number, all: number, parent?: string}>} */
  const counts = new Map();
  for (const { path } of nodes.filter(node => node.data)) {
    ["", ...keysAlong(path)].forEach((key, depth, keys) => {
      const { own, all } = counts.get(key) || { own: 0, all: 0 };
      counts.set(key, { own: own + Number(depth === path.length), all: all + 1, parent: keys[depth - 1] });
    });
  }
  return [...counts.values()].flatMap(({ all, parent }) => {
    const around = parent !== undefined && counts.get(parent);
    return around && around.own > MOST_LOOSE && all > around.own ? [parent] : [];
  });
}

/**
 * @param {Graph} graph
 * @returns {Scope}
 */
function treeOf({ nodes }) {
  // A scope around every operator says nothing.
  const paths = nodes.filter(node => node.data).map(node => node.path);
  const depth = paths.length ? paths.reduce(sharedPath).length : 0;
  return { name: "", key: "", nodes, members: membersOf(nodes, depth) };
}

/** @param {{before: Graph, after: Graph}} graphs */
export function scopeTrees({ before, after }) {
  [before, after].forEach(assignPaths);
  [before, after].forEach(distributePorts);
  const crowded = new Set([...crowdedScopes(before), ...crowdedScopes(after)]);
  for (const node of [...before.nodes, ...after.nodes])
    if (node.data && crowded.has(node.path.join("/"))) node.path = [...node.path, LOOSE];
  return { before: treeOf(before), after: treeOf(after) };
}

/**
 * @param {Scope} scope
 * @param {(scope: Scope) => boolean} enters
 * @returns {Scope[]} those inside it, and inside those that it enters
 */
export function scopesIn(scope, enters) {
  return scope.members.filter(isScope).flatMap(inner => [inner, ...(enters(inner) ? scopesIn(inner, enters) : [])]);
}

/**
 * The scopes to open at first: the largest, while the picture stays small, but no block that is one of a row.
 * @param {Scope[]} trees
 */
export function firstOpened(trees) {
  if (trees.every(tree => tree.nodes.length <= MOST_AT_FIRST))
    return new Set(trees.flatMap(tree => scopesIn(tree, () => true)).map(scope => scope.key));
  /** @type {Set<string>} */
  const open = new Set();
  /** @param {Scope} scope */
  const isOpen = scope => open.has(scope.key);
  /** @param {Scope} tree */
  const shown = tree => [tree, ...scopesIn(tree, isOpen).filter(isOpen)]
    .reduce((count, scope) => count + scope.members.filter(member => isScope(member) || member.data).length - 1, 1);
  const limits = trees.map(tree => Math.max(MOST_AT_FIRST, shown(tree)));
  const tried = new Set();
  while (tried.size < MOST_AT_FIRST) {
    const [largest] = trees.flatMap(tree => scopesIn(tree, isOpen))
      .filter(scope => !tried.has(scope.key) && scope.name !== LOOSE && !isNumbered(scope.name))
      .sort((one, other) => other.nodes.length - one.nodes.length);
    if (!largest) break;
    tried.add(largest.key);
    open.add(largest.key);
    if (trees.some((tree, index) => shown(tree) > limits[index])) open.delete(largest.key);
  }
  return open;
}
