// What the reader must know in every view.
import { counted, eventLabel, share } from "../format";
import { describeTimes } from "../model/selection";
import { sideOf } from "../model/sides";
import { useReport } from "../report";
import { href, noSelection } from "../route";

function SelectionNotice() {
  const { selection, lens } = useReport();
  if (!selection) return null;
  const { threads } = selection;
  const name = threads.length === 1 ? lens.profile.timeline?.threads[threads[0]] : undefined;
  const parts = [
    describeTimes(selection),
    name ?? (threads.length > 0 && counted(threads.length, "thread")),
  ];
  const samples = lens.figures.samplesOf[lens.event];
  const effect = lens.figures.isWhole
    ? `It does not apply to ${eventLabel(lens.about)}, which is shown for the whole run.`
    : samples === 0
      ? `It holds no samples of ${eventLabel(lens.about)}.`
      : `${counted(samples, "sample")}, ${share(lens.total, lens.about.total)} of the run.`;
  return (
    <p class="selection" role="status">
      <b>Selected: {parts.filter(Boolean).join(", ")}.</b> {effect}{" "}
      <a href={href(noSelection)}>Clear</a>
    </p>
  );
}

/** A switch has left the reader's function behind. */
function AbsenceNotice() {
  const report = useReport();
  const { route, comparison, place, lens } = report;
  const side = sideOf(report);
  const other = comparison?.lenses[1 - side].profile;
  const text =
    route.absent && other
      ? `${other.nameOf(Number(route.absent))} did not run in the ${["old", "new"][side]} profile.`
      : place.chargedAway !== undefined && ["calls", "source"].includes(report.view)
        ? `${lens.profile.nameOf(place.chargedAway)} is not your own code, so its callers have its cost.`
        : undefined;
  return text ? (
    <p class="warning" role="status">
      {text}
    </p>
  ) : null;
}

/** Only the first sentence takes room from the view. */
function Advice({ text }: { text: string }) {
  const [, first, rest] = /^(.*?\.) (.*)$/s.exec(text) ?? [text, text, ""];
  return (
    <details class="warning" open={useReport().view === "overview"}>
      <summary>{first}</summary>
      {rest}
    </details>
  );
}

export function Notices() {
  return (
    <>
      <SelectionNotice />
      <AbsenceNotice />
      {useReport().lens.about.advice.map((text) => (
        <Advice text={text} />
      ))}
    </>
  );
}
