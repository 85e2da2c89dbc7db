// Each benchmark's cost, and what changed in each benchmark, region or process.
import type { BenchmarkData, EventData, PartChange } from "../data";
import { count, eventLabel, mean, relativeChange } from "../format";
import { sideEvents } from "../model/lens";
import { Section } from "../parts/bits";
import { Table, type Column } from "../parts/Table";
import { useReport, type Comparison } from "../report";

const remarkColumn: Column<{ remark: string | null }> = {
  label: "",
  kind: "text",
  spare: 1,
  cell: ({ remark }) => <span title={remark ?? ""}>{remark}</span>,
};

const nameColumn = (label: string): Column<{ name: string }> => ({
  label,
  kind: "wide",
  value: (row) => row.name,
  cell: (row) => <span title={row.name}>{row.name}</span>,
});

export function Benchmarks() {
  const { lens } = useReport();
  const { benchmarks, events } = lens.profile;
  if (benchmarks.length === 0) return null;
  const column = (about: EventData, spare?: number): Column<BenchmarkData> => ({
    label: eventLabel(about),
    spare,
    value: (row) => row.per_iteration?.[about.name],
    cell: (row) => (row.per_iteration ? mean(row.per_iteration[about.name], about) : row.status),
  });
  return (
    <Section title="One iteration of each benchmark">
      <Table<BenchmarkData>
        name="benchmarks"
        rows={benchmarks}
        sortBy={eventLabel(lens.about)}
        pageSize={20}
        columns={[
          nameColumn("Benchmark"),
          column(lens.about),
          ...sideEvents(lens).map((event) => column(events[event], 4)),
          { label: "Iterations", spare: 3, cell: (row) => row.iterations && count(row.iterations) },
          remarkColumn,
        ]}
      />
      {benchmarks.length > 1 && (
        <p class="faint">The other views sum them; tally report --benchmark NAME shows one.</p>
      )}
    </Section>
  );
}

export function ChangedParts({ by, parts, lenses }: Comparison) {
  if (!by || !parts) return null;
  const { profile } = lenses[1];
  // The gate's event, whichever the reader has chosen.
  const about = profile.events[profile.shownEvents[0]];
  const figure = (value: number | null) => (value === null ? "" : mean(value, about));
  const change = (part: PartChange) =>
    part.old === null || part.new === null ? (
      part.status
    ) : (
      <span class={part.new > part.old ? "worse" : part.new < part.old ? "better" : ""}>
        {relativeChange(part.old, part.new)}
      </span>
    );
  return (
    <Section title={`Each ${by}, by ${eventLabel(about)}`}>
      <Table<PartChange>
        name="parts"
        rows={parts}
        pageSize={20}
        columns={[
          nameColumn("Name"),
          { label: "Old", spare: 2, cell: (part) => figure(part.old) },
          { label: "New", spare: 1.5, cell: (part) => figure(part.new) },
          { label: "Change", cell: change },
          { label: "", cell: (part) => !part.passed && <b class="worse">FAIL</b> },
          remarkColumn,
        ]}
      />
    </Section>
  );
}
