// Call trees, from the roots down or from the functions that did the work up. A frame's children
// are worked out when they are first needed.
import { NONE } from "../data";
import { perLens, type Lens } from "./lens";
import { entryOf, ranked, rowsOf, sum } from "./rows";

export interface Frame {
  /** NONE at the root. */
  fn: number;
  value: number;
  children(): Frame[];
}

/** A frame that a search has found, by the functions on the way to it. */
export interface Match {
  path: number[];
  value: number;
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
const contextsOf = perLens(({ profile, figures, event }): Context[] => {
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
});

export const areStacksEstimated = ({ about, profile }: Lens) =>
  about.inclusiveFrom !== "stacks" && profile.calls.place.some((place) => place !== NONE);

/** For each context, the nearest one that passes the test: itself or a caller. */
function nearestOf(lens: Lens, test: (fn: number) => boolean) {
  const nearest = new Map<Context | undefined, Context | undefined>();
  for (const context of contextsOf(lens)) {
    nearest.set(context, test(context.fn) ? context : nearest.get(context.caller));
  }
  return nearest;
}

/** Those within another are left out, so that recursion counts once. */
function outermostOf(lens: Lens, fn: number): Context[] {
  const nearest = nearestOf(lens, (other) => other === fn);
  return contextsOf(lens).filter((context) => context.fn === fn && !nearest.get(context.caller));
}

function down(fn: number, contexts: Context[]): Frame {
  const value = sum(contexts, (context) => context.inclusive);
  return frame(fn, value, () => {
    const groups = new Map<number, Context[]>();
    for (const callee of contexts.flatMap((context) => [...context.callees.values()])) {
      entryOf(groups, callee.fn, () => []).push(callee);
    }
    return [...groups].map((group) => down(...group));
  });
}

/** A cost on its way up, and the context that it has reached. */
type Part = [Context | undefined, number];

function up(fn: number, parts: Part[]): Frame {
  const value = sum(parts, ([, value]) => value);
  return frame(fn, value, () => {
    const groups = new Map<number, Part[]>();
    for (const [context, value] of parts) {
      if (context?.caller && value > 0) {
        entryOf(groups, context.fn, () => []).push([context.caller, value]);
      }
    }
    return [...groups].map((group) => up(...group));
  });
}

const startsOf = (lens: Lens, root?: number): Part[] =>
  root === undefined
    ? contextsOf(lens).map((context) => [context, context.self])
    : outermostOf(lens, root).map((context) => [context.caller, context.inclusive]);

const trees = perLens(() => new Map<string, Frame>());

/** With a root, it joins all calls of that function, and shows their callees or their callers. */
export const treeOf = (lens: Lens, isUp: boolean, root?: number) =>
  entryOf(trees(lens), `${isUp} ${root}`, () => {
    if (root === NONE) return down(NONE, []);
    if (isUp) return up(root ?? NONE, startsOf(lens, root));
    return down(root ?? NONE, root === undefined ? [contextsOf(lens)[0]] : outermostOf(lens, root));
  });

function matchesBelow(tree: Frame, isMatch: (fn: number) => boolean): Match[] {
  const matches: Match[] = [];
  const path: number[] = [];
  const pending = tree.children().map((frame) => ({ frame, depth: 0 }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { frame, depth } = next;
    path.length = depth;
    path.push(frame.fn);
    if (isMatch(frame.fn)) matches.push({ path: [...path], value: frame.value });
    else for (const child of frame.children()) pending.push({ frame: child, depth: depth + 1 });
  }
  return matches;
}

/** A caller has a frame above each of its callees, so here a match is a function. */
function matchesAbove(lens: Lens, starts: Part[], isMatch: (fn: number) => boolean): Match[] {
  const nearest = nearestOf(lens, isMatch);
  const groups = new Map<number, Part[]>();
  for (const [start, value] of starts) {
    const match = nearest.get(start);
    if (match && value > 0) entryOf(groups, match.fn, () => []).push([start, value]);
  }
  return Array.from(groups, ([fn, parts]) => {
    const path = [];
    let [[context]] = ranked(parts, ([start, value]) => (start?.fn === fn ? Infinity : value));
    for (; context && path.at(-1) !== fn; context = context.caller) path.push(context.fn);
    return { path, value: sum(parts, ([, value]) => value) };
  });
}

/** The most costly first. None lies within another, so their values add up. */
export const matchesIn = (
  lens: Lens,
  isUp: boolean,
  root: number | undefined,
  isMatch: (fn: number) => boolean,
) =>
  ranked(
    isUp
      ? matchesAbove(lens, startsOf(lens, root), isMatch)
      : matchesBelow(treeOf(lens, false, root), isMatch),
    (match) => match.value,
  );
