import { escapeGroupName, isGroupName } from "../shared/protocol/groups/name.ts";
import { check, checkOptions, date, either, flag, natural, object, text } from "./checks.ts";
import { retryRules } from "./options.ts";
import type { RetryOptions } from "./retry.ts";
import { type Call, route, type Transport } from "./transport.ts";
import type {
  Broker,
  Caller,
  ConfigChanges,
  Group,
  GroupSummary,
  KeySummary,
  LogFormat,
  NewKey,
  NewTopic,
  PartitionEvent,
  PartitionHealth,
  PartitionState,
  Position,
  ResetOffset,
  Segment,
  Topic,
  TopicSummary,
  Transaction,
} from "./types.ts";

export const topicPath = (topic: string): string => route`/v1/topics/${check("topic", topic, text)}`;
export function groupPath(group: string): string {
  const name = check("group", group, text);
  // What is no name at all is left for `route` to refuse.
  return route`/v1/groups/${isGroupName(name) ? escapeGroupName(name) : name}`;
}

export const partitionPath = (topic: string, partition: number): string =>
  topicPath(topic) + route`/partitions/${check("partition", partition, natural)}`;

export type GroupReset = Readonly<{
  /** By default, every topic of the group. */
  topic?: string;
  /** By default, every partition. */
  partition?: number;
  /** `earliest`, `latest`, an offset, or a time as a `Date` or in ISO 8601. A number is never a time. */
  to: string | number | Date;
  dryRun?: boolean;
}>;

/** Every route but those that carry records. Lists follow their cursors to the end. */
export class Admin {
  readonly #transport: Transport;
  readonly #options: RetryOptions;

  constructor(transport: Transport, options: RetryOptions = {}) {
    this.#transport = transport;
    this.#options = options;
  }

  /** The same calls, under another signal or retry time. */
  with(options: RetryOptions): Admin {
    return new Admin(this.#transport, { ...this.#options, ...options, ...checkOptions("with()", options, retryRules) });
  }

  async health(): Promise<Readonly<{ status: string }>> {
    return this.#send("GET", "/v1/health");
  }

  /** The address for Kafka clients. It is `NOT_FOUND` where there is no gateway. */
  async kafka(): Promise<Readonly<{ bootstrapServers: string }>> {
    return this.#send("GET", "/v1/kafka");
  }

  async listBrokers(): Promise<Broker[]> {
    return this.#list("/v1/brokers", "brokers");
  }

  async setBrokerState(id: number, state: "online" | "offline"): Promise<Broker> {
    return this.#send("PUT", route`/v1/brokers/${check("id", id, natural)}`, { body: { state } });
  }

  async describeFormat(): Promise<LogFormat> {
    return this.#send("GET", "/v1/format");
  }

  /** Cannot be undone: an older release can then no longer run the log. */
  async upgradeFormat(): Promise<LogFormat> {
    return this.#send("POST", "/v1/format/upgrade", { repeat: "always" });
  }

  async createTopic(topic: NewTopic): Promise<Topic> {
    return this.#send("POST", "/v1/topics", { body: check("topic", topic, object) });
  }

  async listTopics(): Promise<TopicSummary[]> {
    return this.#list("/v1/topics", "topics");
  }

  async describeTopic(topic: string): Promise<Topic> {
    return this.#send("GET", topicPath(topic));
  }

  async alterTopic(topic: string, changes: Readonly<{ partitions?: number; config?: ConfigChanges }>): Promise<Topic> {
    return this.#send("PATCH", topicPath(topic), { body: check("changes", changes, object) });
  }

  async deleteTopic(topic: string): Promise<void> {
    await this.#send("DELETE", topicPath(topic));
  }

  async listPartitions(
    filter: Readonly<{ health?: PartitionHealth; broker?: number }> = {},
  ): Promise<(PartitionState & Readonly<{ topic: string }>)[]> {
    return this.#list(
      "/v1/partitions",
      "partitions",
      checkOptions("listPartitions()", filter, { health: text, broker: natural }),
    );
  }

  async describePartition(topic: string, partition: number): Promise<PartitionState> {
    return this.#send("GET", partitionPath(topic, partition));
  }

  /** Newest first. */
  async listEvents(topic: string, partition: number): Promise<PartitionEvent[]> {
    return this.#list(`${partitionPath(topic, partition)}/events`, "events");
  }

  async listSegments(topic: string, partition: number, replica?: number): Promise<Segment[]> {
    if (replica !== undefined) check("replica", replica, natural);
    return this.#list(`${partitionPath(topic, partition)}/segments`, "segments", { replica });
  }

  /** The first offset at or after `time`, or null if there is none. */
  async offsetForTime(topic: string, partition: number, time: number | Date): Promise<number | null> {
    return this.#offset(topic, partition, { timestamp: Number(check("time", time, either(natural, date))) });
  }

