import { topicPath } from "../../../client/admin.ts";
import type { SearchPage } from "../../../client/search.ts";
import { useApi } from "../api.ts";
import { counted } from "../format.ts";
import { everyMs, type Look } from "../polling.ts";
import { goTo, links } from "../route.ts";
import { Button } from "../ui/button.tsx";
import { Loaded } from "../ui/problem.tsx";
import { Progress } from "./progress.tsx";
import type { LogRecord } from "./record.ts";
import { Download, RecordList } from "./record-list.tsx";
import { useStoppable } from "./stoppable.ts";
import { isolationIn, pageRecordsMax } from "./view.ts";

/** The API bounds the work of each. */
const requestsMax = 20;

type Found = Readonly<{ records: readonly LogRecord[]; cursor: string | undefined; requests: number }>;

const isOver = ({ records, cursor, requests }: Found): boolean =>
  requests > 0 && (cursor === undefined || records.length >= pageRecordsMax || requests >= requestsMax);

/** A key's records, a partition at a time and newest first. */
export function KeyHistory({ topic, query }: { topic: string; query: URLSearchParams }) {
  const { transport } = useApi();
  const asked = Object.fromEntries(query);
  const isolation = isolationIn(query);
  const isEverywhere = asked.partition === "all";

  async function search(previous: Found | undefined, { signal, report }: Look<Found>, stopped: boolean) {
    const encoding = asked.encoding === "base64" ? ("base64" as const) : undefined;
    const fixed = {
      key: asked.key,
      partition: asked.partition,
      history: "true",
      encoding: encoding ?? "utf8",
      isolation,
    };
    let found = previous ?? { records: [], cursor: asked.cursor, requests: 0 };
    while (!stopped && !isOver(found)) {
      report(found);
      const query = { ...fixed, cursor: found.cursor, limit: pageRecordsMax - found.records.length };
      const page = await transport.request<SearchPage>(
        { method: "GET", path: `${topicPath(topic)}/keys`, query },
        { signal },
      );
      const records = [...found.records, ...page.records.map((record) => ({ encoding, ...record }))];
      found = { records, cursor: page.nextCursor, requests: found.requests + 1 };
    }
    return found;
  }
  const polled = useStoppable(search, everyMs.once, query.toString());
  const { stopped, setStopped } = polled;

  return (
    <Loaded polled={polled}>
      {(found) => (
        <>
          <Progress running={!isOver(found)} stopped={stopped} setStopped={setStopped}>
            Found {counted(found.records.length, "record")} with this key.{" "}
            {isOver(found) && found.cursor !== undefined && "More of the log is left to search. "}
            {isEverywhere ? (
              "Each partition's are newest first."
            ) : (
              <>
                The search is of the key's own partition, newest first. If partitions were added, or a producer places
                keys another way,{" "}
                <a href={links.records({ topic }, { ...asked, partition: "all", cursor: undefined })}>
                  search every partition
                </a>
                .
              </>
            )}
          </Progress>
          <div class="row apart">
            <div class="row">
              <Button onClick={() => goTo(links.records({ topic }))}>Tail</Button>
              <Button
                repeats
                unavailable={found.cursor === undefined || found.requests === 0}
                onClick={() => goTo(links.records({ topic }, { ...asked, cursor: found.cursor }))}
              >
                Search on
              </Button>
            </div>
            <Download log={{ topic }} records={found.records} />
          </div>
          <RecordList log={{ topic }} records={found.records} isolation={isolation} busy={!isOver(found)} />
        </>
      )}
    </Loaded>
  );
}
