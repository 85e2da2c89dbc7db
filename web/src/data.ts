// What src/views/html/ puts into the page. Tables are stored by column, and refer to each other by
// row number.
import type { DataUse } from "./model/data_use";

export const NONE = -1;

/** One column for each event. */
export type CostColumns = ArrayLike<number>[];

/** A place worth looking at; see src/analysis/findings.h. */
export interface Finding {
  fn: number;
  cost: number;
  isEstimate: boolean;
  /** The most costly first. `inlined` is the function that the line was written in, if another. */
  lines: { file: number; line: number; inlined: number; cost: number }[];
  reasons: { label: string; text: string }[];
}

export interface EventData {
  name: string;
  unit: string;
  kind: "exact" | "sampled" | "simulated" | "estimated";
  accuracy: string;
  total: number;
  sampleCount: number;
  inclusiveFrom: "none" | "arcs" | "stacks";
  /** On code without names; the first sentence says what is wrong. */
  advice: string[];
  findings: Finding[];
}

export interface RunData {
  collector: string;
  command: string;
  ending: string;
  failed: boolean;
  startTime: number;
  wallTime: number;
  cpu: string;
  rank: number | null;
  settings: string[];
}

export interface FileData {
  path: string;
  own: boolean;
  state: "missing" | "unchanged" | "unchecked" | "changed" | "withheld" | "cut";
  text: string;
}

/** `fn` is NONE for the whole rank. */
export interface SpreadData {
  fn: number[];
  minimum: number[];
  mean: number[];
  maximum: number[];
  laggingRank: number[];
}

export interface TimelineData {
  threads: string[];
  /** Samples with the same stack and thread share a row; `cost` is that of one of them. */
  rows: { stack: number[]; thread: number[]; cost: CostColumns };
  /** `delay` is in microseconds since the sample before. */
  samples: { delay: number[]; row: number[] };
}

/** Blocks by size or lifetime, in rising order. */
export interface Ranges {
  least: number[];
  blocks: number[];
}

export interface HeapSite {
  fn: number;
  file: number;
  line: number;
  costs: number[];
  size: string;
  lifetime: string;
  sizes: Ranges;
  lifetimes: Ranges;
}

export interface LockPart {
  /** The function that the line is written in, and that of the binary. */
  fn: number;
  host: number;
  file: number;
  line: number;
  time: number;
  /** Of a holder, which has no place if it was not seen. */
  doing: string;
  callers: number[];
}

export interface LockData {
  name: string;
  kind: "mutex" | "rwlock" | "condition";
  time: number;
  threads: number;
  /** Of its declaration. */
  file: number;
  line: number;
  waiters: LockPart[];
  holders: LockPart[];
}

export interface HeapChart {
  title: string;
  otherMemory: string;
  clock: "nanoseconds" | "bytes" | "instructions";
  end: number;
  times: number[];
  /** The point of the peak. */
  peak: number;
  /** For each of the first sites and then the rest, by point. */
  bytes: number[][];
}

/** This and the next are as in --json. */
export interface BenchmarkData {
  name: string;
  status: string;
  remark: string | null;
  iterations: number | null;
  per_iteration: Record<string, number> | null;
}

export interface PartChange {
  name: string;
  status: string;
  old: number | null;
  new: number | null;
  passed: boolean;
  remark: string | null;
}

export interface ProfileData {
  title: string;
  program: string;
  runs: RunData[];
  notes: string[];
  hasCallCounts: boolean;
  withholdsCode: boolean;
  events: EventData[];
  /** The main one first. */
  shownEvents: number[];
  modules: string[];
  files: FileData[];
  functions: {
    name: string[];
    signature: string[];
    module: number[];
    file: number[];
    line: number[];
    calls: number[];
    self: CostColumns;
    inclusive: CostColumns;
    ran: number[];
    own: number[];
    startup: number[];
    /** Whether the page had room for its lines. */
    detailed: number[];
  };
  /** A line in the code of the function `owner`, which may have been inlined into it. */
  places: {
    owner: number[];
    /** The function whose source it is. */
    fn: number[];
    file: number[];
    line: number[];
    inlinedAt: number[];
    /** The place whose line a finding blames for this one; NONE in system code. */
    blamed: number[];
    self: CostColumns;
  };
  calls: { place: number[]; callee: number[]; count: number[]; cost: CostColumns };
  lineCounts: { fn: number[]; file: number[]; line: number[]; count: number[]; kind: number[] };
  branches: { place: number[]; taken: number[]; notTaken: number[] };
  /** A function's instructions are the rows from `first` up to `end`. */
  listings: { fn: number; first: number; end: number }[];
  instructions: {
    /** In hexadecimal; empty if it is `size` after the one before. */
    address: string[];
    size: number[];
    text: string[];
    place: number[];
    /** How many rows ahead it jumps; 0 if it does not. */
    jump: number[];
    taken: number[];
    notTaken: number[];
    self: CostColumns;
  };
  /** What the calls of an instruction cost. */
  callInstructions: { row: number[]; cost: CostColumns };
  /**
   * The caller of a stack is `up` rows above it. Calls too small for the page have no place. An
   * event that was recorded without stacks has estimated ones.
   */
  stacks: {
    up: number[];
    place: number[];
    call: number[];
    instruction: number[];
    outermost: number[];
    self: CostColumns;
  };
  timeline: TimelineData | null;
  rankCount: number;
  spreads: SpreadData[];
  latencies: { fn: number[]; median: number[]; p99: number[]; maximum: number[] };
  threads: { name: string[]; cost: CostColumns };
  regions: { name: string[]; entries: number[]; cost: CostColumns };
  benchmarks: BenchmarkData[];
  heap: { chart: HeapChart | null; siteCount: number; sites: HeapSite[] } | null;
  dataUse: DataUse | null;
  locks: { event: number; count: number; rows: LockData[] } | null;
  /** The calls of probed functions, by the line that made them. */
  callSites: Record<"callee" | "fn" | "file" | "line" | "count", number[]> & { cost: CostColumns };
}

/** The old profile's, then the new one's. */
export type Pair<T> = [T, T];

export interface ChangedLine {
  /** Which profile `file` and `line` are of: the new one, unless the line is gone. */
  side: number;
  /** Of its function. */
  name: string;
  file: number;
  line: number;
  cost: Pair<number>;
}

/** By the event's name. */
export type ChangedLines = Record<string, { count: number; largest: ChangedLine[] }>;

export interface ComparisonData {
  names: Pair<string>;
  verdicts: string[];
  notes: string[];
  by?: string;
  parts?: PartChange[];
  functions: { old: number[]; new: number[] };
  lines: ChangedLines;
  /** With the work of system code charged to the lines that called it. */
  ownLines?: ChangedLines;
}

export interface PageData {
  version: string;
  profiles: ProfileData[];
  comparison: ComparisonData | null;
}

export const hasOwnEdition = () => document.getElementById("own") !== null;

/** Large data is gzipped, then in Base64. The profiles of "own" have no files. */
export async function loadPage(edition: "data" | "own"): Promise<PageData> {
  const element = document.getElementById(edition) as HTMLScriptElement;
  if (element.type === "application/json") return JSON.parse(element.text);
  const binary = atob(element.text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}
