// The same place in the other profile of a diff.
import { NONE } from "../data";
import type { Comparison, Report } from "../report";
import { noSelection, numbersIn, type Changes } from "../route";

export const sideOf = ({ route }: Report) => (route.side === "old" ? 0 : 1);

/** For a function of `side`, its twin or NONE. */
export function twinsFrom({ twins }: Comparison, side: number): (fn: number) => number {
  const twinOf = new Map(twins[side].map((fn, row) => [fn, twins[1 - side][row]]));
  return (fn) => (fn < 0 ? fn : (twinOf.get(fn) ?? NONE));
}

export function onOtherSide(report: Report, comparison: Comparison): Changes {
  const { route, lens, place } = report;
  const side = sideOf(report);
  const twinOf = twinsFrom(comparison, side);
  const other = comparison.lenses[1 - side].profile;
  const some = (row: number) => (row === NONE ? undefined : row);

  const zoom = numbersIn(route.zoom).map(twinOf);
  const root = route.root === undefined ? undefined : some(twinOf(Number(route.root)));
  const lost = route.root !== undefined && root === undefined ? 0 : zoom.indexOf(NONE);
  const graph = { root, zoom: (lost < 0 ? zoom : zoom.slice(0, lost)).join(".") };
  const common = { side: ["old"][1 - side], ...noSelection, ...graph };
  if (route.absent) return { ...common, fn: route.absent };

  const fn = twinOf(place.fn);
  if (fn === NONE || !other.functions.ran[fn])
    return { ...common, fn: undefined, absent: place.fn };
  // A line's number holds only in the same text.
  const here = route.file ? lens.profile.files[place.file] : undefined;
  const file = other.files.findIndex(
    ({ path, text, state }) => path === here?.path && text === here.text && state === here.state,
  );
  return { ...common, fn, ...(file === NONE ? {} : { file, line: place.line }) };
}
