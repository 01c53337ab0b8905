// The sidebar while nothing is selected: what was done to the model as a whole.
import { ruleLink } from "./details.js";
import { button, element, numberText, table, topic } from "./dom.js";
import { shapeOf } from "./graph.js";

/**
 * @typedef {import("./graph.js").Data} Data
 * @typedef {import("./graph.js").Graph} Graph
 * @typedef {import("./graph.js").Row} Row
 * @typedef {import("./details.js").Actions} Actions
 */

const COLUMNS = ["", "before", "after"];

/** @param {number} bytes */
function sizeText(bytes) {
  if (bytes < 1024) return bytes < 0 ? "not saved" : `${bytes} B`;
  const power = Math.min(Math.floor(Math.log2(bytes) / 10), 3);
  return `${(bytes / 1024 ** power).toFixed(1)} ${["KiB", "MiB", "GiB"][power - 1]}`;
}

/**
 * @param {Data} data
 * @param {string} name of a total, or of a row on precision
 */
export function rowNamed(data, name) {
  return data.rows.find(row => row.name === name && row.section !== "operator" && row.section !== "rule");
}

/** @param {Data} data */
function totals(data) {
  /** @type {(title: string, name: string, text: (number: number, side: "before" | "after") => string) => string[][]} */
  function line(title, name, text) {
    const row = rowNamed(data, name);
    return row ? [[title, text(row.before, "before"), text(row.after, "after")]] : [];
  }
  /** @param {string} name */
  const share = name => line(`Half-precision ${name}`, `half_${name}`, (part, side) => {
    const whole = /** @type {Row} */ (rowNamed(data, name))[side];
    return whole ? `${Math.floor(100 * part / whole)}%` : "–";
  });
  return table("table.figures", [
    ...line("Nodes", "nodes", numberText),
    ...line("Size", "bytes", sizeText),
    ["Opset", String(data.before.opset), String(data.after.opset)],
    ...share("weights"),
    ...share("products"),
  ], COLUMNS);
}

/**
 * @param {Record<string, Graph>} graphs
 * @param {"input" | "output"} kind
 * @param {Actions} actions
 */
function ports({ before, after }, kind, actions) {
  const MOST_PORTS = 6;
  const all = [...after.ports, ...before.ports.filter(port => port.status === "removed")]
    .filter(port => port.op === kind);
  const lines = all.slice(0, MOST_PORTS).map(port => {
    const [twin] = port.counterparts;
    const note = !twin ? port.status : shapeOf(twin) !== shapeOf(port) && `was ${shapeOf(twin)}`;
    return element("p", button("button.link", () => actions.goTo(port), port.name), " ", shapeOf(port),
      ...(note ? [element("div.faint", note)] : []));
  });
  const findAll = () => actions.find(`${kind}s`, node => !node.data && !node.inner && node.op === kind);
  const rest = all.length - lines.length;
  return rest ? [...lines, button("button.link", findAll, `and ${rest} more`)] : lines;
}

/**
 * Each operator that was lowered, and those that it became.
 * @param {Graph} before
 * @param {Actions} actions
 */
function lowerings(before, actions) {
  const lowered = before.nodes.filter(node => node.rule === "lower-operators" && node.status !== "removed");
  return [...new Set(lowered.map(node => node.op))].map(op => {
    const nodes = new Set(lowered.filter(node => node.op === op));
    const results = new Set([...nodes].flatMap(node => [...node.counterparts].map(other => other.op)));
    const link = button("button.link", () => actions.find(`Lowered ${op}`, node => nodes.has(node)), op);
    return element("p", `${numberText(nodes.size)} `, link, ` to ${[...results].join(", ")}`);
  });
}

/**
 * @param {Data} data
 * @param {Record<string, Graph>} graphs
 * @param {Actions} actions
 */
export function summary(data, graphs, actions) {
  const rules = data.rows.filter(row => row.section === "rule").sort((a, b) => b.after - a.after)
    .map(({ name, summary: title, after }) => [Object.assign(ruleLink(name, actions), { title }), numberText(after)]);
  const operators = data.rows.filter(row => row.section === "operator")
    .sort((a, b) => Math.abs(b.before - b.after) - Math.abs(a.before - a.after))
    .map(({ name, before, after }) => [
      name === "Constant" ? name : button("button.link", () => actions.find(name, node => node.op === name), name),
      numberText(before), numberText(after)]);
  const reasons = data.explanation.split("\n").filter(Boolean)
    .map(line => element(line.startsWith(" ") ? "p.indented" : "p", line));
  return [
    totals(data),
    ...(data.verdict ? [element("p", data.verdict)] : []),
    ...topic("Inputs", ports(graphs, "input", actions)),
    ...topic("Outputs", ports(graphs, "output", actions)),
    ...topic("Lowered", lowerings(graphs.before, actions)),
    ...topic("Rules that fired", [table("table.figures", rules)]),
    ...topic("Why nodes stayed", reasons),
    ...topic("Operators", [table("table.figures", operators, COLUMNS)]),
  ];
}
