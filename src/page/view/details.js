// The sidebar for one node, and for the nodes that a search found.
import { button, counted, element, numberText, table, topic } from "./dom.js";

/**
 * @typedef {import("./graph.js").GraphNode} GraphNode
 * @typedef {import("./graph.js").Value} Value
 *
 * @typedef {object} Actions
 * @property {(node: GraphNode) => void} goTo
 * @property {(title: string, test: (node: GraphNode) => boolean) => void} find
 */

const MOST_LISTED = 200;

/** @param {string} name */
const withoutOuterScopes = name => name.split("/").slice(-2).join("/");

/**
 * @param {GraphNode[]} nodes
 * @param {Actions} actions
 */
function nodeList(nodes, actions) {
  const rows = nodes.slice(0, MOST_LISTED).map(node => {
    const row = button("button.node", () => actions.goTo(node),
      element(`span.dot.${node.status}`), node.op, element("span.faint", withoutOuterScopes(node.name)));
    return Object.assign(row, { title: node.name });
  });
  const rest = nodes.length - rows.length;
  return rest ? [...rows, element("p.faint", `and ${numberText(rest)} more`)] : rows;
}

/**
 * @param {string} rule
 * @param {Actions} actions
 */
export function ruleLink(rule, actions) {
  return button("button.link", () => actions.find(rule, node => node.rule === rule), rule);
}

/**
 * @param {Value} value
 * @param {GraphNode | undefined} linked
 * @param {Actions} actions
 */
function valueLine({ name, shape, stored, elements }, linked, actions) {
  const facts = [stored && "constant", shape || "unknown type", elements && `= ${elements}`].filter(Boolean).join(" ");
  const short = withoutOuterScopes(name);
  const label = linked ? button("button.link", () => actions.goTo(linked), short) : short;
  return Object.assign(element("p", label, element("div.faint", facts)), { title: name });
}

/**
 * @param {GraphNode} node
 * @param {import("./graph.js").Row[]} rows
 * @param {Actions} actions
 */
export function nodeDetails(node, rows, actions) {
  const { status, rule, data } = node;
  const fired = rows.find(row => row.section === "rule" && row.name === rule);
  const verb = status === "new" && rule ? "Made" : status[0].toUpperCase() + status.slice(1);
  return [
    element("h2", node.op),
    element("p.faint", node.name),
    element("p", element(`span.dot.${status}`), verb, ...(rule ? [" by ", ruleLink(rule, actions)] : [])),
    ...(fired ? [element("p.indented", fired.summary || "")] : []),
    ...(data && data.float32 ? [element("p", `It stayed in float32 because ${data.float32}.`)] : []),
    ...topic(node.side === "after" ? "Before" : status === "removed" ? "Nearest that is left" : "After",
      nodeList([...node.counterparts], actions)),
    ...topic("Attributes", [table("table", (data && data.attributes) || [])]),
    ...topic("Inputs", node.inputs.slice(0, MOST_LISTED).map(value => valueLine(value, value.producer, actions))),
    ...topic("Outputs", node.outputs.slice(0, MOST_LISTED).map(value => valueLine(value, undefined, actions))),
    ...topic("Read by", nodeList(node.readers, actions)),
  ];
}

/**
 * @param {string} title
 * @param {GraphNode[]} nodes
 * @param {Actions} actions
 */
export function searchResults(title, nodes, actions) {
  const sides = ["before", "after"].flatMap(side => {
    const found = nodes.filter(node => node.side === side);
    return topic(`${side}: ${counted(found.length, "node")}`, nodeList(found, actions));
  });
  return [element("h2", title), ...(sides.length ? sides : [element("p.faint", "No node matches.")])];
}
