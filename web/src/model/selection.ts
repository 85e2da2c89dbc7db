import { duration } from "../format";
import { numbersIn, type Route } from "../route";

/** Times are in microseconds. No threads means all. */
export interface Selection {
  from: number;
  to: number;
  threads: number[];
}

/** An end that is empty or negative is open, and reversed ends are swapped. */
export function selectionIn(route: Route): Selection | undefined {
  const positive = (text?: string) => (Number(text) > 0 ? Number(text) : undefined);
  const ends = [positive(route.from) ?? 0, positive(route.to) ?? Infinity];
  const [from, to] = [Math.min(...ends), Math.max(...ends)];
  const threads = numbersIn(route.threads).filter(Number.isInteger);
  return from > 0 || to < Infinity || threads.length > 0 ? { from, to, threads } : undefined;
}

/** Empty for the whole run. */
export function describeTimes({ from, to }: Selection): string {
  if (to < Infinity) return `${duration(from * 1000)} to ${duration(to * 1000)}`;
  return from > 0 ? `${duration(from * 1000)} to the end` : "";
}
