/** Each producer sends one batch, waits for `acks=all`, and sends the next, until `ms` have passed. */
export type Workload = Readonly<{ producers: number; records: number; recordBytes: number; ms: number }>;

export type Counted = Readonly<{ records: number; ms: number }>;

export type Failure = "crash" | "hang";

/** What the comparison asks of both systems. A topic has one partition, replicas 1, 2 and 3, and min ISR 2. */
export type System = Readonly<{
  createTopic(): Promise<string>;
  deleteTopic(topic: string): Promise<void>;
  /** Rejects unless the log grew by exactly the records that were acknowledged. */
  produce(topic: string, workload: Workload): Promise<Counted>;
  /** Finishes the work that produces left for the background. */
  settle(topic: string): Promise<void>;
  /** One consumer, from the start to the end, checking each CRC and opening each record. */
  read(topic: string): Promise<Counted>;
  /** Milliseconds from each send until a waiting consumer has the record, one at a time for `ms`. */
  deliver(topic: string, ms: number): Promise<number[]>;
}>;

/** The pace of the one-at-a-time measures. KafkaDriver.java is told it on its command line. */
export const pace = {
  recordBytes: 100,
  pauseMs: 2,
  /** Acknowledgements that a stall measure waits for, both before the failure and after it. */
  steadyAcks: 20,
};
