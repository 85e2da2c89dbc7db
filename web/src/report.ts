import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ComparisonData, Pair } from "./data";
import type { Selection } from "./model/figures";
import type { Lens } from "./model/lens";
import type { Route } from "./route";

export interface Comparison extends ComparisonData {
  lenses: Pair<Lens>;
  /** The functions that are the same, row by row. */
  twins: Pair<number[]>;
}

/** What every view draws on. */
export interface Report {
  route: Route;
  lens: Lens;
  /** The chosen function, or else the first to look at; NONE if nothing ran. */
  fn: number;
  selection?: Selection;
  comparison?: Comparison;
}

export const ReportContext = createContext<Report | null>(null);
export const useReport = () => useContext(ReportContext) as Report;
