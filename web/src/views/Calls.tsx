import { NONE } from "../data";
import { calleesOf, callersOf, type Edge } from "../model/lens";
import { rowsOf } from "../model/rows";
import { FunctionLink, LineLink, Section } from "../parts/bits";
import { FunctionFrame } from "../parts/FunctionFrame";
import { costColumns, countColumn, Table } from "../parts/Table";
import { useReport } from "../report";
import { CallGraph } from "./CallGraph";

function Edges({ title, edges }: { title: string; edges: Edge[] }) {
  const { lens, fn } = useReport();
  const { profile } = lens;
  const name = (edge: Edge) => (
    <>
      {edge.fn === fn && <span class="tag">recursive</span>}{" "}
      <FunctionLink fn={edge.fn} view="calls" />
      <LineLink
        fn={profile.callerOf(edge.call)}
        at={profile.ownLineAt(profile.calls.place[edge.call])}
      />
    </>
  );
  return (
    <Section title={title}>
      <Table<Edge>
        name={title}
        isMain={edges.some((edge) => edge.fn !== NONE)}
        rows={edges.filter((edge) => edge.fn !== NONE)}
        pageSize={8}
        empty={profile.callSites.fn.length > 0 ? "None that is probed" : undefined}
        columns={[
          { label: "Function", kind: "wide", cell: name },
          ...(lens.hasInclusive ? costColumns(lens, "Cost", (edge: Edge) => edge.cost) : []),
          lens.hasCallCounts && countColumn("Calls", (edge) => edge.count),
        ]}
      />
    </Section>
  );
}

/** A probe's callers are only the probed ones. These are the calls themselves, wherever they are. */
function CallSites() {
  const { lens, fn } = useReport();
  const { profile, event } = lens;
  const sites = profile.callSites;
  const rows = rowsOf(sites.callee).filter((row) => sites.callee[row] === fn);
  if (rows.length === 0) return null;
  const name = (row: number) => (
    <>
      {sites.fn[row] === NONE ? "[unknown]" : profile.nameOf(sites.fn[row])}
      <span class="place" title={profile.files[sites.file[row]]?.path}>
        {profile.lineLabel({ file: sites.file[row], line: sites.line[row] })}
      </span>
    </>
  );
  return (
    <Section title="Call sites">
      <Table<number>
        name="sites"
        rows={rows}
        sortBy="Cost"
        pageSize={8}
        columns={[
          { label: "Function", kind: "wide", cell: name },
          ...costColumns(lens, "Cost", (row: number) => sites.cost[event][row]),
          countColumn("Calls", (row) => sites.count[row]),
        ]}
      />
    </Section>
  );
}

function CallsOfFunction() {
  const { lens, fn } = useReport();
  return (
    <div class="panes">
      <div class="edges">
        <CallSites />
        <Edges title="Callers" edges={callersOf(lens, fn)} />
        <Edges title="Callees" edges={calleesOf(lens, fn)} />
        <p class="faint">
          A call made while its callee was already running has no cost here, so that recursion
          counts once.
        </p>
      </div>
      <CallGraph />
    </div>
  );
}

export const Calls = () => (
  <FunctionFrame>
    <CallsOfFunction />
  </FunctionFrame>
);
