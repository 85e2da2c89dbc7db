// What the tables about data have in common.
import { count, counted, eventLabel, share } from "../format";
import type { DataFigures } from "../model/data_use";
import type { Lens } from "../model/lens";
import { sum } from "../model/rows";
import { useReport } from "../report";
import { Share } from "./bits";
import { eventColumn, type Column } from "./Table";

export interface DataRank {
  label: string;
  total: number;
  of: (row: DataFigures) => number;
}

const isOfData = ({ profile }: Lens, name: string) =>
  name in (profile.dataUse?.data[0]?.self ?? {});

/** The chosen event if data has it, or else all misses of D1 and all sharing. */
export function useDataRank(): DataRank {
  const { lens } = useReport();
  const { about, profile } = lens;
  const totalOf = (name: string) => profile.events[profile.eventNamed(name)].total;
  if (isOfData(lens, about.name))
    return { label: eventLabel(about), total: about.total, of: (row) => row.self[about.name] };
  const shared = ["false_sharing", "true_sharing"].filter((name) => totalOf(name) > 0);
  const names = ["d1_read_misses", "d1_write_misses", ...shared];
  return {
    label: shared.length > 0 ? "D1 misses + sharing" : "D1 misses",
    total: sum(names, totalOf),
    of: (row) => sum(names, (name) => row.self[name]),
  };
}

export function dataColumns<Row extends DataFigures>(lens: Lens, rank: DataRank): Column<Row>[] {
  const used = (row: Row) => (row.fetched_bytes ? row.used_bytes / row.fetched_bytes : undefined);
  return [
    { label: rank.label, value: rank.of, cell: (row) => count(rank.of(row)) },
    {
      label: "",
      kind: "bar",
      spare: 3,
      cell: (row) => <Share part={rank.of(row)} whole={rank.total} />,
    },
    {
      label: "Used",
      hint: "Of the bytes fetched into D1, those used before their line left it",
      spare: 0.5,
      value: used,
      cell: (row) => row.fetched_bytes > 0 && share(row.used_bytes, row.fetched_bytes),
    },
    ...lens.profile.events.flatMap(({ name, total }, event) =>
      isOfData(lens, name) && total > 0 && event !== lens.event
        ? [eventColumn(lens, event, (row: Row) => row.self[name])]
        : [],
    ),
  ];
}

export const LeftOut = ({ rows, noun }: { rows?: number; noun: string }) =>
  rows ? <p class="faint">The page has no room for {counted(rows, `more ${noun}`)}.</p> : null;
