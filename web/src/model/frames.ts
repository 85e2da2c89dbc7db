// Call trees, from the roots down or from the functions that did the work up. A frame's children
// are worked out when they are first needed, so that a tree estimated from arcs, which can be
// exponentially large, never has to be built or stored whole.
import { NONE } from "../data";
import { calleesOf, hotFunctions, perLens, type Edge, type Lens } from "./lens";
import { addTo, entryOf, ranked, rowsOf } from "./rows";

export interface Frame {
  /** NONE at the root. */
  fn: number;
  value: number;
  children(): Frame[];
}

export interface Trees {
  topDown: Frame;
  bottomUp: Frame;
  isEstimate: boolean;
}

function frame(fn: number, value: number, expand: () => Frame[]): Frame {
  let children: Frame[] | undefined;
  const expanded = () => ranked(expand(), (child) => child.value).filter((c) => c.value > 0);
  return { fn, value, children: () => (children ??= expanded()) };
}

interface Context {
  fn: number;
  caller?: Context;
  callees: Map<number, Context>;
  self: number;
  inclusive: number;
}

/** Merges the stacks by function. Start-up frames and direct recursion join their callers. */
function contextsOf({ profile, figures, event }: Lens): Context[] {
  const root: Context = { fn: NONE, callees: new Map(), self: 0, inclusive: 0 };
  const contexts = [root];
  const contextOfStack: Context[] = [];
  for (const stack of rowsOf(profile.stacks.up)) {
    const fn = profile.functionOfStack(stack);
    const caller = contextOfStack[profile.callerOfStack(stack)] ?? root;
    const create = () => {
      contexts.push({ fn, caller, callees: new Map(), self: 0, inclusive: 0 });
      return contexts[contexts.length - 1];
    };
    const joins = profile.functions.startup[fn] || fn === caller.fn;
    contextOfStack.push(joins ? caller : entryOf(caller.callees, fn, create));
    contextOfStack[stack].self += figures.stacks[event][stack];
  }
  for (const context of contexts.toReversed()) {
    context.inclusive += context.self;
    if (context.caller) context.caller.inclusive += context.inclusive;
  }
  return contexts;
}

function treesFromStacks(lens: Lens): Trees {
  const down = (context: Context): Frame =>
    frame(context.fn, context.inclusive, () => [...context.callees.values()].map(down));

  type Part = [Context | undefined, number];
  function up(parts: Part[]): Frame[] {
    const groups = new Map<number, { value: number; callers: Part[] }>();
    for (const [context, value] of parts) {
      if (!context?.caller || value === 0) continue;
      const group = entryOf(groups, context.fn, () => ({ value: 0, callers: [] }));
      group.value += value;
      group.callers.push([context.caller, value]);
    }
    return [...groups].map(([fn, group]) => frame(fn, group.value, () => up(group.callers)));
  }

  const contexts = contextsOf(lens);
  const leaves = () => up(contexts.map((context) => [context, context.self]));
  return {
    topDown: down(contexts[0]),
    bottomUp: frame(NONE, contexts[0].inclusive, leaves),
    isEstimate: false,
  };
}

/** Each function's calls without those that close a cycle, callees before their callers. */
function acyclicCalls(lens: Lens): Map<number, Edge[]> {
  const finished = new Map<number, Edge[]>();
  const open = new Set<number>();
  const path: { fn: number; edges: Edge[]; next: number }[] = [];
  function enter(fn: number) {
    if (open.has(fn) || finished.has(fn)) return;
    open.add(fn);
    const edges = calleesOf(lens, fn).filter((edge) => edge.weight > 0 && !open.has(edge.fn));
    path.push({ fn, edges, next: 0 });
  }
  for (const start of [NONE, ...ranked(hotFunctions(lens), (fn) => lens.inclusive[fn])]) {
    for (enter(start); path.length > 0;) {
      const top = path[path.length - 1];
      if (top.next < top.edges.length) {
        enter(top.edges[top.next++].fn);
      } else {
        path.pop();
        open.delete(top.fn);
        finished.set(top.fn, top.edges);
      }
    }
  }
  return finished;
}

/** Shares each function's cost among its callers as its arcs do, so self costs stay exact. */
function treesFromArcs(lens: Lens): Trees {
  type Shares = Map<number, number>;
  const calls = acyclicCalls(lens);
  const weightIn: Shares = new Map();
  for (const edges of calls.values())
    for (const edge of edges) addTo(weightIn, edge.fn, edge.weight);

  const net: Shares = new Map();
  const callees = new Map<number, Shares>();
  const callers = new Map<number, Shares>();
  const sharesOf = (all: Map<number, Shares>, fn: number) => entryOf(all, fn, () => new Map());
  for (const [fn, edges] of calls) {
    addTo(net, fn, lens.self[fn] ?? 0);
    for (const edge of edges) {
      const share = edge.weight / (weightIn.get(edge.fn) ?? 1);
      const cost = share * (net.get(edge.fn) ?? 0);
      addTo(net, fn, cost);
      sharesOf(callees, fn).set(edge.fn, cost);
      if (fn !== NONE) sharesOf(callers, edge.fn).set(fn, share);
    }
    if (fn !== NONE && !weightIn.has(fn)) sharesOf(callees, NONE).set(fn, net.get(fn) ?? 0);
  }
  net.set(NONE, lens.total);

  const isStartup = (fn: number) => lens.profile.functions.startup[fn];
  function below(fn: number, value: number, parts: Shares = new Map()): Shares {
    for (const [callee, cost] of sharesOf(callees, fn)) {
      const part = (value * cost) / (net.get(fn) || 1);
      if (isStartup(callee)) below(callee, part, parts);
      else addTo(parts, callee, part);
    }
    return parts;
  }
  const down = (fn: number, value: number): Frame =>
    frame(fn, value, () => [...below(fn, value)].map((part) => down(...part)));
  const up = (fn: number, value: number): Frame =>
    frame(fn, value, () =>
      [...sharesOf(callers, fn)]
        .filter(([caller]) => !isStartup(caller))
        .map(([caller, share]) => up(caller, value * share)),
    );
  const leaves = () => hotFunctions(lens).map((fn) => up(fn, lens.self[fn]));
  return {
    topDown: down(NONE, lens.total),
    bottomUp: frame(NONE, lens.total, leaves),
    isEstimate: [...callers.values()].some((shares) => shares.size > 0),
  };
}

export const treesOf = perLens((lens) =>
  lens.about.inclusiveFrom === "stacks" ? treesFromStacks(lens) : treesFromArcs(lens),
);
