import { toBase64 } from "./bytes.ts";
import { check, isObject, rule } from "./checks.ts";
import { ConsumedRecord } from "./consumed-record.ts";

export type PushRecord = Readonly<{
  topic: string;
  partition: number;
  offset: number;
  timestamp: number;
  timestampType: "CREATE_TIME" | "LOG_APPEND_TIME";
  /** In base64, as is `value`. Each is left out when null. */
  key?: string;
  value?: string;
  /** Each has one name, with its value's bytes. */
  headers: readonly Readonly<Record<string, readonly number[]>>[];
}>;

/** What a push consumer's handler is called with: the event that Lambda makes for Amazon MSK. */
export type PushEvent = Readonly<{
  eventSource: "aws:kafka";
  eventSourceArn: string;
  bootstrapServers: string;
  /** By `TOPIC-PARTITION`. */
  records: Readonly<Record<string, readonly PushRecord[]>>;
}>;

const pushEvent = rule("a push event, with `records`", (value) => isObject(value) && isObject(value.records));

/** An event's records, as a consumer gives them. */
export function decodePushEvent(event: Pick<PushEvent, "records">): ConsumedRecord[] {
  return Object.values(check("event", event, pushEvent).records)
    .flat()
    .map(({ key = null, value = null, ...record }) => {
      // A signed byte wraps round to the same bits.
      const headers = record.headers
        .flatMap((header) => Object.entries(header))
        .map(([name, bytes]) => ({ key: name, value: toBase64(Uint8Array.from(bytes)) }));
      return new ConsumedRecord(record, { ...record, key, value, headers, encoding: "base64" });
    });
}
