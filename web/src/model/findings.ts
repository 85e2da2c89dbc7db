// The few places worth looking at. Work in libraries counts for the user's line that asked for it.
import { NONE } from "../data";
import { treesOf, type Frame } from "./frames";
import { callersOf, perLens, type Lens } from "./lens";
import { LineTally } from "./lines";
import type { SourceLine } from "./profile";
import { addTo, entryOf, largest, ranked, sum } from "./rows";

export interface Finding {
  fn: number;
  cost: number;
  self: number;
  /** The library functions that it calls, and the ones that did the work. */
  entries: Map<number, number>;
  workers: Map<number, number>;
}

const mostFindings = 5;
const leastShare = 0.02;

export const findingsOf = perLens((lens): Finding[] => {
  const { functions, files } = lens.profile;
  const canBeEdited = (fn: number) => functions.own[fn] && files[functions.file[fn]]?.own;
  const findings = new Map<number, Finding>();
  function charge(fn: number, cost: number): Finding {
    const finding = entryOf(findings, fn, (): Finding => {
      return { fn, cost: 0, self: 0, entries: new Map(), workers: new Map() };
    });
    finding.cost += cost;
    return finding;
  }

  /** Returns how much of the frame's cost reached the user's code. */
  function handUp(worker: number, frame: Frame): number {
    return sum(frame.children(), (caller) => {
      if (!canBeEdited(caller.fn)) {
        return caller.value > lens.total * 1e-5 ? handUp(worker, caller) : 0;
      }
      const finding = charge(caller.fn, caller.value);
      addTo(finding.entries, frame.fn, caller.value);
      addTo(finding.workers, worker, caller.value);
      return caller.value;
    });
  }

  const hasOwnSource = functions.file.some((_, fn) => canBeEdited(fn));
  for (const leaf of treesOf(lens).bottomUp.children()) {
    if (leaf.fn < 0) continue;
    const kept = leaf.value - (hasOwnSource && !canBeEdited(leaf.fn) ? handUp(leaf.fn, leaf) : 0);
    charge(leaf.fn, kept).self += kept;
  }
  return ranked(findings.values(), (finding) => finding.cost)
    .filter(
      (finding, rank) =>
        rank === 0 || finding.cost >= (lens.total * leastShare) / (rank < 3 ? 4 : 1),
    )
    .slice(0, mostFindings);
});

export interface Subtree {
  frame: Frame;
  path: number[];
}

/** Splits the call tree into its largest parts, for programs that have no hot spot. */
export function largestSubtrees(lens: Lens): Subtree[] {
  const parts: Subtree[] = [];
  const pending: Subtree[] = [{ frame: treesOf(lens).topDown, path: [] }];
  for (const { frame, path } of pending) {
    const large = frame
      .children()
      .filter((child) => child.fn >= 0 && child.value > lens.total * 0.04);

    const passesOn = sum(large, (child) => child.value) > frame.value * 0.75;
    if (frame.fn === NONE || (passesOn && frame.value > lens.total * 0.5)) {
      pending.push(...large.map((child) => ({ frame: child, path: [...path, child.fn] })));
    } else {
      parts.push({ frame, path });
    }
  }
  return ranked(parts, (part) => part.frame.value);
}

export const callsBetween = ({ profile }: Lens, caller: number, callee: number) =>
  profile.callsFrom(caller).filter((call) => profile.calls.callee[call] === callee);

export function linesOfFinding(lens: Lens, finding: Finding): (SourceLine & { cost: number })[] {
  const { profile, figures, event } = lens;
  const lines = new LineTally();
  for (const place of profile.placesOf(finding.fn)) {
    lines.add(profile.ownLineAt(place), figures.places[event][place]);
  }
  for (const [entry, cost] of finding.entries) {
    const calls = callsBetween(lens, finding.fn, entry);
    const weights = lens.hasInclusive ? figures.calls[event] : profile.calls.count;
    const rate = cost / sum(calls, (call) => weights[call]);
    for (const call of calls) {
      lines.add(profile.ownLineAt(profile.calls.place[call]), rate * weights[call]);
    }
  }
  return lines.ranked();
}

/** The library function that most of a finding's cost goes into, if there is one. */
export function mainEntryOf(finding: Finding): number | undefined {
  const [entry, cost] = largest(finding.entries)[0] ?? [];
  return cost > finding.self ? entry : undefined;
}

/** The function that the line was written in, if it was inlined into `fn`. */
export function inlinedFunctionAt({ profile }: Lens, fn: number, { file, line }: SourceLine) {
  const { places } = profile;
  const isThere = (place: number) => places.file[place] === file && places.line[place] === line;
  const place = profile.placesOf(fn).find(isThere) ?? NONE;
  return place === NONE || places.inlinedAt[place] === NONE ? undefined : places.fn[place];
}

/** The chain of most costly callers, the outermost first. */
export function mainPathTo(lens: Lens, fn: number): number[] {
  const path = [fn];
  for (;;) {
    const caller = callersOf(lens, path[0]).find((edge) => !path.includes(edge.fn))?.fn ?? NONE;
    if (caller === NONE || lens.profile.functions.startup[caller]) return path;
    path.unshift(caller);
  }
}
