// Ties the two panes and the sidebar together: what is open, selected and searched for.
import { nodeDetails, searchResults } from "./details.js";
import { button, byId, counted, element, numberText } from "./dom.js";
import { readGraphs } from "./graph.js";
import { Pane } from "./pane.js";
import { firstOpened, isScope, keysAlong, scopeTrees, scopesIn } from "./scopes.js";
import { summary } from "./summary.js";

/**
 * @typedef {import("./graph.js").GraphNode} GraphNode
 * @typedef {import("./scene.js").Box} Box
 */

/** @type {import("./graph.js").Data} */
const data = JSON.parse(byId("data").textContent || "");
const graphs = readGraphs(data);
const allNodes = [...graphs.before.nodes, ...graphs.after.nodes];
const trees = scopeTrees(graphs);
const openScopes = firstOpened(Object.values(trees));
const panes = { before: paneFor("before", "Before"), after: paneFor("after", "After") };
const bothPanes = Object.values(panes);
const searchBox = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {GraphNode | undefined} */
let selection;
/** @type {{title: string, nodes: GraphNode[]} | undefined} */
let search;

/** @type {import("./details.js").Actions} */
const actions = {
  goTo(node) {
    select(node);
    panes[node.side].show(boxesOf([node]));
  },
  find(title, test) {
    search = { title, nodes: allNodes.filter(test) };
    select(undefined);
  },
};

/**
 * @param {import("./graph.js").Side} side
 * @param {string} title
 * @returns {Pane}
 */
function paneFor(side, title) {
  const constants = data.rows.find(row => row.section === "operator" && row.name === "Constant");
  const hidden = constants && constants[side] ? `, and ${counted(constants[side], "Constant")} not drawn` : "";
  const caption = counted(graphs[side].byId.size, "node") + hidden;
  return new Pane(byId(side), { title, caption }, trees[side], openScopes, box => clicked(panes[side], box));
}

/** @param {GraphNode[]} nodes */
function boxesOf(nodes) {
  return nodes.flatMap(node => panes[node.side].scene.boxOf.get(node) || []);
}

function refresh() {
  const selected = selection ? [selection, ...selection.counterparts] : [];
  for (const pane of bothPanes) pane.highlight(selected, search && !selection ? search.nodes : undefined);
}

function showSidebar() {
  const sidebar = byId("sidebar");
  const back = button("button.link", goBack, selection && search ? "‹ Results" : "‹ Summary");
  if (selection) sidebar.replaceChildren(back, ...nodeDetails(selection, data.rows, actions));
  else if (search) sidebar.replaceChildren(back, ...searchResults(search.title, search.nodes, actions));
  else sidebar.replaceChildren(...summary(data, graphs, actions));
  sidebar.scrollTop = 0;
}

function goBack() {
  if (!selection) [search, searchBox.value] = [undefined, ""];
  select(undefined);
}

/**
 * Opens what hides the node or its counterparts, and shows those. The node stays where it is.
 * @param {GraphNode | undefined} node
 */
function select(node) {
  selection = node;
  if (node) {
    const pane = panes[node.side], other = bothPanes[1 - bothPanes.indexOf(pane)];
    const kin = [...node.counterparts], closest = kin.filter(each => each.status !== "removed");
    const counterparts = closest.length ? closest : kin, place = pane.placeOf(boxesOf([node])[0]);
    if (boxesOf([node, ...counterparts]).some(box => isScope(box.subject))) {
      for (const { path } of [node, ...counterparts]) for (const key of keysAlong(path)) openScopes.add(key);
      for (const each of bothPanes) each.rebuild();
    }
    const [box] = boxesOf([node]);
    pane.bring(box.x, box.y, place.x, place.y);
    other.show(boxesOf(counterparts));
  }
  refresh();
  showSidebar();
}

/**
 * Opens or folds a scope on both sides, and puts its twin level with it.
 * @param {Pane} pane
 * @param {Box} box
 * @param {import("./scopes.js").Scope} scope
 */
function toggle(pane, box, scope) {
  const place = pane.placeOf(box);
  if (box.inside) openScopes.delete(scope.key);
  else for (const key of keysAlong(scope.key.split("/"))) openScopes.add(key);
  for (const each of bothPanes) {
    each.rebuild();
    each.camera.scale = pane.camera.scale;
    const moved = each.scene.boxes.find(({ subject }) => subject === scope) || each.boxOfScope(scope.key);
    if (moved) each.bring(moved.x, moved.y, each.canvas.clientWidth / 2, place.y);
  }
  refresh();
}

/**
 * @param {Pane} pane
 * @param {Box | undefined} box
 */
function clicked(pane, box) {
  if (!box) select(undefined);
  else if (isScope(box.subject)) toggle(pane, box, box.subject);
  else select(box.subject);
}

function showStart() {
  const scale = Math.min(...bothPanes.map(pane => pane.readableScale()));
  for (const pane of bothPanes) pane.showStart(scale);
}

/** @param {Iterable<string>} keys */
function openOnly(keys) {
  openScopes.clear();
  for (const key of keys) openScopes.add(key);
  for (const pane of bothPanes) pane.rebuild();
  showStart();
  refresh();
}

function searchForTyped() {
  const typed = searchBox.value.trim(), wanted = typed.toLowerCase();
  /** @param {GraphNode} node */
  const words = ({ op, name, rule, inputs, outputs }) =>
    [op, name, rule, ...[...outputs, ...inputs.filter(input => input.stored)].map(value => value.name)];
  search = undefined;
  if (typed) actions.find(typed, node => words(node).some(word => word.toLowerCase().includes(wanted)));
  else select(undefined);
}

/** @param {number} step */
function goToFound(step) {
  const nodes = search ? search.nodes : [];
  const next = selection ? nodes.indexOf(selection) + step : Math.min(step, 0);
  if (nodes.length) actions.goTo(nodes[(next + nodes.length) % nodes.length]);
}

/**
 * @param {string} title
 * @param {string} status its colour
 * @param {(node: GraphNode) => boolean} test
 * @param {import("./graph.js").Side} side where it is counted
 */
function addToLegend(title, status, test, side) {
  const count = [...graphs[side].byId.values()].filter(test).length;
  const label = [element(`span.dot.${status}`), `${numberText(count)} ${title}`];
  if (count) byId("legend").append(button("button", () => actions.find(title, test), ...label));
}

document.title = `${data.model}: before and after onnxfold`;
byId("model").textContent = data.model;
for (const status of ["removed", "fused", "changed", "new"])
  addToLegend(status, status, node => node.status === status, status === "new" ? "after" : "before");
addToLegend("kept in float32", "kept", node => !!(node.data && node.data.float32), "after");
searchBox.addEventListener("input", searchForTyped);
searchBox.addEventListener("keydown", event => event.key === "Enter" && goToFound(event.shiftKey ? -1 : 1));
document.addEventListener("keydown", event => {
  if (event.key !== "Escape") return;
  event.preventDefault(); // the search box would clear itself at the first press
  goBack();
});
byId("open-all").addEventListener("click", () =>
  openOnly(Object.values(trees).flatMap(tree => scopesIn(tree, () => true)).map(scope => scope.key)));
byId("fold").addEventListener("click", () => openOnly(firstOpened(Object.values(trees))));
showSidebar();
showStart();
