// Why a place is costly, as far as the profile's events can tell.
import { briefCost, count, counted, eventLabel, share } from "../format";
import { callsBetween, mainEntryOf, type Finding } from "./findings";
import { spreadOf, type Lens } from "./lens";
import { largest, sum } from "./rows";

export interface Evidence {
  text: string;
  /** Names a likely cause. */
  tag?: string;
}

type CostOf = (event: number) => number;

// A rate is worth a mention if, at so many cycles each, it adds this much to each instruction.
const leastPenalty = 0.2;
const rates = [
  {
    tag: "memory",
    bad: ["ll_read_misses", "ll_write_misses"],
    all: ["data_reads", "data_writes"],
    what: "accesses miss the last-level cache",
    cycles: 100,
  },
  {
    tag: "cache",
    bad: ["d1_read_misses", "d1_write_misses"],
    all: ["data_reads", "data_writes"],
    what: "accesses miss the first-level cache",
    cycles: 10,
  },
  {
    tag: "branches",
    bad: ["conditional_mispredictions", "indirect_mispredictions"],
    all: ["conditional_branches", "indirect_branches"],
    what: "branches are mispredicted",
    cycles: 15,
  },
  {
    tag: "code size",
    bad: ["i1_misses"],
    all: ["instructions"],
    what: "instructions miss the instruction cache",
    cycles: 10,
  },
];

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
  const isSampled = profile.events[event].kind === "sampled" && figures.sampleCount > 0;
  return cost > 0 && (!isSampled || (figures.sampleCount * cost) / figures.totals[event] >= 9.5);
}

function* rateEvidence(lens: Lens, costOf: CostOf): Generator<Evidence> {
  const { profile, figures } = lens;
  const eventsOf = (names: string[]) =>
    names.map(profile.eventNamed).filter((event) => figures.events.includes(event));
  const instructions = sum(eventsOf(["instructions"]), costOf);
  for (const { tag, what, cycles, ...names } of rates) {
    const events = eventsOf(names.bad);
    const bad = sum(events, costOf);
    const all = sum(eventsOf(names.all), costOf);
    if (all === 0 || bad === 0 || bad * cycles < instructions * leastPenalty) continue;
    const kind = profile.events[events[0]].kind;
    yield { tag, text: `${share(bad, all)} of ${what} (${kind})` };
  }
  const speed = speedEvents(lens);
  if (speed && instructions > 0 && isWellMeasured(lens, speed.time, costOf(speed.time))) {
    const rate = costOf(speed.instructions) / costOf(speed.time);
    const text = `${rate.toFixed(2)} instructions per nanosecond`;
    yield { text, tag: rate < 1 ? "stalls" : undefined };
  }
}

function callEvidence(
  { about, hasInclusive }: Lens,
  what: string,
  calls: number,
  cost: number,
): Evidence {
  const unit = about.unit === "count" ? ` ${eventLabel(about)}` : "";
  if (calls === 1) return { text: `${what} once` };
  if (!hasInclusive) return { text: `${what} ${count(calls)} times` };
  return { text: `${what} ${count(calls)} times, ${briefCost(cost / calls, about)}${unit} each` };
}

export function* evidenceFor(lens: Lens, finding: Finding): Generator<Evidence> {
  const { profile, figures, event, total } = lens;
  const { fn } = finding;
  const [worker, work] = largest(finding.workers)[0] ?? [];
  if (work > finding.cost / 10) {
    const inLibraries = share(finding.cost - finding.self, total);
    const most = `${share(work, total)} in ${profile.nameOf(worker)}`;
    const isAll = share(work, total) === inLibraries;
    const text = isAll ? `${most}, on its behalf` : `${inLibraries} in library code, ${most}`;
    yield { tag: "library", text };
  }
  if (lens.hasCallCounts && profile.functions.calls[fn] > 1) {
    yield callEvidence(lens, "Called", profile.functions.calls[fn], lens.inclusive[fn]);
  }

  const entry = mainEntryOf(finding);
  const calls = entry === undefined ? [] : callsBetween(lens, fn, entry);
  const costOfCalls: CostOf = (other) => sum(calls, (call) => figures.calls[other][call]);
  const callCount = sum(calls, (call) => profile.calls.count[call]);
  if (entry !== undefined && lens.hasCallCounts && callCount > 0) {
    yield callEvidence(lens, `Calls ${profile.nameOf(entry)}`, callCount, costOfCalls(event));
  }
  yield* rateEvidence(lens, (other) => figures.self[other][fn] + costOfCalls(other));

  const spread = spreadOf(lens, fn);
  if (spread && spread.maximum > spread.mean * 1.1) {
    const ratio = (spread.maximum / spread.mean).toFixed(1);
    yield { tag: "imbalance", text: `Rank ${spread.rank} spends ${ratio} times the mean here` };
  }
  if (lens.about.kind === "sampled" && figures.sampleCount > 0) {
    const samples = Math.round((figures.sampleCount * finding.cost) / total);
    const text = `About ${count(samples)} of ${counted(figures.sampleCount, "sample")}`;
    yield { text, tag: samples < 20 ? "few samples" : undefined };
  }
}
