// The function and line that the reader is at. Every view takes them from here.
import { NONE } from "../data";
import { rowNumber, type Route } from "../route";
import { findingsOf } from "./findings";
import { hotFunctions, type Lens } from "./lens";
import { bestLineOf, costOfLine, factsOfFile } from "./lines";
import type { SourceLine } from "./profile";
import { ranked } from "./rows";

export interface Place extends SourceLine {
  /** The chosen function, or else the first to look at; NONE if nothing ran. */
  fn: number;
  /** The chosen one, if it is system code that was charged to its callers. */
  chargedAway?: number;
}

export function placeOf(lens: Lens, route: Route): Place {
  const { profile } = lens;
  const chosen = rowNumber(route.fn, lens.self.length);
  const isChargedAway = !!route.own && chosen !== undefined && !profile.functions.ran[chosen];
  const first = () => findingsOf(lens)[0]?.fn ?? hotFunctions(lens)[0] ?? NONE;
  const fn = chosen === undefined || isChargedAway ? first() : chosen;
  const start = bestLineOf(lens, fn);
  const file = rowNumber(route.file, profile.files.length);
  if (isChargedAway) return { fn, ...start, chargedAway: chosen };
  if (file === undefined) return { fn, ...start };

  const lines = factsOfFile(lens, file);
  const hottest = () =>
    ranked(lines, ([, facts]) => costOfLine(lens, facts, lens.event).self)[0]?.[0] ?? 1;
  const line = rowNumber(route.line, 2 ** 32) ?? (file === start.file ? start.line : hottest());
  // A line of another function leads to that function.
  const owners = [...(lines.get(line)?.owners ?? [])].filter((owner) => owner !== NONE);
  if (owners.length === 0 || owners.includes(fn)) return { fn, file, line };
  return { fn: ranked(owners, (owner) => lens.inclusive[owner])[0], file, line };
}
