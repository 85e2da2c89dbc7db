// The timeline's samples, gathered into equal slices of time for each thread.
import type { TimelineData } from "../data";
import { forEachSample } from "./figures";
import type { Profile } from "./profile";
import { addTo, entryOf, largest, ranked, rowsOf } from "./rows";

export interface Track {
  thread: number;
  total: number;
  /** For each slice, the cost of each function. */
  slices: Map<number, Map<number, number>>;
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
  forEachSample(timeline, (time, row) => {
    const thread = rows.thread[row];
    const track = entryOf(tracks, thread, (): Track => ({ thread, total: 0, slices: new Map() }));
    const slice = entryOf(track.slices, Math.floor((time / end) * sliceCount), () => new Map());
    const fn = profile.functionOfStack(rows.stack[row]);
    addTo(slice, fn, rows.cost[event][row]);
    addTo(costs, fn, rows.cost[event][row]);
    track.total += rows.cost[event][row];
  });

  let tallest = 0;
  for (const track of tracks.values()) {
    for (const slice of track.slices.values()) {
      tallest = Math.max(
        tallest,
        [...slice.values()].reduce((a, b) => a + b),
      );
    }
  }
  const present = rowsOf(timeline.threads).flatMap((thread) => tracks.get(thread) ?? []);
  return {
    end,
    sliceCount,
    tallest,
    tracks: present.length > 16 ? ranked(present, (track) => track.total) : present,
    topFunctions: largest(costs).map(([fn]) => fn),
  };
}

/** Round times from 0 up to `end`. */
export function ticksUpTo(end: number): number[] {
  const power = 10 ** Math.floor(Math.log10(end / 10));
  const step = power * ([1, 2, 5].find((factor) => end / (power * factor) <= 10) ?? 10);
  return Array.from({ length: Math.ceil((end * 0.96) / step) }, (_, index) => index * step);
}
