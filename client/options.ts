// What each call's options may hold. The API judges its own upper limits.

import {
  abortSignal,
  atLeast,
  callback,
  date,
  either,
  flag,
  list,
  listOf,
  natural,
  notNull,
  object,
  oneOf,
  type Rules,
  text,
  timerMs,
  wholeFrom,
} from "./checks.ts";
import type { ClientOptions } from "./client.ts";
import type { ReadOptions } from "./consumer.ts";
import type { FetchOptions } from "./fetch.ts";
import type { GroupConsumerOptions } from "./group-consumer.ts";
import type { IamOptions } from "./iam.ts";
import type { AppendOptions, ProduceOptions } from "./produce.ts";
import type { ProducerOptions } from "./producer.ts";
import type { RetryOptions } from "./retry.ts";
import type { SearchOptions } from "./search.ts";
import type { TopicConsumerOptions } from "./topic-consumer.ts";
import type { TransactionRequest, TransactOptions } from "./transact.ts";

const logEnds = oneOf("earliest", "latest");
const isolation = oneOf("read_committed", "read_uncommitted");

export const retryRules: Rules<RetryOptions> = { retryMs: atLeast(0), onRetry: callback, signal: abortSignal };

export const clientRules: Rules<ClientOptions> = {
  url: { ...text, test: (value) => text.test(value) || value instanceof URL },
  key: text,
  iam: either(flag, object),
  retryMs: retryRules.retryMs,
  onRetry: retryRules.onRetry,
  requestTimeoutMs: timerMs(1),
  fetch: callback,
};

export const iamRules: Rules<IamOptions> = { credentials: either(object, callback), region: text };

const sendRules: Rules<Omit<ProduceOptions, "idempotencyKey">> = {
  // Kafka's -1 and the API's strings mean the same here.
  acks: { ...oneOf(0, 1, "all"), test: oneOf(0, 1, -1, "0", "1", "-1", "all").test },
  timeoutMs: wholeFrom(1),
  idempotent: flag,
  compression: oneOf("gzip", "none"),
  ...retryRules,
};

export const produceRules: Rules<ProduceOptions> = { idempotencyKey: notNull(text), ...sendRules };

export const appendRules: Rules<AppendOptions> = { expectedOffset: notNull(natural), ...produceRules };

export const transactionRules: Rules<TransactionRequest> = { records: list, group: object };

export const transactRules: Rules<TransactOptions> = {
  idempotencyKey: produceRules.idempotencyKey,
  timeoutMs: sendRules.timeoutMs,
  compression: sendRules.compression,
  ...retryRules,
};

export const producerRules: Rules<ProducerOptions> = {
  lingerMs: timerMs(0),
  batchBytesMax: atLeast(1),
  bufferBytesMax: atLeast(1),
  requestsMax: atLeast(1),
  onFailure: oneOf("stop", "continue"),
  ...sendRules,
};

export const fetchRules: Rules<FetchOptions> = {
  offset: notNull(either(logEnds, natural)),
  before: notNull(either(oneOf("latest"), natural)),
  maxRecords: wholeFrom(1),
  maxBytes: natural,
  waitMs: natural,
  replica: notNull(natural),
  leaderEpoch: natural,
  isolation,
  ...retryRules,
};

export const searchRules: Rules<SearchOptions> = {
  partition: either(oneOf("all"), natural),
  isolation,
  ...retryRules,
};

const readRules: Rules<ReadOptions> = {
  stopAtEnd: flag,
  limit: { ...natural, test: (value) => natural.test(value) || value === Number.POSITIVE_INFINITY },
  maxRecords: wholeFrom(1),
  isolation,
  onReset: callback,
  ...retryRules,
};

export const topicConsumerRules: Rules<TopicConsumerOptions> = {
  topic: text,
  partitions: listOf(natural),
  from: notNull(either(logEnds, natural, date)),
  ...readRules,
};

export const groupConsumerRules: Rules<GroupConsumerOptions> = {
  group: text,
  topics: listOf(text),
  assignor: oneOf("range", "roundrobin", "sticky"),
  sessionTimeoutMs: wholeFrom(1),
  reset: oneOf("earliest", "latest", "none"),
  instanceId: text,
  ...readRules,
};
