import { Admin } from "./admin.ts";
import type { ConsumedRecord } from "./consumed-record.ts";
import { CairnlogError, type Receipt } from "./errors.ts";
import { type FetchOptions, fetchRecords } from "./fetch.ts";
import { GroupConsumer, type GroupConsumerOptions } from "./group-consumer.ts";
import { type IamOptions, iamSigner } from "./iam.ts";
import { type Appended, type AppendOptions, append, type ProduceOptions, produce } from "./produce.ts";
import { Producer, type ProducerOptions } from "./producer.ts";
import { encodeRecord, type ProducerRecord } from "./producer-record.ts";
import { TopicConsumer, type TopicConsumerOptions } from "./topic-consumer.ts";
import { Transport, type TransportOptions } from "./transport.ts";
import type { Fetched } from "./types.ts";

export type ClientOptions = Omit<TransportOptions, "sign"> &
  Readonly<{
    /** Sign requests with AWS credentials, in place of a key. `url` is then the stack's IAM URL. */
    iam?: boolean | IamOptions;
  }>;

/** A cluster's API. It holds no connection of its own, so there is nothing to close. */
export class CairnlogClient {
  readonly admin: Admin;
  readonly #transport: Transport;

  constructor({ iam, ...options }: ClientOptions) {
    if (iam && options.key) throw new CairnlogError("INVALID_REQUEST", "Give `key` or `iam`, not both.");
    this.#transport = new Transport({ ...options, sign: iam ? iamSigner(iam === true ? {} : iam) : undefined });
    this.admin = new Admin(this.#transport);
  }

  /** Batches many calls' records into few requests. */
  producer(topic: string, options: ProducerOptions = {}): Producer {
    return new Producer(this.#transport, topic, options);
  }

  /** One request, atomic per partition. Unless every record is stored, it throws a `ProduceError`. */
  async produce(topic: string, records: readonly ProducerRecord[], options: ProduceOptions = {}): Promise<Receipt[]> {
    const encoded = records.map((record) => encodeRecord(record, true));
    return produce(this.#transport, topic, encoded, options);
  }

  /** One request to one partition: all of the records, or none. */
  async append(
    topic: string,
    partition: number,
    records: readonly Omit<ProducerRecord, "partition">[],
    options: AppendOptions = {},
  ): Promise<Appended> {
    const encoded = records.map((record) => encodeRecord(record));
    return append(this.#transport, topic, partition, encoded, options);
  }

  /** One request to one partition. */
  fetch(topic: string, partition: number, options: FetchOptions = {}): Promise<Fetched<ConsumedRecord>> {
    return fetchRecords(this.#transport, topic, partition, options);
  }

  /** Records for `for await`, alone or in a group. Nothing is sent until the loop starts. */
  consume(options: GroupConsumerOptions): GroupConsumer;
  consume(options: TopicConsumerOptions): TopicConsumer;
  consume(options: GroupConsumerOptions | TopicConsumerOptions): GroupConsumer | TopicConsumer {
    return "group" in options
      ? new GroupConsumer(this.#transport, options)
      : new TopicConsumer(this.#transport, options);
  }
}
