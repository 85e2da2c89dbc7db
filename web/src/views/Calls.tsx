import { NONE } from "../data";
import { calleesOf, callersOf, type Edge } from "../model/lens";
import { FunctionLink, LineLink, Section } from "../parts/bits";
import { FunctionFrame } from "../parts/FunctionFrame";
import { costColumns, countColumn, Table, type Column } from "../parts/Table";
import { useReport } from "../report";
import { CallGraph } from "./CallGraph";

function Edges({ title, edges }: { title: string; edges: Edge[] }) {
  const { lens, fn } = useReport();
  const { profile } = lens;
  const name = (edge: Edge) => (
    <>
      {edge.fn === fn && <span class="tag">recursive</span>}{" "}
      <FunctionLink fn={edge.fn} view="calls" />
    </>
  );
  const site: Column<Edge> = {
    label: "At",
    kind: "text",
    hint: "The most costly call",
    cell: ({ call }) => (
      <LineLink fn={profile.callerOf(call)} at={profile.ownLineAt(profile.calls.place[call])} />
    ),
  };
  return (
    <Section title={title}>
      <Table<Edge>
        key={fn}
        rows={edges.filter((edge) => edge.fn !== NONE)}
        pageSize={12}
        columns={[
          { label: "Function", kind: "wide", cell: name },
          ...costColumns(lens, "Cost", (edge: Edge) => edge.cost),
          lens.hasCallCounts && countColumn("Calls", (edge) => edge.count),
          profile.files.length > 0 && site,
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
  <FunctionFrame view="calls">
    <CallsOfFunction />
  </FunctionFrame>
);
