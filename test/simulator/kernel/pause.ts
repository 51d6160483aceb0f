import { type Call, describeCall, type Fate } from "./call.ts";
import type { Cluster, Work } from "./cluster.ts";
import type { Invocation } from "./invocation.ts";

/** A pattern is tried against `describeCall`. */
export type CallMatch = RegExp | ((call: Call) => boolean);

const matches = (match: CallMatch, call: Call): boolean =>
  match instanceof RegExp ? match.test(describeCall(call)) : match(call);

/** Matches only the `count`th call that `match` does. */
export function nth(count: number, match: CallMatch): CallMatch {
  let seen = 0;
  return (call) => matches(match, call) && ++seen === count;
}

/** Gives every matching call this fate, until the returned function is called. */
export function always(cluster: Cluster, match: CallMatch, fate: Fate): () => void {
  const rule = (call: Call) => (matches(match, call) ? fate : undefined);
  cluster.rules.add(rule);
  return () => cluster.rules.delete(rule);
}

/** Gives the next matching call this fate, and resolves with that call. */
export function once(cluster: Cluster, match: CallMatch, fate: Fate): Promise<Call> {
  return new Promise((resolve) => {
    const rule = (call: Call) => {
      if (!matches(match, call)) return undefined;
      cluster.rules.delete(rule);
      resolve(call);
      return fate;
    };
    cluster.rules.add(rule);
  });
}

/** Something for a fate to wait on. */
export function gate(): { until: Promise<void>; open(): void } {
  let open = () => {};
  const until = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { until, open };
}

export type Paused<T> = Readonly<{
  /** The call it is about to make. */
  call: Call;
  /** Lets it run to its end. */
  resume(): Promise<T>;
  /** Lets it run until it is about to make another call. */
  resumeUntil(match: CallMatch): Promise<Paused<T>>;
}>;

/**
 * Runs a function until it, or a function it has called, is about to make a matching call, and freezes it there. Its
 * clock stops too, so its deadlines do not pass. Calls it has already sent still land.
 */
export function pauseAt<T>(cluster: Cluster, match: CallMatch, work: Work<T>): Promise<Paused<T>> {
  let root: Invocation | undefined;
  const result = cluster.invoke("api", (ctx, invocation) => {
    root = invocation;
    return work(ctx, invocation);
  });
  const descends = (caller?: Invocation): boolean =>
    caller !== undefined && (caller === root || descends(caller.parent));

  async function runUntil(match: CallMatch): Promise<Paused<T>> {
    const { until, open } = gate();
    const isAwaited = (call: Call) => descends(call.caller) && matches(match, call);
    const reached = once(cluster, isAwaited, { kind: "freeze", until, stopClock: true });
    const missed = result.then(() => Promise.reject(new Error(`The function ended without a call matching ${match}`)));
    const call = await cluster.run(Promise.race([reached, missed]));
    for (let waiting = call.caller.parent; waiting; waiting = waiting.parent) waiting.freeze(until, true);
    return {
      call,
      resume() {
        open();
        return cluster.run(result);
      },
      resumeUntil(next) {
        open();
        return runUntil((later) => later !== call && matches(next, later));
      },
    };
  }

  return runUntil(match);
}
