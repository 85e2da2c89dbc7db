import { NONE } from "../data";
import { calleesOf, callersOf, type Edge } from "../model/lens";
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
        columns={[
          { label: "Function", kind: "wide", cell: name },
          ...(lens.hasInclusive ? costColumns(lens, "Cost", (edge: Edge) => edge.cost) : []),
          lens.hasCallCounts && countColumn("Calls", (edge) => edge.count),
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
  <FunctionFrame>
    <CallsOfFunction />
  </FunctionFrame>
);
