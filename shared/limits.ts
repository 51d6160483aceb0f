export const mebibyte = 1024 * 1024;

/** The limits of the HTTP contract. */
export const limits = {
  /** Before and after gzip. In base64 it still fits Lambda's 6 MB request. */
  requestBytesMax: 4 * mebibyte,
  /** With `acks=0`. In base64 it still fits one queue message. */
  queuedRequestBytesMax: 512 * 1024,
  storedBatchBytesMax: 4 * mebibyte,
  expandedBatchBytesMax: 16 * mebibyte,
  /** The ceiling of `max.message.bytes`: in base64 such a record still fits Lambda's response. */
  recordBytesMax: 3 * mebibyte,
  recordsPerRequestMax: 10_000,
  jsonDepthMax: 200,
  /** In a body other than records. The largest that is valid, a poll with both lists full, has about 120,000. */
  jsonValuesMax: 200_000,
  partitionsPerTopicMax: 1_000,
  /** The most brokers that any log has. */
  replicasMax: 100,
  waitMsMax: 20_000,
  timeoutMsMax: 25_000,
} as const;
