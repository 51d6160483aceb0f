export const mebibyte = 1024 * 1024;

/** The limits that clients can rely on. Each front must be able to carry what they allow. */
export const limits = {
  /** Before and after gzip. */
  requestBytesMax: 4 * mebibyte,
  /** With `acks=0`. In base64 it still fits one queue message. */
  queuedRequestBytesMax: 512 * 1024,
  storedBatchBytesMax: 4 * mebibyte,
  expandedBatchBytesMax: 16 * mebibyte,
  /** The ceiling of `max.message.bytes`, and the most that a Lambda function can return or push. */
  recordBytesMax: 3 * mebibyte,
  /** A Kafka client may raise a topic's limit this far. Only Kafka clients can read the records that need it. */
  kafkaRecordBytesMax: 10 * mebibyte,
  /**
   * A record with its headers, written as text. It holds whichever front the record came through, because a record that
   * one front could not return would block that front's consumers.
   */
  recordTextBytesMax: 4_400_000,
  recordsPerRequestMax: 10_000,
  /** From a Kafka producer. An uncompressed batch of Kafka's default size, 1 MiB, holds at most 150,000. */
  recordsPerBatchMax: 200_000,
  topicsPerRequestMax: 100,
  jsonDepthMax: 200,
  /** In a body other than records. The largest that is valid, a poll with both lists full, has about 120,000. */
  jsonValuesMax: 200_000,
  partitionsPerTopicMax: 1_000,
  /** The most brokers that any log has. */
  replicasMax: 100,
  /** Well within the time that a produce waits by default. */
  commitWindowMsMax: 5_000,
  waitMsMax: 20_000,
  timeoutMsMax: 25_000,
} as const;
