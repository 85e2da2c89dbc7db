// What differs between two profiles.
import { NONE, type Pair } from "../data";
import { briefCost, cost, count, eventLabel, percent, relativeChange, signed } from "../format";
import { linesOfFile } from "../model/lines";
import { rowsOf } from "../model/rows";
import { matcher, Search, Section } from "../parts/bits";
import { Table, type Column } from "../parts/Table";
import { useReport, type Comparison } from "../report";
import { href, type Changes as Address } from "../route";
import { noSelection } from "./Header";
import { Notes } from "./Overview";

type Values = (row: number) => Pair<number>;

const both = <T,>(of: (side: number) => T): Pair<T> => [of(0), of(1)];
const direction = ([before, after]: Pair<number>) =>
  after > before ? "worse" : after < before ? "better" : "";

/** The new profile's side, unless only the old one has the row. */
const sideOf = (ids: Pair<number[]>, row: number) => (ids[1][row] === NONE ? 0 : 1);
const addressIn = (side: number, address: Address) =>
  href({ view: "source", side: ["old"][side], ...noSelection, ...address });

function Totals({ lenses }: Comparison) {
  const [{ profile: before }, { profile: after, event: chosen }] = lenses;
  const events = [...new Set([...after.shownEvents, chosen])].map((event) => after.events[event]);
  return (
    <div class="cards">
      {events.map((about) => {
        const old = before.events[before.eventNamed(about.name)]?.total;
        return old === undefined ? null : (
          <a href={href({ event: about.name })} aria-current={about === after.events[chosen]}>
            {eventLabel(about)}
            <b class={direction([old, about.total])}>{relativeChange(old, about.total)}</b>
            <small title={`${cost(old, about)} → ${cost(about.total, about)}`}>
              {briefCost(old, about)} → {briefCost(about.total, about)}, {about.kind}
            </small>
          </a>
        );
      })}
    </div>
  );
}

function changeColumns({ lenses }: Comparison, values: Values, rows: number[]): Column<number>[] {
  const format = (value: number) => cost(value, lenses[1].about);
  const change = (row: number) => values(row)[1] - values(row)[0];
  const most = rows.reduce((most, row) => Math.max(most, Math.abs(change(row))), 1);
  return [
    { label: "Old", value: (row) => values(row)[0], cell: (row) => format(values(row)[0]) },
    { label: "New", value: (row) => values(row)[1], cell: (row) => format(values(row)[1]) },
    {
      label: "Change",
      value: (row) => Math.abs(change(row)),
      cell: (row) => <span class={direction(values(row))}>{signed(change(row), format)}</span>,
    },
    {
      label: "",
      kind: "bar",
      cell: (row) => (
        <span
          class={`share ${direction(values(row))}`}
          style={{ "--part": percent(Math.abs(change(row)) / most) }}
        >
          {relativeChange(...values(row))}
        </span>
      ),
    },
  ];
}

function ChangedFunctions(comparison: Comparison) {
  const { lenses, twins } = comparison;
  const matches = matcher(useReport().route.q);
  const valuesOf =
    (column: (side: number) => ArrayLike<number>): Values =>
    (row) =>
      both((side) => column(side)[twins[side][row]] ?? 0);
  const self = valuesOf((side) => lenses[side].self);
  const inclusive = valuesOf((side) => lenses[side].inclusive);
  const calls = valuesOf((side) => lenses[side].profile.functions.calls);
  const identify = (row: number) => {
    const side = sideOf(twins, row);
    const fn = twins[side][row];
    const { profile } = lenses[side];
    return { side, fn, name: profile.nameOf(fn), isStartup: profile.functions.startup[fn] };
  };
  const rows = rowsOf(twins[0]).filter((row) => {
    const { name, isStartup } = identify(row);
    return !isStartup && (direction(self(row)) || direction(inclusive(row))) && matches(name);
  });
  const link = (row: number) => {
    const { side, fn, name } = identify(row);
    return (
      <a class="name" href={addressIn(side, { fn })} title={name}>
        {name}
      </a>
    );
  };
  const inclusiveChange = (row: number) => inclusive(row)[1] - inclusive(row)[0];
  return (
    <Section title="Functions, by self cost">
      <Table<number>
        rows={rows}
        sortBy="Change"
        pageSize={10}
        columns={[
          { label: "Function", kind: "wide", value: (row) => identify(row).name, cell: link },
          ...changeColumns(comparison, self, rows),
          lenses[1].hasInclusive && {
            label: "Inclusive change",
            value: (row) => Math.abs(inclusiveChange(row)),
            cell: (row) => signed(inclusiveChange(row), (v) => briefCost(v, lenses[1].about)),
          },
          lenses[1].hasCallCounts && {
            label: "Calls",
            value: (row) => Math.abs(calls(row)[1] - calls(row)[0]),
            cell: (row) => [...new Set(calls(row))].map(count).join(" → "),
          },
        ]}
      />
    </Section>
  );
}

function ChangedLines(comparison: Comparison) {
  const { lenses } = comparison;
  const matches = matcher(useReport().route.q);
  const lines = comparison.lines[lenses[1].about.name] ?? [];
  const label = (row: number) => lenses[lines[row].side].profile.lineLabel(lines[row]);
  const link = (row: number) => {
    const { side, file, line } = lines[row];
    return (
      <a href={addressIn(side, { fn: undefined, file, line })}>
        {label(row)}
        {side === 0 && " (old)"}
      </a>
    );
  };
  const text = (row: number) => {
    const { side, file, line } = lines[row];
    const { profile } = lenses[side];
    if (profile.files[file].state === "changed") return <span class="faint">since edited</span>;
    return <code>{linesOfFile(profile, file)[line - 1]?.trim()}</code>;
  };
  const rows = rowsOf(lines).filter((row) => matches(`${label(row)} ${lines[row].name}`));
  if (lines.length === 0) return null;
  return (
    <Section title="Lines">
      <Table<number>
        rows={rows}
        pageSize={10}
        columns={[
          { label: "Line", kind: "text", cell: link },
          { label: "Function", kind: "text", cell: (row) => lines[row].name },
          { label: "Source", kind: "wide", cell: text },
          ...changeColumns(comparison, (row) => lines[row].cost, rows),
        ]}
      />
    </Section>
  );
}

export function Changes() {
  const { comparison } = useReport();
  if (!comparison) return null;
  return (
    <div class="page">
      <h1>{comparison.names.join(" → ")}</h1>
      <Totals {...comparison} />
      <Notes notes={comparison.notes} />
      <Search label="Search changes" />
      <ChangedFunctions {...comparison} />
      <ChangedLines {...comparison} />
    </div>
  );
}
