import { useMemo } from "preact/hooks";
import { NONE, type ProfileData } from "../data";
import { briefCount, share } from "../format";
import type { Profile, SourceLine } from "../model/profile";
import { range, ranked } from "../model/rows";
import { heat } from "../parts/bits";
import { BranchOdds } from "../parts/chips";
import { Listing, rowHeight } from "../parts/Listing";
import { useReport } from "../report";
import { adjust, rowNumber } from "../route";

const lanes = 5;
const laneWidth = 6;

function addressesOf({ instructions }: Profile, rows: number[]): string[] {
  let next = 0n;
  return rows.map((row) => {
    const address = instructions.address[row] ? BigInt(`0x${instructions.address[row]}`) : next;
    next = address + BigInt(instructions.size[row]);
    return address.toString(16);
  });
}

/** Arrows for the busiest jumps, as many as fit side by side. Short ones lie innermost. */
function Jumps({ rows, current }: { rows: number[]; current: number }) {
  const { profile, figures, event } = useReport().lens;
  const { jump, taken } = profile.instructions;
  const arrows = useMemo(() => {
    const weight = (index: number) =>
      taken[rows[index]] || figures.instructions[event][rows[index]];
    const jumps = range(0, rows.length).filter((index) => jump[rows[index]] !== 0);
    const chosen = ranked(jumps, weight).slice(0, 200);
    const used = range(0, lanes).map((): [number, number][] => []);
    return ranked(chosen, (from) => -Math.abs(jump[rows[from]])).flatMap((from) => {
      const to = from + jump[rows[from]];
      const [low, high] = [Math.min(from, to), Math.max(from, to)];
      const lane = used.findIndex((spans) => spans.every(([a, b]) => b < low || a > high));
      used[lane]?.push([low, high]);
      return lane === NONE ? [] : [{ from, to, lane }];
    });
  }, [rows, jump, taken, figures, event]);

  const right = (lanes + 1) * laneWidth;
  const y = (index: number) => (index + 0.5) * rowHeight;
  return (
    <svg class="jumps" width={right + 2} height={rows.length * rowHeight} aria-hidden>
      {arrows.map(({ from, to, lane }) => (
        <path
          class={from === current ? "current" : to < from ? "back" : ""}
          d={`M${right} ${y(from)}H${right - (lane + 1.5) * laneWidth + 3.5}V${y(to)}H${right}l-4 -3m4 3l-4 3`}
        />
      ))}
    </svg>
  );
}

interface Props {
  listing: ProfileData["listings"][number];
  at: SourceLine;
}

export function AssemblyPane({ listing, at }: Props) {
  const { lens, route, fn } = useReport();
  const { profile, figures, event, total } = lens;
  const { instructions, places } = profile;
  const rows = useMemo(() => range(listing.first, listing.end), [listing]);
  const addresses = useMemo(() => addressesOf(profile, rows), [profile, rows]);
  const costOf = (index: number) => figures.instructions[event][rows[index]];
  const callsOf = (index: number) =>
    figures.callInstructions[event][profile.callInstructionRows(rows[index])[0]] ?? 0;
  const allOf = (index: number) => costOf(index) + callsOf(index);
  const hotRows = ranked(range(0, rows.length), allOf).filter((index) => allOf(index) > 0);
  const hasCalls = hotRows.some((index) => callsOf(index) > 0);

  const counted = figures.events.find(
    (other) =>
      profile.events[other].name === "instructions" && profile.events[other].kind === "exact",
  );
  const isOnLine = (index: number) =>
    at.file !== NONE &&
    profile
      .chainOf(instructions.place[rows[index]])
      .some((place) => places.file[place] === at.file && places.line[place] === at.line);
  const current =
    rowNumber(route.at, rows.length) ??
    hotRows.find(isOnLine) ??
    range(0, rows.length).find(isOnLine) ??
    (route.line ? NONE : (hotRows[0] ?? 0));

  function lineOf(index: number): SourceLine | undefined {
    const place = instructions.place[rows[index]];
    const line = place === NONE ? undefined : profile.ownLineAt(place);
    return line && line.file !== NONE && line.line > 0 ? line : undefined;
  }

  function row(index: number) {
    const instruction = rows[index];
    const runs = counted === undefined ? undefined : figures.instructions[counted][instruction];
    const [, mnemonic, operands] = /^(\S*)\s*(.*)$/s.exec(instructions.text[instruction]) ?? [];
    const line = lineOf(index);
    return (
      <div class={`row${runs === 0 ? " idle" : ""}${isOnLine(index) ? " related" : ""}`}>
        <span class="heat" style={heat(costOf(index), allOf(hotRows[0]))}>
          {costOf(index) > 0 && share(costOf(index), total)}
        </span>
        {hasCalls && (
          <span class="heat inclusive" style={heat(callsOf(index), allOf(hotRows[0]))}>
            {callsOf(index) > 0 && share(allOf(index), total)}
          </span>
        )}
        {runs !== undefined && <span class="runs">{runs > 0 ? briefCount(runs) : "never"}</span>}
        <span class="number" title={line && profile.lineLabel(line)}>
          {line && (line.file === at.file ? line.line : "…")}
        </span>
        <span class="address">{addresses[index]}</span>
        <code>
          <i class="keyword">{mnemonic.padEnd(6)}</i> {operands}
        </code>
        {figures.isWhole && (
          <BranchOdds
            taken={instructions.taken[instruction]}
            notTaken={instructions.notTaken[instruction]}
          />
        )}
      </div>
    );
  }

  return (
    <div
      class="pane assembly-pane"
      style={{ "--gutter": `${96 + (hasCalls ? 50 : 0) + (counted === undefined ? 0 : 56)}px` }}
    >
      <div class="caption">
        <b>Assembly</b>
        {lens.about.kind === "sampled" && (
          <span class="faint">A sample often lands just after the instruction that stalled.</span>
        )}
      </div>
      <Listing
        label="Assembly"
        rows={rows.length}
        current={current}
        hotRows={hotRows}
        row={row}
        choose={(index) => adjust({ fn, at: index, ...lineOf(index) })}
        overlay={<Jumps rows={rows} current={current} />}
        heading={
          <>
            <span class="heat">Self</span>
            {hasCalls && (
              <span class="heat" title="With its calls">
                Incl.
              </span>
            )}
            {counted !== undefined && <span class="runs">Runs</span>}
            <span class="number">Line</span>
            <span class="address">Address</span>
          </>
        }
      />
    </div>
  );
}
