// What differs between two profiles.
import { NONE, type ChangedLines, type Pair } from "../data";
import { briefCost, cost, count, eventLabel, percent, relativeChange, signed } from "../format";
import { linesOfFile } from "../model/lines";
import { rowsOf } from "../model/rows";
import { Section } from "../parts/bits";
import { matcher, Search } from "../parts/Search";
import { Table, type Column } from "../parts/Table";
import { useQuery, useReport, type Comparison } from "../report";
import { href, noSelection, type Changes as Address } from "../route";
import { ChangedParts } from "./Benchmarks";
import { Notes } from "./Overview";

type Values = (row: number) => Pair<number>;

const both = <T,>(of: (side: number) => T): Pair<T> => [of(0), of(1)];
const direction = ([before, after]: Pair<number>) =>
  after > before ? "worse" : after < before ? "better" : "";

/** The new profile's side, unless only the old one has the row. */
const sideOf = (ids: Pair<number[]>, row: number) => (ids[1][row] === NONE ? 0 : 1);
const addressIn = (side: number, address: Address) =>
  href({ view: "source", side: ["old"][side], root: undefined, ...noSelection, ...address });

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
    {
      label: "Old",
      spare: 2,
      value: (row) => values(row)[0],
      cell: (row) => format(values(row)[0]),
    },
    {
      label: "New",
      spare: 2,
      value: (row) => values(row)[1],
      cell: (row) => format(values(row)[1]),
    },
    {
      label: "Change",
      value: (row) => Math.abs(change(row)),
      cell: (row) => <span class={direction(values(row))}>{signed(change(row), format)}</span>,
    },
    {
      label: "",
      kind: "bar",
      spare: 1,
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
  const matches = matcher(useQuery());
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
        name="functions"
        empty="No function that changed has such a name."
        sortBy="Change"
        pageSize={10}
        columns={[
          { label: "Function", kind: "wide", value: (row) => identify(row).name, cell: link },
          ...changeColumns(comparison, self, rows),
          lenses[1].hasInclusive && {
            label: "Inclusive change",
            spare: 3,
            value: (row) => Math.abs(inclusiveChange(row)),
            cell: (row) => signed(inclusiveChange(row), (v) => briefCost(v, lenses[1].about)),
          },
          lenses[1].hasCallCounts && {
            label: "Calls",
            spare: 3,
            value: (row) => Math.abs(calls(row)[1] - calls(row)[0]),
            cell: (row) => [...new Set(calls(row))].map(count).join(" → "),
          },
        ]}
      />
    </Section>
  );
}

interface LinesProps {
  comparison: Comparison;
  title: string;
  changed?: ChangedLines;
}

function Lines({ comparison, title, changed }: LinesProps) {
  const { lenses } = comparison;
  const matches = matcher(useQuery());
  const { largest: lines = [], count: all = 0 } = changed?.[lenses[1].about.name] ?? {};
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
    <Section title={title}>
      {all > lines.length && (
        <p class="faint">
          The page holds the {count(lines.length)} largest of {count(all)} changes; tally diff
          --json has all.
        </p>
      )}
      <Table<number>
        name={changed === comparison.lines ? "lines" : "own"}
        empty="No line here matches."
        rows={rows}
        pageSize={10}
        columns={[
          { label: "Line", kind: "text", cell: link },
          { label: "Function", kind: "text", spare: 3, cell: (row) => lines[row].name },
          { label: "Source", kind: "wide", spare: 1.5, cell: text },
          ...changeColumns(comparison, (row) => lines[row].cost, rows),
        ]}
      />
    </Section>
  );
}

export function Changes() {
  const { comparison } = useReport();
  if (!comparison) return null;
  const { lines, ownLines, lenses } = comparison;
  const top = lines[lenses[1].about.name]?.largest.slice(0, 10) ?? [];
  const hasSystemLines = top.some(({ side, file }) => !lenses[side].profile.files[file].own);
  return (
    <div class="page">
      <h1>{comparison.names.join(" → ")}</h1>
      {comparison.verdicts.map((verdict) => (
        <p class={verdict.startsWith("FAIL") ? "warning" : "notes"}>{verdict}</p>
      ))}
      <Totals {...comparison} />
      <Notes notes={comparison.notes} />
      <ChangedParts {...comparison} />
      <Search label="Search changes" />
      {hasSystemLines && (
        <Lines
          comparison={comparison}
          title="Your lines, with the system code that they call"
          changed={ownLines}
        />
      )}
      <ChangedFunctions {...comparison} />
      <Lines comparison={comparison} title="Lines" changed={lines} />
    </div>
  );
}
