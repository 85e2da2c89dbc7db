// The part of the call graph around one function that is worth drawing.
import { NONE } from "../data";
import { calleesOf, callersOf, type Edge, type Lens } from "./lens";
import { ranked, sum } from "./rows";

const mostCallers = 8;
const mostCallees = 11;
const leastShare = 0.01;

/**
 * Follows the edges through which most of the centre's cost flows. Returns each function that it
 * reaches, with the one that it came from.
 */
function spread(lens: Lens, centre: number, edgesOf: typeof callersOf, most: number) {
  const found = new Map<number, number>();
  let frontier = [{ fn: centre, from: NONE, flow: 1 }];
  while (frontier.length > 0 && found.size <= most) {
    const { fn, from, flow } = frontier[0];
    found.set(fn, from);
    const edges = edgesOf(lens, fn);
    const whole = lens.hasInclusive ? lens.inclusive[fn] : sum(edges, (edge) => edge.weight);
    edges.forEach((edge, rank) => {
      const part = (flow * edge.weight) / (whole || 1);
      const matters = part >= leastShare || (fn === centre && rank < 3);
      if (matters && edge.fn !== NONE && !lens.profile.functions.startup[edge.fn]) {
        frontier.push({ fn: edge.fn, from: fn, flow: part });
      }
    });
    frontier = ranked(frontier, (next) => next.flow).filter((next) => !found.has(next.fn));
  }
  return found;
}

export function neighbourhoodOf(lens: Lens, centre: number) {
  const callers = spread(lens, centre, callersOf, mostCallers);
  const callees = spread(lens, centre, calleesOf, mostCallees);
  const nodes = new Set([...callers.keys(), ...callees.keys()]);
  const edges: (Edge & { caller: number })[] = [];
  for (const caller of nodes) {
    for (const edge of calleesOf(lens, caller)) {
      const wasFollowed = callers.get(caller) === edge.fn || callees.get(edge.fn) === caller;
      const matters = wasFollowed || edge.cost >= lens.inclusive[centre] * leastShare;
      if (nodes.has(edge.fn) && edge.fn !== caller && matters) edges.push({ ...edge, caller });
    }
  }
  return { nodes: [...nodes], edges };
}
