import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ComparisonData, Pair } from "./data";
import type { Lens } from "./model/lens";
import type { Place } from "./model/place";
import type { Selection } from "./model/selection";
import type { Route, ViewKey } from "./route";

export interface Comparison extends ComparisonData {
  lenses: Pair<Lens>;
  /** The functions that are the same, row by row. */
  twins: Pair<number[]>;
}

/** What every view draws on. */
export interface Report {
  route: Route;
  view: string;
  lens: Lens;
  place: Place;
  /** That of the place. */
  fn: number;
  selection?: Selection;
  comparison?: Comparison;
}

export const ReportContext = createContext<Report | null>(null);
export const useReport = () => useContext(ReportContext) as Report;

/** A value that the current view keeps in the address, and its key there. */
export function useViewState(name: string): [string | undefined, ViewKey] {
  const { route, view } = useReport();
  const key: ViewKey = `${view}.${name}`;
  return [route[key], key];
}

export const useQuery = () => useViewState("q")[0]?.trim() ?? "";
