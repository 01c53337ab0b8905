// probe.mjs PAGE first|all: prints how the view reads and lays out a page, with its first scopes open or all of them.
import { readFileSync } from "fs";
import { readGraphs } from "../../src/page/view/graph.js";
import { buildScene, wiresAt } from "../../src/page/view/scene.js";
import { firstOpened, isScope, scopeTrees, scopesIn } from "../../src/page/view/scopes.js";

const graphs = readGraphs(JSON.parse(readFileSync(process.argv[2], "utf8").match(/id="data">([^<]*)/)[1]));
const trees = scopeTrees(graphs), both = Object.values(trees);
const open = process.argv[3] === "all"
  ? new Set(both.flatMap(tree => scopesIn(tree, () => true)).map(scope => scope.key)) : firstOpened(both);
const measure = subject => ({ width: 40 + 3 * subject.name.length, height: isScope(subject) ? 44 : 37 });

function describe(side) {
  const scene = buildScene(trees[side], open, measure), places = new Map(scene.boxes.map((box, place) => [box, place]));
  return {
    nodes: graphs[side].nodes.map(node => ({
      op: node.op, name: node.name, status: node.status, rule: node.rule, path: node.path, isOperator: !!node.data,
      counterparts: [...node.counterparts].map(other => other.op), box: places.get(scene.boxOf.get(node)),
      sources: node.sources.map(source => places.get(scene.boxOf.get(source))),
    })),
    boxes: scene.boxes.map(({ subject, x, y, width, height, parent, inside }) => ({
      name: subject.name, left: x - width / 2, right: x + width / 2, top: y, bottom: y + height,
      parent: places.has(parent) ? places.get(parent) : null, folded: isScope(subject) && !inside,
    })),
    edges: scene.edges.map(edge => ({
      from: places.get(edge.from), to: places.get(edge.to),
      wires: scene.edges.length > 600 ? [] : [...wiresAt({ edges: [edge] }, new Set([edge.from]))]
        .map(({ fromX, fromY, toX, toY }) => [fromY, fromX, toY, toX]),
    })),
    width: scene.width,
    wireCount: scene.wires.length,
  };
}

console.log(JSON.stringify({ before: describe("before"), after: describe("after") }));
