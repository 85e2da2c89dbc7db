// The page holds its profiles as they are and, if that differs, with system code charged to its
// callers. Each is read when it is first shown.
import { useLayoutEffect, useState } from "preact/hooks";
import { App, type Edition } from "./App";
import { hasOwnEdition, loadPage } from "./data";
import { openProfile } from "./model/profile";
import { useRoute } from "./route";

async function loadWhole(): Promise<Edition> {
  const page = await loadPage("data");
  return { ...page, profiles: page.profiles.map(openProfile) };
}

async function loadOwn(whole: Edition): Promise<Edition> {
  const page = await loadPage("own");
  const profiles = page.profiles.map((profile, side) =>
    openProfile({ ...profile, files: whole.profiles[side].files }),
  );
  return { ...page, profiles };
}

export function Editions() {
  const route = useRoute();
  const [whole, setWhole] = useState<Edition>();
  const [own, setOwn] = useState<Edition>();
  const [error, setError] = useState<unknown>();
  const wantsOwn = !!route.own && hasOwnEdition();
  useLayoutEffect(() => {
    if (!whole) loadWhole().then(setWhole, setError);
    else if (wantsOwn && !own) loadOwn(whole).then(setOwn, setError);
  }, [whole, own, wantsOwn]);
  if (error) return <p class="empty">This report cannot be read: {String(error)}</p>;
  const edition = wantsOwn ? own : whole;
  return edition ? <App route={route} edition={edition} /> : <p class="empty">Reading…</p>;
}
