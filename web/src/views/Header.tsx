import { useEffect, useRef } from "preact/hooks";
import { NONE } from "../data";
import { counted, duration, eventLabel, share } from "../format";
import { Switch } from "../parts/bits";
import { useReport } from "../report";
import { go, href } from "../route";

const keys = {
  "1 to 8": "Go to a view",
  "/": "Search",
  "e, E": "Next or previous event",
  Arrows: "Move in a table, a listing or the flame graph",
  Enter: "Follow a link, or zoom into a frame",
  "n, p": "Next or previous costly line or instruction",
  Escape: "Zoom out, or leave the search box",
  t: "Light or dark",
  "?": "This list",
};

function toggleTheme() {
  const root = document.documentElement;
  const isDark = getComputedStyle(root).colorScheme === "dark";
  root.dataset.theme = isDark ? "light" : "dark";
}

function useShortcuts(actions: Record<string, (() => void) | undefined>) {
  const latest = useRef(actions);
  latest.current = actions;
  useEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      const target = event.target as HTMLElement;
      if (target.matches("input, select")) return event.key === "Escape" && target.blur();
      const action = latest.current[event.key];
      if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}

/** Stays on the same function, where the other profile has it. */
function SideSwitch() {
  const { route, comparison, fn } = useReport();
  if (!comparison) return null;
  const current = route.side === "old" ? 0 : 1;
  const pair = route.fn ? comparison.twins[current].indexOf(fn) : NONE;
  const choices = ["Old", "New"].map((label, side) => {
    const twin = comparison.twins[side][pair] ?? NONE;
    const to = { view: route.view, side: ["old"][side], fn: twin === NONE ? undefined : twin };
    return { label, to: { ...to, ...noSelection }, chosen: side === current };
  });
  return <Switch label="Profile" choices={choices} />;
}

export const noSelection = { from: undefined, to: undefined, threads: undefined };

function SelectionNotice() {
  const { selection, lens } = useReport();
  if (!selection) return null;
  const { from, to, threads } = selection;
  const parts = [
    to !== Infinity && `${duration(from * 1000)} to ${duration(to * 1000)}`,
    threads.length === 1 && lens.profile.timeline?.threads[threads[0]],
    threads.length > 1 && counted(threads.length, "thread"),
  ];
  const effect = lens.figures.isWhole
    ? `It does not apply to ${eventLabel(lens.about)}, which is shown for the whole run.`
    : `${counted(lens.figures.samplesOf[lens.event], "sample")}, ${share(lens.total, lens.about.total)} of the run.`;
  return (
    <p class="selection" role="status">
      <b>Selected: {parts.filter(Boolean).join(", ")}.</b> {effect}{" "}
      <a href={href(noSelection)}>Clear</a>
    </p>
  );
}

interface Props {
  views: { name: string; label: string }[];
  current: string;
  version: string;
}

export function Header({ views, current, version }: Props) {
  const { lens, comparison } = useReport();
  const { profile, about } = lens;
  const help = useRef<HTMLDialogElement>(null);
  const isShared = (name: string) =>
    comparison?.lenses.every((side) => side.profile.eventNamed(name) !== NONE) ?? true;
  const events = profile.events.filter((event) => isShared(event.name));
  const stepEvent = (step: number) => () =>
    go({ event: events.at((events.indexOf(about) + step) % events.length)?.name });
  const showHelp = () => help.current?.showModal();
  useShortcuts({
    ...Object.fromEntries(views.map(({ name }, index) => [index + 1, () => go({ view: name })])),
    "/": () => document.querySelector<HTMLElement>("input[type=search]")?.focus(),
    e: stepEvent(1),
    E: stepEvent(-1),
    t: toggleTheme,
    "?": showHelp,
  });

  return (
    <header>
      <div class="bar">
        <span class="brand">tally</span>
        <span class="program" title={profile.title}>
          {profile.program}
        </span>
        <nav aria-label="Views">
          {views.map(({ name, label }) => (
            <a href={href({ view: name })} aria-current={name === current && "page"}>
              {label}
            </a>
          ))}
        </nav>
        {current !== "changes" && <SideSwitch />}
        <select
          aria-label="Event"
          value={about.name}
          onChange={(change) => go({ event: change.currentTarget.value })}
        >
          {events.map((event) => (
            <option value={event.name}>{eventLabel(event)}</option>
          ))}
        </select>
        <span class={`tag ${about.kind}`}>{about.accuracy}</span>
        <button onClick={toggleTheme} aria-label="Light or dark" title="Light or dark (t)">
          ◐
        </button>
        <button onClick={showHelp} aria-label="Keys" title="Keys (?)">
          ?
        </button>
      </div>
      {current !== "changes" && <SelectionNotice />}
      <dialog ref={help} aria-label="Keys" onClick={() => help.current?.close()}>
        <h2>Keys</h2>
        <dl class="list">
          {Object.entries(keys).map(([key, effect]) => (
            <div>
              <dt>{key}</dt>
              <dd>{effect}</dd>
            </div>
          ))}
        </dl>
        <p class="faint">Written by tally {version}</p>
      </dialog>
    </header>
  );
}
