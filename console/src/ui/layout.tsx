import type { ComponentChildren } from "preact";
import { useEffect, useId, useRef } from "preact/hooks";
import { Literal } from "./literal.tsx";

export type Tone = "good" | "warn" | "bad" | "accent" | "plain";

type Parent = Readonly<{ children?: ComponentChildren }>;
type Crumb = Readonly<{ label: string; link: string }>;

export function PageHead({ title, crumbs = [], children }: Parent & { title: string; crumbs?: readonly Crumb[] }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${[title, ...crumbs.slice(1).map(({ label }) => label)].join(" · ")} · cairnlog`;
    // The link that led here is gone: start the keyboard, and a screen reader, at the new page's top.
    if (location.hash && document.activeElement === document.body) heading.current?.focus();
  }, [title]);
  return (
    <div class="page-head">
      <div>
        {crumbs.length > 0 && (
          <nav class="crumbs" aria-label="Breadcrumb">
            {crumbs.map(({ label, link }) => (
              <a key={link} href={link}>
                {label}
              </a>
            ))}
          </nav>
        )}
        <h1 ref={heading} tabIndex={-1}>
          <Literal text={title} />
        </h1>
      </div>
      <div class="row">{children}</div>
    </div>
  );
}

export function Card({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {aside}
      </header>
      {children}
    </section>
  );
}

export function Badge({ tone, children }: Parent & { tone: Tone }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Facts({ facts }: { facts: Readonly<Record<string, string>> }) {
  return (
    <dl class="facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Verdict({ tone, title, children }: Parent & { tone: Tone; title: string }) {
  return (
    <p class={`verdict ${tone}`}>
      <strong role="status">{title}</strong> {children}
    </p>
  );
}

export function Empty({ title, children }: Parent & { title: string }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export function Tabs({ tabs, current }: { tabs: Readonly<Record<string, string>>; current: string }) {
  return (
    <nav class="tabs" aria-label="Views">
      {Object.entries(tabs).map(([label, link]) => (
        <a key={label} href={link} aria-current={label === current ? "page" : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}

/** Says why controls are unavailable, since a touch screen shows no tooltips. */
export function Unavailable({ what, reason }: { what: string; reason: string | undefined }) {
  return reason ? (
    <p class="small muted">
      {what} unavailable. {reason}
    </p>
  ) : null;
}
