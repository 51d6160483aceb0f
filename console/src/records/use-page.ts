import type { PartitionState } from "../../../client/types.ts";
import { type Api, useApi } from "../api.ts";
import { everyMs, type Look } from "../polling.ts";
import type { LogRef } from "../route.ts";
import { advanceTail, openPage, type Page, readableOf, readOn } from "./reading.ts";
import { type Stoppable, useStoppable } from "./stoppable.ts";
import type { View } from "./view.ts";

type States = readonly PartitionState[];

/** `states` is how the partitions stand now, and `statesAtRead` how they stood when the page was read. */
export type Shown = Readonly<{ page: Page; states: States; statesAtRead: States }>;

export const isTail = ({ start, text }: View): boolean => start.kind === "newest" && text === undefined;

async function statesOf({ admin }: Api, { topic, partition }: LogRef): Promise<States> {
  if (partition === undefined) return (await admin.describeTopic(topic)).partitions;
  return [await admin.describePartition(topic, partition)];
}

/** While this stays the same, the logs have only grown. An election may cut one, and retention removes its start. */
const outlineOf = (states: States): string =>
  readableOf(states)
    .map(({ partition, leaderEpoch, logStartOffset }) => [partition, leaderEpoch, logStartOffset])
    .join(" ");

/** Reads the view's page, and then goes on watching the partitions. Only a tail takes in what arrives. */
export function usePage(log: LogRef, view: View): Stoppable<Shown> {
  const api = useApi();
  async function load(previous: Shown | undefined, { signal, report }: Look<Shown>, stopped: boolean): Promise<Shown> {
    const states = await statesOf(api, log);
    const reader = { api, topic: log.topic, view, states, signal };
    const asRead = (page: Page) => ({ page, states, statesAtRead: states });
    const follows = isTail(view) && !stopped;
    const isValid =
      previous &&
      previous.states[0]?.topicId === states[0]?.topicId &&
      !(follows && outlineOf(previous.statesAtRead) !== outlineOf(states));
    if (isValid && previous.page.status !== "reading") {
      return follows ? asRead(await advanceTail(reader, previous.page)) : { ...previous, states };
    }
    const page = isValid ? previous.page : await openPage(reader);
    return asRead(stopped ? page : await readOn(reader, page, { report: (partial) => report(asRead(partial)) }));
  }
  // Each look at a whole topic reads all its partitions.
  const isBrisk = isTail(view) && log.partition !== undefined;
  return useStoppable(load, isBrisk ? everyMs.live : everyMs.calm, JSON.stringify(view));
}
