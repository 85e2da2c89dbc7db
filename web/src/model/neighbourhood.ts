// The part of the call graph around one function that is worth drawing.
import { NONE } from "../data";
import { calleesOf, callersOf, type Edge, type Lens } from "./lens";
import { ranked } from "./rows";

const mostCallers = 9;
const mostCallees = 14;
const leastShare = 0.01;

/** Follows the edges through which most of the centre's cost flows. */
function spread(lens: Lens, centre: number, edgesOf: typeof callersOf, most: number): number[] {
  const found = [centre];
  let frontier: { fn: number; flow: number }[] = [];
  for (let fn = centre, flow = 1; found.length <= most; found.push(fn)) {
    for (const edge of edgesOf(lens, fn)) {
      const part = (flow * edge.cost) / (lens.inclusive[fn] || 1);
      if (edge.fn === NONE || lens.profile.functions.startup[edge.fn]) continue;
      if (part >= leastShare || (fn === centre && frontier.length < 4)) {
        frontier.push({ fn: edge.fn, flow: part });
      }
    }
    frontier = ranked(frontier, (next) => next.flow).filter((next) => !found.includes(next.fn));
    if (frontier.length === 0) break;
    ({ fn, flow } = frontier[0]);
  }
  return found;
}

export function neighbourhoodOf(lens: Lens, centre: number) {
  const nodes = new Set([
    ...spread(lens, centre, callersOf, mostCallers),
    ...spread(lens, centre, calleesOf, mostCallees),
  ]);
  const edges: (Edge & { caller: number })[] = [];
  for (const caller of nodes) {
    for (const edge of calleesOf(lens, caller)) {
      const isLarge = edge.cost >= lens.inclusive[centre] * leastShare;
      const matters = isLarge || caller === centre || edge.fn === centre;
      if (nodes.has(edge.fn) && edge.fn !== caller && matters) edges.push({ ...edge, caller });
    }
  }
  return { nodes: [...nodes], edges };
}
