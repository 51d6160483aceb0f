export const defaultLimits = {
  /** Over all nodes' ports. A client opens one or two to each node. */
  connectionsMax: 2000,
  /** Clients send at most 1 MiB by default. This leaves room for those that raise it, and for many partitions. */
  frameBytesMax: 32 * 1024 * 1024,
  /** Started and not yet answered, on one connection. */
  requestsInFlightMax: 64,
  /** From accepting a connection, including the TLS handshake. */
  authenticationMsMax: 10_000,
  /** How often a connection's password is checked again. */
  recheckMs: 10_000,
  /** How long a connection outlives the last successful check, when the keys cannot be read. */
  unconfirmedMsMax: 5 * 60_000,
  /** Kafka's connections.max.idle.ms. An idle connection is closed after one to two such periods. */
  idleMs: 10 * 60_000,
  /** For one request to arrive once it has begun, and for one answer to be taken. Clients give up after 30 s. */
  transferMsMax: 60_000,
  /** For the requests in hand to finish once a connection is closing. */
  closeMsMax: 10_000,
};

export type Limits = Readonly<typeof defaultLimits>;

/**
 * The largest frame before authentication. A frame this small is also read when memory is short, if its connection has
 * nothing else in hand, so that producers cannot starve a group of its heartbeats.
 */
export const smallFrameBytes = 16 * 1024;
