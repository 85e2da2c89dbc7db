// Source beside assembly. The address names a line or an instruction, and the other pane follows.
import { useMemo } from "preact/hooks";
import { NONE } from "../data";
import type { Lens } from "../model/lens";
import { bestLineOf, costOfLine, factsOfFile, type LineFacts } from "../model/lines";
import { ranked } from "../model/rows";
import { FunctionFrame } from "../parts/FunctionFrame";
import { ReportContext, useReport } from "../report";
import { rowNumber } from "../route";
import { AssemblyPane } from "./AssemblyPane";
import { LineDetails } from "./LineDetails";
import { SourcePane } from "./SourcePane";

function hottestLine(lens: Lens, lines: Map<number, LineFacts>): number {
  return ranked(lines, ([, facts]) => costOfLine(lens, facts, lens.event).self)[0]?.[0] ?? 1;
}

export function Code() {
  const report = useReport();
  const { lens, route } = report;
  const { profile } = lens;
  const start = useMemo(() => bestLineOf(lens, report.fn), [lens, report.fn]);
  const file = rowNumber(route.file, profile.files.length) ?? start.file ?? NONE;
  const lines = useMemo(() => factsOfFile(lens, file), [lens, file]);
  const line =
    rowNumber(route.line, 2 ** 32) ?? (file === start.file ? start.line : hottestLine(lens, lines));

  // A line of another function leads to that function.
  const owners = [...(lines.get(line)?.owners ?? [])].filter((owner) => owner !== NONE);
  const stays = owners.length === 0 || owners.includes(report.fn) || !route.file;
  const fn = stays ? report.fn : ranked(owners, (owner) => lens.inclusive[owner])[0];
  const listing = profile.listings.find((candidate) => candidate.fn === fn);

  return (
    <ReportContext.Provider value={{ ...report, fn }}>
      <FunctionFrame view="source">
        {!profile.functions.detailed[fn] && (
          <p class="warning">
            The page has no room for the lines of this function. Write one with --focus to see them.
          </p>
        )}
        <div class="panes">
          {file !== NONE && <SourcePane file={file} line={line} lines={lines} />}
          {listing && <AssemblyPane key={fn} listing={listing} at={{ file, line }} />}
          {file === NONE && !listing && (
            <p class="empty">
              {profile.withholdsCode
                ? "This report was written with --no-source."
                : "This function has no line information, and the page does not hold its machine code."}
            </p>
          )}
        </div>
        {file !== NONE && <LineDetails at={{ file, line }} facts={lines.get(line)} />}
      </FunctionFrame>
    </ReportContext.Provider>
  );
}
