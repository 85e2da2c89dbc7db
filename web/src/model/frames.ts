// Call trees, from the roots down or from the functions that did the work up. A frame's children
// are worked out when they are first needed.
import { NONE } from "../data";
import { perLens, type Lens } from "./lens";
import { entryOf, ranked, rowsOf } from "./rows";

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

export const treesOf = perLens((lens): Trees => {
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
    isEstimate:
      lens.about.inclusiveFrom !== "stacks" &&
      lens.profile.calls.place.some((place) => place !== NONE),
  };
});
