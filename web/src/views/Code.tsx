// Source beside assembly. The address names a line or an instruction, and the other pane follows.
import { NONE } from "../data";
import { factsOfFile } from "../model/lines";
import { FunctionFrame } from "../parts/FunctionFrame";
import { useReport } from "../report";
import { AssemblyPane } from "./AssemblyPane";
import { LineDetails } from "./LineDetails";
import { SourcePane } from "./SourcePane";

export function Code() {
  const { lens, place } = useReport();
  const { profile } = lens;
  const { fn, file, line } = place;
  const lines = factsOfFile(lens, file);
  const listing = profile.listings.find((candidate) => candidate.fn === fn);
  return (
    <FunctionFrame>
      {!profile.functions.detailed[fn] && (
        <p class="warning">
          The page has no room for the lines of this function. Write one with --focus to see them.
        </p>
      )}
      <div class="panes">
        {file !== NONE && <SourcePane file={file} line={line} lines={lines} />}
        {listing && <AssemblyPane key={fn} listing={listing} at={place} />}
        {file === NONE && !listing && (
          <p class="empty">
            {profile.withholdsCode
              ? "This report was written with --no-source."
              : "This function has no line information, and the page does not hold its machine code."}
          </p>
        )}
      </div>
      {file !== NONE && <LineDetails at={place} facts={lines.get(line)} />}
    </FunctionFrame>
  );
}
