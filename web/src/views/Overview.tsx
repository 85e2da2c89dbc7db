import { NONE } from "../data";
import { briefCost, cost, count, counted, duration, eventLabel, share } from "../format";
import { findingsOf, largestSubtrees, type Subtree } from "../model/findings";
import { areStacksEstimated } from "../model/frames";
import { sideEvents, spreadOf } from "../model/lens";
import { fileSummaries } from "../model/lines";
import { ranked, rowsOf, sum } from "../model/rows";
import { Empty, FunctionLink, Section } from "../parts/bits";
import { costColumns, countColumn, eventColumn, Table } from "../parts/Table";
import { useReport } from "../report";
import { href } from "../route";
import { Benchmarks } from "./Benchmarks";
import { FindingCard } from "./FindingCard";
import { rankColumns } from "./Functions";

function Totals() {
  const { lens } = useReport();
  const { profile, figures } = lens;
  const files = fileSummaries(lens).filter(({ file }) => profile.files[file]?.own);
  const lines = sum(files, (file) => file.lines);
  const linesRun = sum(files, (file) => file.linesRun);
  const events = [...new Set([...profile.shownEvents, lens.event])];
  return (
    <div class="cards">
      {events
        .filter((event) => figures.events.includes(event))
        .map((event) => {
          const about = profile.events[event];
          return (
            <a
              href={href({ event: about.name })}
              aria-current={event === lens.event}
              title={cost(figures.totals[event], about)}
            >
              {eventLabel(about)}
              <b>{briefCost(figures.totals[event], about)}</b>
              <small>{about.accuracy}</small>
            </a>
          );
        })}
      {lines > 0 && (
        <a href={href({ view: "files" })}>
          lines that ran
          <b>{share(linesRun, lines)}</b>
          <small>
            {count(linesRun)} of {count(lines)}
          </small>
        </a>
      )}
    </div>
  );
}

export function Notes({ notes }: { notes: string[] }) {
  const items = notes.map((note) => <li>{note}</li>);
  if (notes.length <= 3) return notes.length > 0 ? <ul class="notes">{items}</ul> : null;
  return (
    <details class="notes">
      <summary>{notes.length} notes on these figures</summary>
      <ul>{items}</ul>
    </details>
  );
}

function Subtrees() {
  const { lens } = useReport();
  const found = sum(findingsOf(lens), (finding) => finding.cost);
  const parts = found < lens.total / 2 && lens.hasInclusive ? largestSubtrees(lens) : [];
  if (parts.length === 0) return null;
  const link = ({ frame, path }: Subtree) => (
    <a
      href={href({
        view: "flame",
        up: undefined,
        root: undefined,
        fn: frame.fn,
        zoom: path.join("."),
      })}
    >
      {lens.profile.nameOf(frame.fn)}
    </a>
  );
  return (
    <Section title="Largest parts of the call tree">
      <p>
        The cost is spread out: the places above hold only {share(found, lens.total)} of it.{" "}
        {areStacksEstimated(lens) && <span class="tag estimated">estimated from call arcs</span>}
      </p>
      <Table<Subtree>
        name="parts"
        rows={parts}
        columns={[
          { label: "Function", kind: "wide", cell: link },
          ...costColumns(lens, "With its calls", (part: Subtree) => part.frame.value),
        ]}
      />
    </Section>
  );
}

function Ranks() {
  const { lens } = useReport();
  const whole = spreadOf(lens, NONE);
  if (!whole) return null;
  const { profile, about } = lens;
  const excess = (fn: number) => {
    const spread = spreadOf(lens, fn);
    return spread ? spread.maximum - spread.mean : 0;
  };
  const functions = profile.spreads[lens.event].fn.filter((fn) => fn !== NONE && excess(fn) > 0);
  return (
    <Section title={`Balance over ${counted(profile.rankCount, "rank")}`}>
      <p>
        <b>Rank {whole.rank} lags</b> with {cost(whole.maximum, about)}. The mean is{" "}
        {cost(whole.mean, about)} and the minimum {cost(whole.minimum, about)}.
      </p>
      <Table
        name="ranks"
        rows={ranked(functions, excess)}
        pageSize={5}
        columns={[
          { label: "Function", kind: "wide", cell: (fn) => <FunctionLink fn={fn} /> },
          ...rankColumns(lens),
        ]}
      />
    </Section>
  );
}

/** Threads or regions. */
function Parts({ title, table }: { title: string; table: "threads" | "regions" }) {
  const { lens } = useReport();
  const { name, cost: costs } = lens.profile[table];
  if (name.length < (table === "threads" ? 2 : 1) || !lens.figures.isWhole) return null;
  const { entries } = lens.profile.regions;
  const value = (row: number) => costs[lens.event][row];
  return (
    <Section title={title}>
      <Table<number>
        name={table}
        rows={ranked(rowsOf(name), value)}
        pageSize={8}
        columns={[
          { label: "Name", kind: "wide", cell: (row) => name[row] },
          table === "regions" && entries.some(Boolean) && countColumn("Entries", (r) => entries[r]),
          ...costColumns(lens, eventLabel(lens.about), value),
          ...sideEvents(lens).map((e) => eventColumn(lens, e, (row: number) => costs[e][row])),
        ]}
      />
    </Section>
  );
}

function Runs() {
  const { runs } = useReport().lens.profile;
  const describe = (run: (typeof runs)[number]) => [
    run.rank !== null && `rank ${run.rank}`,
    run.startTime > 0 && new Date(run.startTime).toLocaleString(),
    run.wallTime > 0 && duration(run.wallTime),
    run.ending,
    run.cpu,
    ...run.settings,
  ];
  if (runs.length === 0) return null;
  return (
    <Section title="How it was measured">
      <dl class="list">
        {runs.map((run) => (
          <div>
            <dt>{run.collector}</dt>
            <dd>
              <code>{run.command}</code>
              <p class="faint">{describe(run).filter(Boolean).join(" · ")}</p>
            </dd>
          </div>
        ))}
      </dl>
    </Section>
  );
}

export function Overview() {
  const { lens } = useReport();
  const { profile } = lens;
  const findings = findingsOf(lens);
  const failure = profile.runs.find((run) => run.failed);
  const changed = profile.files.filter((file) => file.state === "changed");
  return (
    <div class="page">
      <h1>{profile.title}</h1>
      {failure && (
        <p class="warning">
          {failure.rank === null ? "The program" : `Rank ${failure.rank}`} {failure.ending}.
        </p>
      )}
      <Totals />
      <Notes
        notes={[...profile.notes, ...changed.map((f) => `${f.path} has changed since the run.`)]}
      />
      <Benchmarks />
      <Section title="Where to look">
        {findings.length === 0 && <Empty>No {eventLabel(lens.about)} recorded.</Empty>}
        {findings.map((finding) => (
          <FindingCard key={finding.fn} finding={finding} />
        ))}
      </Section>
      <Subtrees />
      <Ranks />
      <Parts title="Regions" table="regions" />
      <Parts title="Threads" table="threads" />
      <Runs />
    </div>
  );
}
