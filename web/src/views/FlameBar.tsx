// The controls and the status line above the flame graph.
import { focusMain } from "../attention";
import { briefCost, cost, count, counted, relativeChange, share } from "../format";
import type { Box } from "../model/flame_layout";
import { areStacksEstimated, type Match } from "../model/frames";
import { sum } from "../model/rows";
import { Switch } from "../parts/bits";
import { Search } from "../parts/Search";
import { useQuery, useReport, useViewState } from "../report";
import { go, href, rowNumber, type Changes } from "../route";

/** Where a step through the matches leads. Zooming shows even the narrowest. */
export function toMatch(matches: Match[], current: string | undefined, step: number): Changes {
  if (matches.length === 0) return {};
  const from = rowNumber(current, matches.length) ?? (step > 0 ? -1 : 0);
  const match = (from + step + matches.length) % matches.length;
  const { path } = matches[match];
  return { match, zoom: path.join("."), fn: path.at(-1) };
}

function Matches({ matches }: { matches: Match[] }) {
  const { lens, route } = useReport();
  if (!useQuery()) return null;
  const current = rowNumber(route.match, matches.length);
  const total = sum(matches, (match) => match.value);
  const step = (label: string, by: number) => (
    <button onClick={() => go(toMatch(matches, route.match, by))}>{label}</button>
  );
  return (
    <span class="matches" role="status">
      {current !== undefined && `${count(current + 1)} of `}
      {matches.length === 0 ? "No function here matches" : counted(matches.length, "match")}
      {matches.length > 0 && (
        <>
          , with {cost(total, lens.about)} ({share(total, lens.total)}) {step("Previous", -1)}{" "}
          {step("Next", 1)}
        </>
      )}
    </span>
  );
}

function meaningOfWidths(isUp: boolean, root?: string) {
  if (!isUp) return "A width is an inclusive cost.";
  return root === undefined
    ? "The first row is self costs, and the rows below divide each among its callers."
    : `Widths divide the inclusive cost of ${root} among its callers.`;
}

interface Props {
  matches: Match[];
  root?: number;
  isComparison: boolean;
}

export function Toolbar({ matches, root, isComparison }: Props) {
  const { lens, route } = useReport();
  const [query, queryKey] = useViewState("q");
  const legend = isComparison
    ? { worse: "grew", better: "shrank" }
    : { own: "own code", library: "libraries" };
  function goToFirst() {
    go(toMatch(matches, undefined, 1));
    focusMain();
  }
  function reset() {
    go({ root: undefined, [queryKey]: undefined });
    focusMain();
  }
  return (
    <div class="toolbar">
      <Switch
        label="Direction"
        choices={[
          { label: "Top-down", to: { up: undefined }, chosen: !route.up },
          { label: "Bottom-up", to: { up: 1 }, chosen: !!route.up },
        ]}
      />
      <button disabled={!route.zoom && !route.root && !query} onClick={reset}>
        Reset
      </button>
      <Search label="Find functions" onFirst={goToFirst} resets={{ match: undefined }} />
      <Matches matches={matches} />
      <p class="legend">
        {meaningOfWidths(!!route.up, root === undefined ? root : lens.profile.nameOf(root))}
        {Object.entries(legend).map(([kind, label]) => (
          <span class={kind}>{label}</span>
        ))}
        {areStacksEstimated(lens) && (
          <b
            class="tag estimated"
            title="Self costs are as recorded. tally count --stacks gives true stacks."
          >
            estimated from call arcs
          </b>
        )}
      </p>
    </div>
  );
}

export function Status({ box, change }: { box: Box; change?: number[] }) {
  const { profile, about, total } = useReport().lens;
  const { fn, value } = box.frame;
  return (
    <div class="status" role="status">
      <b title={profile.moduleOf(fn)}>{profile.nameOf(fn)}</b>
      <span>
        {cost(value, about)} ({share(value, total)})
      </span>
      {change && (
        <span>
          {briefCost(change[0], about)} → {briefCost(change[1], about)} (
          {relativeChange(change[0], change[1])})
        </span>
      )}
      {fn >= 0 && (
        <span class="links">
          <span class="faint">{profile.moduleOf(fn)}</span>
          <a href={href({ view: "source", fn })}>Source</a>
          <a href={href({ view: "calls", fn })}>Calls</a>
          <a href={href({ root: fn, fn })} title="Join all its calls, wherever they are">
            Root here
          </a>
        </span>
      )}
    </div>
  );
}
