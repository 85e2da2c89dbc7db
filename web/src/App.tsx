import { useLayoutEffect, useMemo } from "preact/hooks";
import { useAttention } from "./attention";
import { NONE, type PageData } from "./data";
import { isTimed, selectedPart, wholeRun } from "./model/figures";
import { lensOn, type Lens } from "./model/lens";
import { placeOf } from "./model/place";
import type { Profile } from "./model/profile";
import { selectionIn, type Selection } from "./model/selection";
import { ReportContext, type Comparison, type Report } from "./report";
import type { Route } from "./route";
import { Calls } from "./views/Calls";
import { Changes } from "./views/Changes";
import { Code } from "./views/Code";
import { Data } from "./views/Data";
import { Files } from "./views/Files";
import { Flame } from "./views/Flame";
import { Functions } from "./views/Functions";
import { Header } from "./views/Header";
import { Heap } from "./views/Heap";
import { Locks } from "./views/Locks";
import { Overview } from "./views/Overview";
import { Timeline } from "./views/Timeline";

export interface Edition extends PageData {
  profiles: Profile[];
}

function viewsFor(profile: Profile, comparison?: Comparison) {
  const hasCalls =
    profile.calls.place.some((place) => place !== NONE) || profile.callSites.fn.length > 0;
  return [
    { name: "changes", label: "Changes", View: Changes, exists: comparison },
    { name: "overview", label: "Overview", View: Overview, exists: true },
    { name: "functions", label: "Functions", View: Functions, exists: true },
    { name: "flame", label: "Flame graph", View: Flame, exists: true },
    { name: "calls", label: "Calls", View: Calls, exists: hasCalls },
    { name: "source", label: "Source", View: Code, exists: true },
    { name: "files", label: "Files", View: Files, exists: profile.files.length > 0 },
    { name: "timeline", label: "Timeline", View: Timeline, exists: profile.timeline },
    { name: "heap", label: "Heap", View: Heap, exists: profile.heap },
    { name: "data", label: "Data", View: Data, exists: profile.dataUse },
    { name: "locks", label: "Locks", View: Locks, exists: profile.locks },
  ].filter((view) => view.exists);
}

function useLens(profile: Profile, eventName?: string, selection?: Selection): Lens {
  const named = profile.eventNamed(eventName);
  const event = named === NONE ? profile.shownEvents[0] : named;
  const timeline = isTimed(profile, event) && profile.timeline;
  const figures = useMemo(
    () => (timeline && selection ? selectedPart(profile, timeline, selection) : wholeRun(profile)),
    [profile, timeline, selection],
  );
  return useMemo(() => lensOn(profile, figures, event), [profile, figures, event]);
}

export function App({ route, edition }: { route: Route; edition: Edition }) {
  const { from, to, threads } = route;
  const { profiles } = edition;
  const selection = useMemo(() => selectionIn({ from, to, threads }), [from, to, threads]);
  const newLens = useLens(profiles[profiles.length - 1], route.event);
  const oldLens = useLens(profiles[0], newLens.about.name);
  const comparison = useMemo<Comparison | undefined>(() => {
    if (!edition.comparison) return undefined;
    const { functions } = edition.comparison;
    return {
      ...edition.comparison,
      lenses: [oldLens, newLens],
      twins: [functions.old, functions.new],
    };
  }, [edition, oldLens, newLens]);
  const { profile } = route.side === "old" ? oldLens : newLens;
  const lens = useLens(profile, newLens.about.name, selection);
  const place = placeOf(lens, route);

  const views = viewsFor(profile, comparison);
  const { name, label, View } = views.find((view) => view.name === route.view) ?? views[0];
  const report: Report = { route, view: name, lens, place, fn: place.fn, selection, comparison };
  useAttention(name);
  useLayoutEffect(() => {
    document.title = `${profile.program} · ${label} · tally`;
  }, [profile, label]);
  return (
    <ReportContext.Provider value={report}>
      <Header views={views} version={edition.version} />
      <main
        class={name}
        key={name}
        tabIndex={-1}
        data-event={lens.about.name}
        data-address={location.hash}
      >
        <View />
      </main>
    </ReportContext.Provider>
  );
}