  /** Where `leaderEpoch` ends. */
  async offsetForEpoch(topic: string, partition: number, leaderEpoch: number): Promise<number | null> {
    return this.#offset(topic, partition, { leaderEpoch: check("leaderEpoch", leaderEpoch, natural) });
  }

  async deleteRecords(topic: string, partition: number, before: number): Promise<Readonly<{ logStartOffset: number }>> {
    check("before", before, natural);
    return this.#send("DELETE", `${partitionPath(topic, partition)}/records`, { query: { before }, repeat: "always" });
  }

  async elect(
    topic: string,
    partition: number,
    election: Readonly<{ type: "preferred" | "unclean"; dryRun?: boolean }>,
  ): Promise<PartitionState & Readonly<{ recordsLost: number }>> {
    return this.#send("POST", `${partitionPath(topic, partition)}/election`, {
      body: check("election", election, object),
    });
  }

  /** Starts the move. It is over when `targetReplicas` is null again. */
  async reassign(topic: string, partition: number, replicas: readonly number[]): Promise<PartitionState> {
    return this.#send("PUT", `${partitionPath(topic, partition)}/assignment`, { body: { replicas } });
  }

  /** Seals, and applies retention and compaction. `done` is false if time ran out first. */
  async maintain(topic: string, partition: number): Promise<PartitionState & Readonly<{ done: boolean }>> {
    return this.#send("POST", `${partitionPath(topic, partition)}/maintenance`, { repeat: "always" });
  }

  async listTransactions(): Promise<Transaction[]> {
    return this.#list("/v1/transactions", "transactions");
  }

  /** Aborts the producer's open transaction, which it then cannot commit. */
  async abortTransaction(producerId: number): Promise<Transaction> {
    return this.#send("POST", route`/v1/transactions/${check("producerId", producerId, natural)}/abort`);
  }

  /** With `status`, each group comes with its lag and members, which takes longer. */
  async listGroups(options: Readonly<{ status?: boolean }> = {}): Promise<GroupSummary[]> {
    return this.#list("/v1/groups", "groups", checkOptions("listGroups()", options, { status: flag }));
  }

  async describeGroup(group: string): Promise<Group> {
    return this.#send("GET", groupPath(group));
  }

  async setGroupPaused(group: string, paused: boolean): Promise<Group> {
    return this.#send("PATCH", groupPath(group), { body: { paused } });
  }

  /** Without `memberId`, only while the group has no members. */
  async setGroupOffsets(
    group: string,
    offsets: readonly Position[],
    memberId?: string,
  ): Promise<Pick<Position, "topic" | "partition" | "offset">[]> {
    const body = { memberId, offsets };
    return (await this.#send<{ offsets: Position[] }>("PUT", `${groupPath(group)}/offsets`, { body })).offsets;
  }

  async resetGroup(group: string, reset: GroupReset): Promise<ResetOffset[]> {
    check("reset", reset, object);
    return (await this.#send<{ offsets: ResetOffset[] }>("POST", `${groupPath(group)}/reset`, { body: reset })).offsets;
  }

  async removeGroupMember(group: string, memberId: string): Promise<void> {
    await this.#send("DELETE", groupPath(group) + route`/members/${check("memberId", memberId, text)}`);
  }

  async deleteGroup(group: string): Promise<void> {
    await this.#send("DELETE", groupPath(group));
  }

  /** Who the API takes this client for, and what it may do. */
  async describeCaller(): Promise<Caller> {
    return this.#send("GET", "/v1/caller");
  }

  /** The only time that `key` is shown. */
  async createKey(key: NewKey): Promise<KeySummary & Readonly<{ key: string }>> {
    return this.#send("POST", "/v1/keys", { body: check("key", key, object) });
  }

  async listKeys(): Promise<KeySummary[]> {
    return this.#list("/v1/keys", "keys");
  }

  async deleteKey(id: string): Promise<void> {
    await this.#send("DELETE", route`/v1/keys/${check("id", id, text)}`);
  }

  #send<T>(method: Call["method"], path: string, rest: Omit<Call, "method" | "path"> = {}): Promise<T> {
    return this.#transport.request({ method, path, ...rest }, this.#options);
  }

  async #offset(topic: string, partition: number, query: Call["query"]): Promise<number | null> {
    const path = `${partitionPath(topic, partition)}/offsets`;
    return (await this.#send<{ offset: number | null }>("GET", path, { query })).offset;
  }

  async #list<T, Field extends string>(path: string, field: Field, query: Call["query"] = {}): Promise<T[]> {
    const items: T[] = [];
    let cursor: string | undefined;
    do {
      const page: Record<Field, T[]> & { nextCursor?: string } = await this.#send("GET", path, {
        query: { ...query, cursor },
      });
      items.push(...page[field]);
      cursor = page.nextCursor;
    } while (cursor);
    return items;
  }
}
