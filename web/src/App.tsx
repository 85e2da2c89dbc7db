import { useLayoutEffect, useMemo } from "preact/hooks";
import { NONE, type PageData } from "./data";
import { isTimed, selectedPart, wholeRun, type Selection } from "./model/figures";
import { findingsOf } from "./model/findings";
import { hotFunctions, lensOn, type Lens } from "./model/lens";
import type { Profile } from "./model/profile";
import { ReportContext, type Comparison, type Report } from "./report";
import { rowNumber, useRoute, type Route } from "./route";
import { Calls } from "./views/Calls";
import { Changes } from "./views/Changes";
import { Code } from "./views/Code";
import { Files } from "./views/Files";
import { Flame } from "./views/Flame";
import { Functions } from "./views/Functions";
import { Header } from "./views/Header";
import { Overview } from "./views/Overview";
import { Timeline } from "./views/Timeline";

function viewsFor({ lens: { profile }, comparison }: Report) {
  const hasCalls = profile.calls.place.some((place) => place !== NONE);
  return [
    { name: "changes", label: "Changes", View: Changes, exists: comparison },
    { name: "overview", label: "Overview", View: Overview, exists: true },
    { name: "functions", label: "Functions", View: Functions, exists: true },
    { name: "flame", label: "Flame graph", View: Flame, exists: true },
    { name: "calls", label: "Calls", View: Calls, exists: hasCalls },
    { name: "source", label: "Source", View: Code, exists: true },
    { name: "files", label: "Files", View: Files, exists: profile.files.length > 0 },
    { name: "timeline", label: "Timeline", View: Timeline, exists: profile.timeline },
  ].filter((view) => view.exists);
}

function useSelection({ from, to, threads }: Route): Selection | undefined {
  return useMemo(() => {
    if (!from && !to && !threads) return undefined;
    const chosen = threads?.split(".").map(Number) ?? [];
    return { from: Number(from) || 0, to: Number(to) || Infinity, threads: chosen };
  }, [from, to, threads]);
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

export function App({ page, profiles }: { page: PageData; profiles: Profile[] }) {
  const route = useRoute();
  const selection = useSelection(route);
  const newLens = useLens(profiles[profiles.length - 1], route.event);
  const oldLens = useLens(profiles[0], newLens.about.name);
  const comparison = useMemo<Comparison | undefined>(() => {
    if (!page.comparison) return undefined;
    const { functions } = page.comparison;
    return {
      ...page.comparison,
      lenses: [oldLens, newLens],
      twins: [functions.old, functions.new],
    };
  }, [page, oldLens, newLens]);
  const { profile } = route.side === "old" ? oldLens : newLens;
  const lens = useLens(profile, newLens.about.name, selection);
  const fn =
    rowNumber(route.fn, lens.self.length) ??
    findingsOf(lens)[0]?.fn ??
    hotFunctions(lens)[0] ??
    NONE;

  const report: Report = { route, lens, fn, selection, comparison };
  const views = viewsFor(report);
  const { name, label, View } = views.find((view) => view.name === route.view) ?? views[0];
  useLayoutEffect(() => {
    document.title = `${profile.program} · ${label} · tally`;
  }, [profile, label]);
  return (
    <ReportContext.Provider value={report}>
      <Header views={views} current={name} version={page.version} />
      <main class={name} key={name} data-event={lens.about.name} data-address={location.hash}>
        <View />
      </main>
    </ReportContext.Provider>
  );
}
