import { count, probability, share } from "../format";
import type { Edge } from "../model/lens";
import { useReport } from "../report";
import { FunctionLink } from "./bits";

export function BranchOdds({ taken, notTaken }: { taken: number; notTaken: number }) {
  if (taken + notTaken === 0) return null;
  const title = `Jumped ${count(taken)} times and fell through ${count(notTaken)} times`;
  return (
    <span class="chip branch" title={title}>
      {probability(taken, taken + notTaken)} taken
    </span>
  );
}

export function CallChip({ edge }: { edge: Edge }) {
  const { total, hasInclusive, hasCallCounts } = useReport().lens;
  return (
    <span class="chip">
      {hasInclusive && share(edge.cost, total)} → <FunctionLink fn={edge.fn} />
      {hasCallCounts && edge.count > 1 && ` ${count(edge.count)}×`}
    </span>
  );
}
