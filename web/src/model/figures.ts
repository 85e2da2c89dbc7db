// The costs that the views show: those of the whole run, or of the samples selected in the timeline.
import { NONE, type CostColumns, type TimelineData } from "../data";
import type { Profile } from "./profile";
import { rowsOf } from "./rows";
import type { Selection } from "./selection";

export interface Figures {
  isWhole: boolean;
  /** Those that have figures. */
  events: number[];
  totals: number[];
  /** How many samples measured each event. */
  samplesOf: number[];
  self: CostColumns;
  inclusive: CostColumns;
  places: CostColumns;
  calls: CostColumns;
  instructions: CostColumns;
  /** By the rows of the profile's table of that name. */
  callInstructions: CostColumns;
  stacks: CostColumns;
}

export function wholeRun(profile: Profile): Figures {
  return {
    isWhole: true,
    events: rowsOf(profile.events),
    totals: profile.events.map((event) => event.total),
    samplesOf: profile.events.map((event) => event.sampleCount),
    self: profile.functions.self,
    inclusive: profile.functions.inclusive,
    places: profile.places.self,
    calls: profile.calls.cost,
    instructions: profile.instructions.self,
    callInstructions: profile.callInstructions.cost,
    stacks: profile.stacks.self,
  };
}

export const isTimed = (profile: Profile, event: number) =>
  (profile.timeline?.rows.cost[event]?.length ?? 0) > 0;

export function forEachSample(timeline: TimelineData, visit: (time: number, row: number) => void) {
  let time = 0;
  timeline.samples.row.forEach((row, sample) =>
    visit((time += timeline.samples.delay[sample]), row),
  );
}

export function selectedPart(profile: Profile, timeline: TimelineData, selection: Selection) {
  const { stacks, functions } = profile;
  const events = rowsOf(profile.events).filter((event) => isTimed(profile, event));
  const zeros = (table: unknown[]) =>
    profile.events.map((_, event) => new Float64Array(events.includes(event) ? table.length : 0));
  const part = {
    isWhole: false,
    events,
    totals: profile.events.map(() => 0),
    samplesOf: profile.events.map(() => 0),
    self: zeros(functions.name),
    inclusive: zeros(functions.name),
    places: zeros(profile.places.owner),
    calls: zeros(profile.calls.place),
    instructions: zeros(profile.instructions.text),
    callInstructions: zeros(profile.callInstructions.row),
    stacks: zeros(stacks.up),
  } satisfies Figures;

  const threads = new Set(selection.threads);
  forEachSample(timeline, (time, row) => {
    if (time < selection.from || time > selection.to) return;
    if (threads.size > 0 && !threads.has(timeline.rows.thread[row])) return;
    for (const event of events) {
      part.stacks[event][timeline.rows.stack[row]] += timeline.rows.cost[event][row];
      if (timeline.rows.cost[event][row] > 0) part.samplesOf[event]++;
    }
  });

  // A typed array ignores writes to a negative index, such as NONE.
  for (const event of events) {
    const below = part.stacks[event].slice();
    for (let stack = below.length - 1; stack > NONE; stack--) {
      const self = part.stacks[event][stack];
      const fn = profile.functionOfStack(stack);
      below[profile.callerOfStack(stack)] += below[stack];
      part.totals[event] += self;
      part.self[event][fn] += self;
      part.places[event][stacks.place[stack]] += self;
      part.instructions[event][stacks.instruction[stack]] += self;
      if (!stacks.outermost[stack]) continue;
      part.inclusive[event][fn] += below[stack];
      part.calls[event][stacks.call[stack]] += below[stack];
      const site = stacks.instruction[profile.callerOfStack(stack)];
      part.callInstructions[event][profile.callInstructionRows(site)[0] ?? NONE] += below[stack];
    }
  }
  return part;
}
