// The small pieces that the views share.
import type { ComponentChildren } from "preact";
import { NONE } from "../data";
import { percent, share } from "../format";
import type { Token } from "../model/highlight";
import type { Profile, SourceLine } from "../model/profile";
import { useReport } from "../report";
import { href, type Changes } from "../route";

export function Share({ part, whole }: { part: number; whole: number }) {
  return (
    <span class="share" style={{ "--part": percent(Math.min(1, part / (whole || 1))) }}>
      {part > 0 && share(part, whole)}
    </span>
  );
}

/** The root keeps small costs visible beside a large one. */
export const heat = (part: number, most: number) => ({
  "--heat": percent(part > 0 ? Math.max(0.06, Math.sqrt(Math.min(1, part / most))) : 0),
});

export function originOf({ functions }: Profile, fn: number) {
  if (fn < 0 || functions.name[fn].startsWith("[")) return "other";
  return functions.own[fn] ? "own" : "library";
}

export function FunctionLink({ fn, view = "source" }: { fn: number; view?: string }) {
  const { profile } = useReport().lens;
  const name = profile.nameOf(fn);
  return (
    <a
      class={`name ${originOf(profile, fn)}`}
      href={href({ view, fn })}
      title={profile.functions.signature[fn] || name}
    >
      {name}
    </a>
  );
}

export const lineAddress = (fn: number, { file, line }: Partial<SourceLine>) =>
  href({ view: "source", fn, file, line });

export function LineLink({ fn, at }: { fn: number; at: SourceLine }) {
  const { profile } = useReport().lens;
  if (at.file === NONE) return null;
  return (
    <a class="place" href={lineAddress(fn, at)} title={profile.files[at.file].path}>
      {profile.lineLabel(at)}
    </a>
  );
}

export function Tokens({ tokens = [] }: { tokens?: Token[] }) {
  return <code>{tokens.map(({ text, kind }) => (kind ? <i class={kind}>{text}</i> : text))}</code>;
}

/** It is cut at its start, where paths are alike. */
export const Path = ({ path }: { path: string }) => (
  <span class="cut-start" title={path}>
    <bdi>{path}</bdi>
  </span>
);

export function SiteLink({ site }: { site: SourceLine & { fn: number; host?: number } }) {
  const { profile } = useReport().lens;
  return (
    <a class="name" href={lineAddress(site.host ?? site.fn, site.file === NONE ? {} : site)}>
      {profile.nameOf(site.fn)} <span class="place">{profile.lineLabel(site)}</span>
    </a>
  );
}

type Choice = { label: string; to: Changes; chosen: boolean; hint?: string };

export function Switch({ label, choices }: { label: string; choices: Choice[] }) {
  return (
    <span class="switch" role="group" aria-label={label}>
      {choices.map((choice) => (
        <a href={href(choice.to)} aria-current={choice.chosen} title={choice.hint}>
          {choice.label}
        </a>
      ))}
    </span>
  );
}

export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export const Empty = ({ children }: { children: ComponentChildren }) => (
  <p class="empty">{children}</p>
);
