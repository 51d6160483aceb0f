import type { LogRecord } from "../../shared/kafka/record.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type Cursor, fenceOf } from "../../shared/protocol/groups/cursor.ts";
import type { Group } from "../../shared/protocol/groups/group.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { tokenFor } from "../../shared/store/table/tokens.ts";
import { requireTopic } from "../../shared/store/table/topics.ts";
import { digestOf, payloadOfRecords } from "../leader/payload.ts";
import { produce } from "../leader/produce.ts";

export type DeadLetter = Readonly<{ topic: string; group: Group; cursor: Cursor; record: LogRecord; error: string }>;

const produceMsMax = 12_000;

/** Resolves once the record is committed in the dead-letter topic. A repeat finds the first and writes nothing. */
export async function sendDeadLetter(ctx: Context, letter: DeadLetter): Promise<void> {
  const { group, cursor, record } = letter;
  const topic = await requireTopic(ctx, letter.topic);
  const origin = {
    group: group.name,
    topic: cursor.id.topic,
    partition: cursor.id.partition,
    offset: record.offset,
    timestamp: record.timestamp,
    error: letter.error,
  };
  const added = Object.entries(origin).map(([name, value]) => ({
    key: `cairnlog.dead-letter.${name}`,
    value: Buffer.from(String(value)),
  }));
  // The copy gets a new timestamp. With the old one, retention.basis=record could delete it at once.
  const sent = { key: record.key, value: record.value, headers: [...record.headers, ...added] };
  // After an unclean election the same offset can hold another record, so the content is part of the identity.
  const digest = digestOf([record]);
  const payload = { ...payloadOfRecords(topic.config, [sent], ctx.clock.now()), digest };
  const identity = [group.id, fenceOf(cursor), cursor.id.partition, record.offset, digest].join();
  const produced = await produce(ctx, {
    id: partitionOf(topic, cursor.id.partition % topic.partitionCount),
    payload,
    acks: "all",
    token: tokenFor("dead-letter", identity),
    timeoutMs: produceMsMax,
  });
  if (produced.kind === "failed") throw produced.error;
}
