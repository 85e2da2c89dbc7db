import { useMemo } from "preact/hooks";
import { baseName, briefCount, probability, share } from "../format";
import { highlight } from "../model/highlight";
import { calleesAt } from "../model/lens";
import {
  branchesOfLine,
  COUNT_KINDS,
  costOfLine,
  filesOfFunction,
  linesOfFile,
  type LineFacts,
} from "../model/lines";
import { ranked, range } from "../model/rows";
import { heat, Path, Tokens } from "../parts/bits";
import { CallChip } from "../parts/chips";
import { Listing } from "../parts/Listing";
import { useReport } from "../report";
import { adjust, go } from "../route";

const remarks: Record<string, string> = {
  changed: "This file has changed since the run, so its lines may not be the ones that ran.",
  missing: "This file was not found. Say where it is with -I or --map-path.",
  withheld: "This report was written with --no-source.",
  cut: "The page has no room for this file. Write one with --focus to see it.",
};

function MainCall({ facts }: { facts: LineFacts }) {
  const { lens } = useReport();
  const [callee] = calleesAt(lens, facts.calls);
  return callee?.cost > lens.total / 1000 ? <CallChip edge={callee} /> : null;
}

function MainBranch({ facts }: { facts?: LineFacts }) {
  const [branch] = branchesOfLine(useReport().lens, facts);
  return (
    <span class="odds">{branch && probability(branch.taken, branch.taken + branch.notTaken)}</span>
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

  const { numbers, costs, hotRows, hasCounts, hasCalls, hasBranches } = useMemo(() => {
    // Lines that lie past the end of the text, or have none, still show their figures.
    const textEnd = hasText ? tokens.length + 1 : 1;
    const beyond = [...lines.keys()].filter((line) => line >= textEnd).sort((a, b) => a - b);
    const numbers = range(1, textEnd).concat(beyond);
    const costs = numbers.map((line) => costOfLine(lens, lines.get(line), lens.event));
    const costly = range(0, numbers.length).filter((row) => costs[row].all > 0);
    return {
      numbers,
      costs,
      hotRows: ranked(costly, (row) => costs[row].all),
      hasCounts: [...lines.values()].some((facts) => facts.executions !== undefined),
      hasBranches: [...lines.values()].some((facts) => facts.branches.length > 0),
      hasCalls: costs.some(({ self, all }) => all > self),
    };
  }, [lens, lines, tokens, hasText]);
  const most = Math.max(
    lens.inclusive[fn],
    ...hotRows.slice(0, 1000).map((row) => costs[row].self),
  );

  function row(index: number) {
    const line = numbers[index];
    const facts = lines.get(line);
    const { self, all } = costs[index];
    const runs = facts?.executions;
    const { mark, meaning } = COUNT_KINDS[facts?.countKind ?? 0];
    const neverRan = runs === 0 && !mark;
    return (
      <div class={neverRan ? "row unexecuted" : "row"} data-line={line}>
        <span class="heat" style={heat(self, most)}>
          {self > 0 && share(self, total)}
        </span>
        {hasCalls && (
          <span class="heat inclusive" style={heat(all > self ? all : 0, most)}>
            {all > self && share(all, total)}
          </span>
        )}
        {hasCounts && (
          <span class="runs" title={meaning}>
            {neverRan ? "never" : runs !== undefined && mark + briefCount(runs)}
          </span>
        )}
        {hasBranches && <MainBranch facts={facts} />}
        <span class="number">{line}</span>
        <Tokens tokens={tokens[line - 1]} />
        {facts && <MainCall facts={facts} />}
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
        <Path path={path} />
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
            {hasBranches && (
              <span class="odds" title="How often the line's busiest branch jumped">
                Taken
              </span>
            )}
            <span class="number">Line</span>
          </>
        }
      />
    </div>
  );
}
