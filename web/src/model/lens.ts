import type { EventData } from "../data";
import type { Figures } from "./figures";
import type { Profile } from "./profile";
import { entryOf, ranked, rowsOf } from "./rows";

/** One profile's figures, seen through the chosen event. */
export interface Lens {
  profile: Profile;
  figures: Figures;
  event: number;
  about: EventData;
  total: number;
  self: ArrayLike<number>;
  inclusive: ArrayLike<number>;
  hasInclusive: boolean;
  hasCallCounts: boolean;
}

export function lensOn(profile: Profile, figures: Figures, event: number): Lens {
  const about = profile.events[event];
  return {
    profile,
    figures,
    event,
    about,
    total: figures.totals[event],
    self: figures.self[event],
    inclusive: figures.inclusive[event],
    hasInclusive: about.inclusiveFrom !== "none",
    hasCallCounts: profile.hasCallCounts && figures.isWhole,
  };
}

/** Works a result out once for each lens. */
export function perLens<T>(compute: (lens: Lens) => T): (lens: Lens) => T {
  const results = new WeakMap<Lens, T>();
  return (lens) => {
    if (!results.has(lens)) results.set(lens, compute(lens));
    return results.get(lens) as T;
  };
}

/** The functions that ran, by self cost. */
export const hotFunctions = perLens(({ profile, figures, self, inclusive }) => {
  const ran = (fn: number) => (figures.isWhole ? profile.functions.ran[fn] : inclusive[fn] > 0);
  return rowsOf(self)
    .filter(ran)
    .sort((a, b) => self[b] - self[a] || inclusive[b] - inclusive[a]);
});

/** For a search that has found none of those. */
export function whyNoFunction({ profile, figures }: Lens, matches: (name: string) => boolean) {
  const { name, ran } = profile.functions;
  const known = rowsOf(name).filter((fn) => matches(name[fn]));
  const { places } = profile;
  const withCost = new Set(
    places.fn.filter((_, place) => places.self.some((costs) => costs[place] > 0)),
  );
  const inlined = known.find((fn) => withCost.has(fn) && !ran[fn]);
  if (!figures.isWhole && known.some((fn) => ran[fn])) return "No sample in the selection matches.";
  if (inlined !== undefined) {
    return `${name[inlined]} has no cost of its own here: it was inlined, or is not your own code. tally report --inlines gives it a row.`;
  }
  if (known.length > 0)
    return `${name[known[0]]} is in the program, but has no cost here: it never ran, or is not your own code.`;
  return "No function that ran has such a name. One that never ran, or was inlined, has no row.";
}

/** The other events worth a column. */
export const sideEvents = ({ profile, figures, event }: Lens) =>
  profile.shownEvents.filter((other) => other !== event && figures.events.includes(other));

/** The event with time in it, if instructions were counted beside it. */
export function speedEvents({ profile, figures }: Lens) {
  const time = figures.events.find((event) => profile.events[event].unit === "nanoseconds");
  const instructions = profile.eventNamed("instructions");
  return time !== undefined && figures.events.includes(instructions)
    ? { time, instructions }
    : undefined;
}

/** A rate that rests on fewer than ten samples would be mostly noise. */
export function isWellMeasured({ profile, figures }: Lens, event: number, cost: number) {
  const isSampled = profile.events[event].kind === "sampled" && figures.samplesOf[event] > 0;
  return (
    cost > 0 && (!isSampled || (figures.samplesOf[event] * cost) / figures.totals[event] >= 9.5)
  );
}

/** All the calls between one function and another. */
export interface Edge {
  fn: number;
  cost: number;
  count: number;
  /** The cost or, where calls have none, the count. */
  weight: number;
  /** The most costly call site. */
  call: number;
}

function edgesOf(lens: Lens, calls: number[], otherEnd: (call: number) => number): Edge[] {
  const costs = lens.figures.calls[lens.event];
  const edges = new Map<number, Edge>();
  for (const call of calls) {
    const fn = otherEnd(call);
    const edge = entryOf(edges, fn, () => ({ fn, cost: 0, count: 0, weight: 0, call }));
    edge.cost += costs[call];
    edge.count += lens.profile.calls.count[call];
    edge.weight = lens.hasInclusive ? edge.cost : edge.count;
    if (costs[call] > costs[edge.call]) edge.call = call;
  }
  const happened = (edge: Edge) => lens.figures.isWhole || edge.cost > 0;
  return ranked(edges.values(), (edge) => edge.weight).filter(happened);
}

/** Work that nobody called has the caller NONE. */
export const callersOf = (lens: Lens, fn: number) =>
  edgesOf(lens, lens.profile.callsTo(fn), lens.profile.callerOf);

export const calleesAt = (lens: Lens, calls: number[]) =>
  edgesOf(lens, calls, (call) => lens.profile.calls.callee[call]);

export const calleesOf = (lens: Lens, fn: number) => calleesAt(lens, lens.profile.callsFrom(fn));

export function spreadOf({ profile, event }: Lens, fn: number) {
  const [row] = profile.spreadRows[event](fn);
  if (row === undefined) return undefined;
  const { minimum, mean, maximum, laggingRank } = profile.spreads[event];
  return { minimum: minimum[row], mean: mean[row], maximum: maximum[row], rank: laggingRank[row] };
}
