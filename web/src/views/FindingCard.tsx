import { NONE, type Finding } from "../data";
import { briefCost, percent, share } from "../format";
import { mainPathTo } from "../model/findings";
import { highlight } from "../model/highlight";
import { linesOfFile } from "../model/lines";
import { FunctionLink, heat, lineAddress, LineLink, Tokens } from "../parts/bits";
import { useReport } from "../report";
import { href } from "../route";

/** The lines around the most costly one. */
function Excerpt({ fn, lines }: Pick<Finding, "fn" | "lines">) {
  const { profile, total } = useReport().lens;
  const [{ file, line: centre, cost: most }] = lines;
  const first = Math.max(1, centre - 2);
  const text = linesOfFile(profile, file).slice(first - 1, centre + 2);
  if (text.length === 0) return null;
  const indent = Math.min(...text.map((line) => line.search(/\S/)).filter((n) => n >= 0));
  const tokens = highlight(
    profile.files[file].path,
    text.map((line) => line.slice(indent)),
  );
  return (
    <div class="excerpt">
      {tokens.map((lineTokens, index) => {
        const line = first + index;
        const cost = lines.find((at) => at.file === file && at.line === line)?.cost ?? 0;
        return (
          <a class="row" href={lineAddress(fn, { file, line })} tabIndex={-1}>
            <span class="heat" style={heat(cost, most)}>
              {cost > 0 && share(cost, total)}
            </span>
            <span class="number">{line}</span>
            <Tokens tokens={lineTokens} />
          </a>
        );
      })}
      {profile.files[file].state === "changed" && (
        <p class="warning">This file has changed since the run.</p>
      )}
    </div>
  );
}

function Path({ fn }: { fn: number }) {
  const { lens } = useReport();
  const path = mainPathTo(lens, fn).slice(0, -1);
  if (path.length === 0) return null;
  return (
    <p class="path">
      <a href={href({ view: "calls", fn })}>Called from</a>{" "}
      {path
        .slice(-3)
        .reverse()
        .map((caller, index) => (
          <>
            {index > 0 && " ‹ "}
            <FunctionLink fn={caller} view="calls" />
          </>
        ))}
      {path.length > 3 && " ‹ …"}
    </p>
  );
}

export function FindingCard({ finding }: { finding: Finding }) {
  const { lens } = useReport();
  const { fn, cost, lines, reasons, isEstimate } = finding;
  const inlined = lines[0]?.inlined ?? NONE;
  return (
    <article class="finding">
      <div class="size">
        <b>{share(cost, lens.total)}</b>
        <span class="meter" style={{ "--part": percent(cost / lens.total) }} />
        <small title={isEstimate ? "Library work is shared out by call arcs" : undefined}>
          {isEstimate && "about "}
          {briefCost(cost, lens.about)}
        </small>
      </div>
      <div class="story">
        <h3>
          <a
            class="name"
            href={lineAddress(fn, lines[0] ?? {})}
            title={lens.profile.functions.signature[fn]}
          >
            {lens.profile.nameOf(fn)}
          </a>
          {lines.length > 0 ? (
            <LineLink fn={fn} at={lines[0]} />
          ) : (
            <span class="place">{lens.profile.moduleOf(fn)}</span>
          )}
          {inlined !== NONE && (
            <span class="place">in {lens.profile.nameOf(inlined)}, inlined</span>
          )}
        </h3>
        <ul>
          {reasons.map(({ text, label }) => (
            <li>
              {label && <span class="tag cause">{label}</span>} {text}
            </li>
          ))}
        </ul>
        <Path fn={fn} />
      </div>
      {lines.length > 0 && <Excerpt fn={fn} lines={lines} />}
    </article>
  );
}
