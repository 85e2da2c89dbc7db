import { briefCost, cost, counted, duration } from "../format";
import {
  isWellMeasured,
  speedEvents,
  hotFunctions,
  sideEvents,
  spreadOf,
  whyNoFunction,
  type Lens,
} from "../model/lens";
import { sum } from "../model/rows";
import { FunctionLink, LineLink } from "../parts/bits";
import { matcher, Search } from "../parts/Search";
import { costColumns, countColumn, eventColumn, Table, type Column } from "../parts/Table";
import { useQuery, useReport } from "../report";

/** A figure that only some functions have. */
function sparseColumn(
  label: string,
  figure: (fn: number) => number | undefined,
  format: (value: number) => string,
  hint?: string,
): Column<number> {
  const cell = (fn: number) => {
    const value = figure(fn);
    return value !== undefined && format(value);
  };
  return { label, hint, cell, value: figure, spare: 3 };
}

export function rankColumns(lens: Lens): Column<number>[] {
  if (lens.profile.spreads[lens.event].fn.length === 0) return [];
  const format = (value: number) => briefCost(value, lens.about);
  const hint = "Self cost over the ranks";
  return [
    sparseColumn("Minimum", (fn) => spreadOf(lens, fn)?.minimum, format, hint),
    sparseColumn("Mean", (fn) => spreadOf(lens, fn)?.mean, format, hint),
    sparseColumn("Maximum", (fn) => spreadOf(lens, fn)?.maximum, format, hint),
    sparseColumn("Lagging rank", (fn) => spreadOf(lens, fn)?.rank, String),
  ];
}

function latencyColumns({ profile }: Lens): Column<number>[] {
  const { fn, median, p99, maximum } = profile.latencies;
  if (fn.length === 0) return [];
  return Object.entries({ "Median call": median, "99th percentile": p99, Longest: maximum }).map(
    ([label, values]) => sparseColumn(label, (f) => values[profile.latencyRows(f)[0]], duration),
  );
}

function callColumns(lens: Lens): Column<number>[] {
  if (!lens.hasCallCounts) return [];
  const { calls } = lens.profile.functions;
  const perCall = (fn: number) =>
    calls[fn] > 0 && isWellMeasured(lens, lens.event, lens.inclusive[fn])
      ? lens.inclusive[fn] / calls[fn]
      : undefined;
  const hint = `${lens.hasInclusive ? "Inclusive" : "Self"} cost of one call`;
  return [
    countColumn("Calls", (fn) => calls[fn]),
    sparseColumn("Per call", perCall, (value) => briefCost(value, lens.about), hint),
  ];
}

function speedColumn(lens: Lens) {
  const events = speedEvents(lens);
  if (!events) return undefined;
  const { self } = lens.figures;
  const speed = (fn: number) =>
    self[events.instructions][fn] > 0 && isWellMeasured(lens, events.time, self[events.time][fn])
      ? self[events.instructions][fn] / self[events.time][fn]
      : undefined;
  const hint = "Its own instructions per nanosecond, where there are at least 10 samples";
  return sparseColumn("Instr. per ns", speed, (value) => value.toFixed(2), hint);
}

export function Functions() {
  const { lens } = useReport();
  const query = useQuery();
  const { profile, figures } = lens;
  const { functions } = profile;
  const declaration = (fn: number) => ({ file: functions.file[fn], line: functions.line[fn] });
  const where = (fn: number) => profile.lineLabel(declaration(fn)) || profile.moduleOf(fn);
  const matches = matcher(query);
  const rows = hotFunctions(lens).filter((fn) =>
    query
      ? matches(`${functions.name[fn]} ${where(fn)} ${profile.moduleOf(fn)}`)
      : !functions.startup[fn],
  );
  const folded = query ? [] : hotFunctions(lens).filter((fn) => functions.startup[fn]);
  const foldedCost = cost(
    sum(folded, (fn) => lens.self[fn]),
    lens.about,
  );
  return (
    <>
      <div class="toolbar">
        <Search label="Search functions" />
        <span class="faint" role="status">
          {counted(rows.length, "function")}
          {folded.length > 0 &&
            `; ${counted(folded.length, "start-up frame")} folded away (self cost ${foldedCost})`}
        </span>
      </div>
      <Table<number>
        name="functions"
        isMain
        empty={rows.length === 0 ? whyNoFunction(lens, matches) : undefined}
        rows={rows}
        sortBy="Self"
        columns={[
          {
            label: "Function",
            kind: "wide",
            value: profile.nameOf,
            cell: (fn) => <FunctionLink fn={fn} />,
          },
          ...costColumns(lens, "Self", (fn: number) => lens.self[fn]),
          ...(lens.hasInclusive
            ? costColumns(lens, "Inclusive", (fn: number) => lens.inclusive[fn], 1)
            : []),
          ...callColumns(lens),
          ...latencyColumns(lens),
          ...rankColumns(lens),
          speedColumn(lens),
          ...sideEvents(lens).map((e) => eventColumn(lens, e, (fn: number) => figures.self[e][fn])),
          {
            label: "Where",
            kind: "text",
            value: where,
            spare: 1.5,
            cell: (fn) =>
              functions.file[fn] < 0 ? where(fn) : <LineLink fn={fn} at={declaration(fn)} />,
          },
        ]}
      />
    </>
  );
}
