import { NONE, type ProfileData } from "../data";
import { baseName } from "../format";
import { indexBy, indexOf } from "./rows";

/** Stands for the calls that were too small to have a stack of their own in the page. */
export const FOLDED = -2;

export interface SourceLine {
  file: number;
  line: number;
}

export type Profile = ReturnType<typeof openProfile>;

/** Adds the ways from one table to another. */
export function openProfile(data: ProfileData) {
  const { functions, places, calls, stacks, files } = data;
  const callerOf = (call: number) => places.owner[calls.place[call]] ?? NONE;
  const lineAt = (place: number) => ({ file: places.file[place], line: places.line[place] });

  /** The place, then those where it was inlined. */
  function chainOf(place: number): number[] {
    const chain = [];
    for (; place !== NONE; place = places.inlinedAt[place]) chain.push(place);
    return chain;
  }

  return {
    ...data,
    callerOf,
    chainOf,
    placesOf: indexOf(places.owner),
    callsAt: indexOf(calls.place),
    callsTo: indexOf(calls.callee),
    callsFrom: indexBy(calls.place.length, callerOf),
    callInstructionRows: indexOf(data.callInstructions.row),
    branchesAt: indexOf(data.branches.place),
    lineCountsIn: indexOf(data.lineCounts.file),
    spreadRows: data.spreads.map((spread) => indexOf(spread.fn)),
    latencyRows: indexOf(data.latencies.fn),

    eventNamed: (name?: string) => data.events.findIndex((event) => event.name === name),
    nameOf: (fn: number) => functions.name[fn] ?? (fn === FOLDED ? "[small calls]" : "all"),
    moduleOf: (fn: number) => data.modules[functions.module[fn]] ?? "",
    callerOfStack: (stack: number) => stack - stacks.up[stack],
    functionOfStack: (stack: number) => places.owner[stacks.place[stack]] ?? FOLDED,

    /** The innermost line of the place that is the user's own, and not a system header's. */
    ownLineAt: (place: number): SourceLine =>
      lineAt(places.blamed[place] === NONE ? place : places.blamed[place]),
    lineLabel: ({ file, line }: SourceLine) =>
      file === NONE ? "" : baseName(files[file].path) + (line > 0 ? `:${line}` : ""),
  };
}
