import { Admin } from "./admin.ts";
import { callback, check, checkOptions, invalidArgument, isObject, list, text } from "./checks.ts";
import type { ConsumedRecord } from "./consumed-record.ts";
import type { Receipt } from "./errors.ts";
import { type FetchOptions, fetchRecords } from "./fetch.ts";
import { GroupConsumer, type GroupConsumerOptions } from "./group-consumer.ts";
import { type IamOptions, iamSigner } from "./iam.ts";
import {
  appendRules,
  clientRules,
  fetchRules,
  groupConsumerRules,
  iamRules,
  produceRules,
  producerRules,
  searchRules,
  topicConsumerRules,
  transactionRules,
  transactRules,
} from "./options.ts";
import { type ProcessOptions, type Processor, processRecords } from "./process.ts";
import { type Appended, type AppendOptions, append, type ProduceOptions, produce } from "./produce.ts";
import { Producer, type ProducerOptions } from "./producer.ts";
import { encodeRecord, type ProducerRecord } from "./producer-record.ts";
import { latestOf, type SearchOptions, searchByKey } from "./search.ts";
import { TopicConsumer, type TopicConsumerOptions } from "./topic-consumer.ts";
import { type Transacted, type TransactionRequest, type TransactOptions, transact } from "./transact.ts";
import { Transport, type TransportOptions } from "./transport.ts";
import type { Fetched } from "./types.ts";

export type ClientOptions = Omit<TransportOptions, "sign"> &
  Readonly<{
    /** Sign requests with AWS credentials, in place of a key. `url` is then the stack's IAM URL. */
    iam?: boolean | IamOptions;
  }>;

/** In a group, `topic` is short for `topics` with one name. */
type OneTopicGroupOptions = Omit<GroupConsumerOptions, "topics"> & Readonly<{ topic: string }>;

/** A cluster's API. It holds no connection of its own, so there is nothing to close. */
export class CairnlogClient {
  readonly admin: Admin;
  readonly #transport: Transport;

  constructor(given: ClientOptions) {
    const { iam, ...options } = checkOptions("CairnlogClient", given, clientRules, ["url"]);
    if (iam && options.key) throw invalidArgument("Give `key` or `iam`, not both.");
    const sign = iam ? iamSigner(iam === true ? {} : checkOptions("iam", iam, iamRules)) : undefined;
    this.#transport = new Transport({ ...options, sign });
    this.admin = new Admin(this.#transport);
  }

  /** Batches many calls' records into few requests. */
  producer(topic: string, options: ProducerOptions = {}): Producer {
    return new Producer(
      this.#transport,
      check("topic", topic, text),
      checkOptions("producer()", options, producerRules),
    );
  }

  /** One request, atomic per partition. Unless every record is stored, it throws a `ProduceError`. */
  async produce(topic: string, records: readonly ProducerRecord[], options: ProduceOptions = {}): Promise<Receipt[]> {
    const encoded = Array.from(check("records", records, list), (record) => encodeRecord(record, true));
    return produce(this.#transport, topic, encoded, checkOptions("produce()", options, produceRules));
  }

  /** One request to one partition: all of the records, or none. */
  async append(
    topic: string,
    partition: number,
    records: readonly Omit<ProducerRecord, "partition">[],
    options: AppendOptions = {},
  ): Promise<Appended> {
    const encoded = Array.from(check("records", records, list), (record) => encodeRecord(record));
    // A record that was read names the partition that it came from, and may be copied to any other.
    const stray = encoded.find(
      (record, at) => (record.partition ?? partition) !== partition && !("offset" in Object(records[at])),
    );
    if (stray) throw invalidArgument(`A record names partition ${stray.partition}, but append() names ${partition}.`);
    return append(this.#transport, topic, partition, encoded, checkOptions("append()", options, appendRules));
  }

  /** One request to one partition. */
  async fetch(topic: string, partition: number, options: FetchOptions = {}): Promise<Fetched<ConsumedRecord>> {
    return fetchRecords(this.#transport, topic, partition, checkOptions("fetch()", options, fetchRules));
  }

  /** A key's latest record, or undefined if it has none. If the key was deleted, its `value` is null. */
  async get(topic: string, key: string | Uint8Array, options: SearchOptions = {}): Promise<ConsumedRecord | undefined> {
    const checked = checkOptions("get()", options, searchRules);
    return latestOf(searchByKey(this.#transport, topic, key, { ...checked, history: false }));
  }

  /** A key's records for `for await`, newest first. With `partition: "all"` they come a partition at a time. */
  history(topic: string, key: string | Uint8Array, options: SearchOptions = {}): AsyncGenerator<ConsumedRecord, void> {
    const checked = checkOptions("history()", options, searchRules);
    return searchByKey(this.#transport, topic, key, { ...checked, history: true });
  }

  /** Records for `for await`, alone or in a group. Nothing is sent until the loop starts. */
  consume(options: GroupConsumerOptions | OneTopicGroupOptions): GroupConsumer;
  consume(options: TopicConsumerOptions): TopicConsumer;
  consume(options: GroupConsumerOptions | OneTopicGroupOptions | TopicConsumerOptions): GroupConsumer | TopicConsumer {
    const { group, groupId, topic, topics }: Readonly<Record<string, unknown>> = isObject(options) ? options : {};
    if (groupId !== undefined) throw invalidArgument("consume() has no option groupId. Name the group in `group`.");
    if (group === undefined) {
      const alone = checkOptions("consume() without a group", options as TopicConsumerOptions, topicConsumerRules, [
        "topic",
      ]);
      return new TopicConsumer(this.#transport, alone);
    }
    if (topic !== undefined && topics !== undefined) throw invalidArgument("Give `topic` or `topics`, not both.");
    const named =
      topic === undefined ? options : { ...options, topic: undefined, topics: [check("topic", topic, text)] };
    const member = checkOptions("consume() in a group", named as GroupConsumerOptions, groupConsumerRules, [
      "group",
      "topics",
    ]);
    return new GroupConsumer(this.#transport, member);
  }

  /** One request that appends records to any topics and moves a group's offsets: all of it, or none. */
  async transact(request: TransactionRequest, options: TransactOptions = {}): Promise<Transacted> {
    const checked = checkOptions("transact()", request, transactionRules);
    return transact(this.#transport, checked, checkOptions("transact()", options, transactRules));
  }

  /**
   * Reads in a group, and commits what `processor` returns together with the offsets, so that each input yields its
   * output exactly once. It runs until `signal`, `stopAtEnd` or `limit` ends it, and rejects if `processor` throws.
   */
  async process(options: ProcessOptions, processor: Processor): Promise<void> {
    const checked = checkOptions("process()", options, groupConsumerRules, ["group", "topics"]);
    return processRecords(this.#transport, checked, check("The processor", processor, callback));
  }
}
