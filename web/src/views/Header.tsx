import { useLayoutEffect, useRef } from "preact/hooks";
import { focusMain } from "../attention";
import { hasOwnEdition, NONE } from "../data";
import { eventLabel } from "../format";
import { onOtherSide, sideOf } from "../model/sides";
import { Switch } from "../parts/bits";
import { useReport } from "../report";
import { go, href } from "../route";
import { toggleTheme } from "../theme";
import { Notices } from "./Notices";

const keys = {
  "1 to 9": "Go to a view",
  "/": "Search; Enter or Down goes to the first match",
  "e, E": "Next or previous event",
  o: "All code, or only your own",
  Arrows: "Move in a table, a listing or the flame graph",
  Enter: "Follow a link, or zoom into a frame",
  "n, p": "Next or previous costly line, instruction or match",
  Escape: "Zoom out, or end the search",
  t: "Light or dark",
  "?": "This list",
};

function useShortcuts(actions: Record<string, (() => void) | undefined>) {
  const latest = useRef(actions);
  latest.current = actions;
  useLayoutEffect(() => {
    function onKeyDown(event: KeyboardEvent) {
      const target = event.target as HTMLElement;
      if (event.key === "Escape" && target.matches("input, select")) return focusMain();
      if (target.matches("input:not([type=checkbox])")) return;
      const action = latest.current[event.key];
      if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      action();
    }
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
}

function SideSwitch() {
  const report = useReport();
  const { comparison, view } = report;
  if (!comparison || view === "changes") return null;
  const choices = ["Old", "New"].map((label, side) => {
    const chosen = side === sideOf(report);
    return { label, chosen, to: chosen ? {} : onOtherSide(report, comparison) };
  });
  return <Switch label="Profile" choices={choices} />;
}

function OwnSwitch() {
  const { route } = useReport();
  const hint = "Charge libraries and system headers to the line of yours that called them";
  const choices = [
    { label: "All code", to: { own: undefined }, chosen: !route.own },
    { label: "Own code", to: { own: 1 }, chosen: !!route.own, hint },
  ];
  return hasOwnEdition() ? <Switch label="Code" choices={choices} /> : null;
}

interface Props {
  views: { name: string; label: string }[];
  version: string;
}

export function Header({ views, version }: Props) {
  const { lens, comparison, route, view } = useReport();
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
    o: () => hasOwnEdition() && go({ own: route.own ? undefined : 1 }),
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
            <a href={href({ view: name })} aria-current={name === view && "page"}>
              {label}
            </a>
          ))}
        </nav>
        <div class="controls">
          <SideSwitch />
          <OwnSwitch />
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
      </div>
      {view !== "changes" && <Notices />}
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
