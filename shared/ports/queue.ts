export type QueueMessage = Readonly<{
  /** Messages of one group are delivered in order. At most 128 ASCII characters, without spaces. */
  group: string;
  /** Unique to one send, so that a resend of it can be dropped. Same limits as `group`. */
  id: string;
  /** Text of at most 1 MiB. */
  body: string;
}>;

/** The FIFO queue behind `acks=0`. Delivery is at least once. */
export interface Queue {
  /** Durable once it resolves. */
  send(message: QueueMessage): Promise<void>;
}
