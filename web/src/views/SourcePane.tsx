import { useMemo } from "preact/hooks";
import { baseName, briefCount, count, probability, share } from "../format";
import { highlight } from "../model/highlight";
import { costOfLine, filesOfFunction, linesOfFile, type LineFacts } from "../model/lines";
import { addTo, largest, ranked, range } from "../model/rows";
import { FunctionLink, heat, Tokens } from "../parts/bits";
import { Listing } from "../parts/Listing";
import { useReport } from "../report";
import { adjust, go } from "../route";

const remarks: Record<string, string> = {
  changed: "This file has changed since the run, so its lines may not be the ones that ran.",
  missing: "This file was not found. Say where it is with -I or --map-path.",
  withheld: "This report was written with --no-source.",
  cut: "The page has no room for this file. Write one with --focus to see it.",
};

export function BranchOdds({ taken, notTaken }: { taken: number; notTaken: number }) {
  if (taken + notTaken === 0) return null;
  const title = `Jumped ${count(taken)} times and fell through ${count(notTaken)} times`;
  return (
    <span class="chip branch" title={title}>
      {probability(taken, taken + notTaken)} taken
    </span>
  );
}

/** The line's busiest branches and its most costly call. */
function Remarks({ facts }: { facts: LineFacts }) {
  const { profile, figures, event, total } = useReport().lens;
  const { taken, notTaken } = profile.branches;
  const callees = new Map<number, number>();
  for (const call of facts.calls) {
    addTo(callees, profile.calls.callee[call], figures.calls[event][call]);
  }
  const [callee, cost] = largest(callees)[0] ?? [];
  return (
    <span class="remarks">
      {ranked(facts.branches, (row) => taken[row] + notTaken[row])
        .slice(0, 2)
        .map((row) => (
          <BranchOdds taken={taken[row]} notTaken={notTaken[row]} />
        ))}
      {cost > total / 1000 && (
        <span class="chip">
          {share(cost, total)} → <FunctionLink fn={callee} />
        </span>
      )}
    </span>
  );
}

interface Props {
  file: number;
  line: number;
  lines: Map<number, LineFacts>;
}

export function SourcePane({ file, line: current, lines }: Props) {
  const { lens, fn } = useReport();
  const { profile, total } = lens;
  const { path, state } = profile.files[file];
  const tokens = useMemo(() => highlight(path, linesOfFile(profile, file)), [profile, file, path]);
  const hasText = linesOfFile(profile, file).length > 0;

  const { numbers, costs, hotRows, hasCounts, hasCalls } = useMemo(() => {
    // Lines that lie past the end of the text, or have none, still show their figures.
    const textEnd = hasText ? tokens.length + 1 : 1;
    const beyond = [...lines.keys()].filter((line) => line >= textEnd).sort((a, b) => a - b);
    const numbers = range(1, textEnd).concat(beyond);
    const costs = numbers.map((line) => costOfLine(lens, lines.get(line), lens.event));
    const costly = range(0, numbers.length).filter((row) => costs[row].self > 0);
    return {
      numbers,
      costs,
      hotRows: ranked(costly, (row) => costs[row].self),
      hasCounts: [...lines.values()].some((facts) => facts.executions !== undefined),
      hasCalls: costs.some(({ self, all }) => all > self),
    };
  }, [lens, lines, tokens, hasText]);
  const most = Math.max(lens.inclusive[fn], costs[hotRows[0]]?.self ?? 0);

  function row(index: number) {
    const line = numbers[index];
    const facts = lines.get(line);
    const { self, all } = costs[index];
    const runs = facts?.executions;
    return (
      <div class={runs === 0 ? "row unexecuted" : "row"} data-line={line}>
        <span class="heat" style={heat(self, most)}>
          {self > 0 && share(self, total)}
        </span>
        {hasCalls && (
          <span class="heat inclusive" style={heat(all > self ? all : 0, most)}>
            {all > self && share(all, total)}
          </span>
        )}
        {hasCounts && <span class="runs">{runs === 0 ? "never" : runs && briefCount(runs)}</span>}
        <span class="number">{line}</span>
        <Tokens tokens={tokens[line - 1]} />
        {facts && <Remarks facts={facts} />}
      </div>
    );
  }

  const files = [...new Set([file, ...filesOfFunction(profile, fn)])];
  return (
    <div class="pane source-pane">
      <div class="caption">
        <select
          aria-label="File"
          value={file}
          onChange={(e) => go({ view: "source", fn, file: e.currentTarget.value })}
        >
          {files.map((other) => (
            <option value={other}>{baseName(profile.files[other].path)}</option>
          ))}
        </select>
        <span class="faint">{path}</span>
      </div>
      {remarks[state] && <p class="warning">{remarks[state]}</p>}
      <Listing
        key={file}
        label="Source"
        rows={numbers.length}
        current={numbers.indexOf(current)}
        hotRows={hotRows}
        row={row}
        choose={(index) => adjust({ fn, file, line: numbers[index], at: undefined })}
        heading={
          <>
            <span class="heat">Self</span>
            {hasCalls && (
              <span class="heat" title="With its calls and the code inlined into it">
                Incl.
              </span>
            )}
            {hasCounts && <span class="runs">Runs</span>}
            <span class="number">Line</span>
          </>
        }
      />
    </div>
  );
}
