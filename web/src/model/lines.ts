// What is known about each line of a source file.
import { NONE } from "../data";
import { perLens, type Lens } from "./lens";
import type { Profile, SourceLine } from "./profile";
import { addTo, entryOf, largest, ranked, rowsOf, sum } from "./rows";

/** How a line's count is marked and explained, by its CountKind. */
export const COUNT_KINDS = [
  { mark: "", meaning: undefined },
  { mark: "~", meaning: "An estimate: the binary leaves this line's count in doubt" },
  {
    mark: "*",
    meaning: "Passes through vectorised code, each of which may run the line several times",
  },
];

export interface LineFacts {
  executions?: number;
  countKind: number;
  /** The functions of the binary that have code from it. */
  owners: Set<number>;
  /** The line's own places, and those of the code that was inlined into it. */
  places: number[];
  inlined: number[];
  calls: number[];
  branches: number[];
}

const factsByFile = perLens(() => new Map<number, Map<number, LineFacts>>());

export const factsOfFile = (lens: Lens, file: number) =>
  entryOf(factsByFile(lens), file, () => gatherFacts(lens, file));

function gatherFacts({ profile, figures }: Lens, file: number): Map<number, LineFacts> {
  const { places, lineCounts } = profile;
  const lines = new Map<number, LineFacts>();
  const factsOf = (line: number) =>
    entryOf(lines, line, (): LineFacts => {
      return { countKind: 0, owners: new Set(), places: [], inlined: [], calls: [], branches: [] };
    });

  for (const place of rowsOf(places.owner)) {
    const chain = profile.chainOf(place).filter((at) => places.file[at] === file);
    for (const line of new Set(chain.map((at) => places.line[at]))) {
      const facts = factsOf(line);
      const isOwn = chain[0] === place && line === places.line[place];
      (isOwn ? facts.places : facts.inlined).push(place);
      facts.owners.add(places.owner[place]);
      facts.calls.push(...profile.callsAt(place));
      if (isOwn && figures.isWhole) facts.branches.push(...profile.branchesAt(place));
    }
  }
  for (const row of profile.lineCountsIn(file)) {
    const facts = factsOf(lineCounts.line[row]);
    facts.owners.add(lineCounts.fn[row]);
    if (figures.isWhole) facts.executions = (facts.executions ?? 0) + lineCounts.count[row];
    facts.countKind = Math.max(facts.countKind, lineCounts.kind[row]);
  }
  lines.delete(0);
  return lines;
}

export function costOfLine({ figures }: Lens, facts: LineFacts | undefined, event: number) {
  const costAt = (place: number) => figures.places[event][place];
  const self = sum(facts?.places ?? [], costAt);
  const calls = sum(facts?.calls ?? [], (call) => figures.calls[event][call]);
  const all = self + sum(facts?.inlined ?? [], costAt) + calls;
  return { self, all: Math.min(all, figures.totals[event]) };
}

/** Those that ran, the busiest first. */
export function branchesOfLine({ profile: { branches } }: Lens, facts?: LineFacts) {
  const runs = (row: number) => branches.taken[row] + branches.notTaken[row];
  return ranked(facts?.branches.filter(runs) ?? [], runs).map((row) => ({
    taken: branches.taken[row],
    notTaken: branches.notTaken[row],
  }));
}

/** Adds up costs by source line. */
export class LineTally {
  private readonly costs = new Map<string, number>();

  add({ file, line }: SourceLine, cost: number) {
    if (file !== NONE && line > 0 && cost > 0) addTo(this.costs, `${file} ${line}`, cost);
  }

  ranked(): (SourceLine & { cost: number })[] {
    return largest(this.costs).map(([key, cost]) => {
      const [file, line] = key.split(" ").map(Number);
      return { file, line, cost };
    });
  }
}

/** Where to open a function: its most costly line, or else its declaration. */
export function bestLineOf({ profile, figures, event }: Lens, fn: number): SourceLine {
  const lines = new LineTally();
  for (const place of profile.placesOf(fn)) {
    const calls = sum(profile.callsAt(place), (call) => figures.calls[event][call]);
    lines.add(profile.ownLineAt(place), figures.places[event][place] + calls);
  }
  const { file, line } = lines.ranked()[0] ?? {};
  return {
    file: file ?? profile.functions.file[fn] ?? NONE,
    line: line ?? profile.functions.line[fn],
  };
}

export function filesOfFunction(profile: Profile, fn: number): number[] {
  const files = profile.placesOf(fn).map((place) => profile.places.file[place]);
  return [...new Set([profile.functions.file[fn], ...files])].filter((file) => file !== NONE);
}

export interface FileSummary {
  file: number;
  /** Only of code without a file. */
  module?: string;
  self: number;
  lines: number;
  linesRun: number;
}

/** Each module has a row for the code whose lines the page does not know, so that rows add up. */
export const fileSummaries = perLens(({ profile, figures, event }): FileSummary[] => {
  const costs = new Map<number, number>();
  const ofModules = new Map<string, number>();
  const { places, functions } = profile;
  places.owner.forEach((owner, place) => {
    const declared = functions.detailed[owner] ? functions.file[owner] : NONE;
    const file = places.file[place] === NONE ? declared : places.file[place];
    if (file === NONE) addTo(ofModules, profile.moduleOf(owner), figures.places[event][place]);
    else addTo(costs, file, figures.places[event][place]);
  });
  const summaries = rowsOf(profile.files).map((file): FileSummary => {
    const counts = new Map<number, number>();
    for (const row of figures.isWhole ? profile.lineCountsIn(file) : []) {
      addTo(counts, profile.lineCounts.line[row], profile.lineCounts.count[row]);
    }
    const linesRun = [...counts.values()].filter((count) => count > 0).length;
    return { file, self: costs.get(file) ?? 0, lines: counts.size, linesRun };
  });
  for (const [module, self] of ofModules) {
    summaries.push({ file: NONE, module, self, lines: 0, linesRun: 0 });
  }
  return summaries.filter((summary) => summary.self > 0 || summary.lines > 0);
});

const splitFiles = new WeakMap<object, string[]>();

/** Empty if the page does not hold the file. */
export function linesOfFile(profile: Profile, file: number): string[] {
  const data = profile.files[file];
  if (!data?.text) return [];
  if (!splitFiles.has(data)) splitFiles.set(data, data.text.replace(/\n$/, "").split("\n"));
  return splitFiles.get(data) ?? [];
}
