// The timeline's samples, gathered into equal slices of time for each thread.
import type { TimelineData } from "../data";
import { forEachSample, isTimed } from "./figures";
import type { Profile } from "./profile";
import { addTo, entryOf, largest, ranked, rowsOf, sum } from "./rows";

/** The cost of each function. */
export interface Slice {
  running: Map<number, number>;
  waiting: Map<number, number>;
}

export const costOf = (part: Map<number, number>) => sum([...part.values()], (cost) => cost);

export interface Track {
  thread: number;
  total: number;
  slices: Map<number, Slice>;
}

const mostSlices = 300;

export function tracksOf(profile: Profile, timeline: TimelineData, event: number) {
  const { rows, samples } = timeline;
  const counts = new Map<number, number>();
  let end = 1;
  forEachSample(timeline, (time, row) => {
    end = time + 1;
    addTo(counts, rows.thread[row], 1);
  });
  // A slice needs a few samples, or it would show the rhythm of the sampling.
  const busiest = largest(counts)[0]?.[1] ?? samples.row.length;
  const sliceCount = Math.max(1, Math.min(mostSlices, Math.floor(busiest / 4)));

  const tracks = new Map<number, Track>();
  const costs = new Map<number, number>();
  const cpu = profile.eventNamed("cpu_time");
  const isWaiting = (row: number) => isTimed(profile, cpu) && rows.cost[cpu][row] === 0;
  let hasWaiting = false;
  forEachSample(timeline, (time, row) => {
    const thread = rows.thread[row];
    const track = entryOf(tracks, thread, (): Track => ({ thread, total: 0, slices: new Map() }));
    const slice = entryOf(track.slices, Math.floor((time / end) * sliceCount), () => ({
      running: new Map(),
      waiting: new Map(),
    }));
    if (rows.cost[event][row] === 0) return;
    const fn = profile.functionOfStack(rows.stack[row]);
    addTo(isWaiting(row) ? slice.waiting : slice.running, fn, rows.cost[event][row]);
    if (isWaiting(row)) hasWaiting = true;
    else addTo(costs, fn, rows.cost[event][row]);
    track.total += rows.cost[event][row];
  });

  let tallest = 0;
  for (const track of tracks.values()) {
    for (const slice of track.slices.values()) {
      tallest = Math.max(tallest, costOf(slice.running) + costOf(slice.waiting));
    }
  }
  const present = rowsOf(timeline.threads).flatMap((thread) => tracks.get(thread) ?? []);
  return {
    end,
    sliceCount,
    tallest,
    hasWaiting,
    tracks: present.length > 16 ? ranked(present, (track) => track.total) : present,
    topFunctions: largest(costs).map(([fn]) => fn),
  };
}
