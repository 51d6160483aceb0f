import { Admin } from "./admin.ts";
import { endOf, type ReadOptions } from "./consumer.ts";
import { type JoinOptions, labelOf } from "./membership.ts";
import type { RetryOptions } from "./retry.ts";
import type { Transport } from "./transport.ts";
import type { Position } from "./types.ts";

/** While it waits for the end, another member may be the one to reach it. */
export const endingPollMs = 500;

/** For `stopAtEnd`: the ends of the partitions that a group has yet to reach. */
export class GroupEnds {
  readonly #transport: Transport;
  readonly #group: string;
  readonly #ends = new Map<string, number>();

  private constructor(transport: Transport, group: string) {
    this.#transport = transport;
    this.#group = group;
  }

  static async read(transport: Transport, options: ReadOptions & JoinOptions): Promise<GroupEnds> {
    const ends = new GroupEnds(transport, options.group);
    for (const topic of options.topics) {
      for (const state of (await new Admin(transport, options).describeTopic(topic)).partitions) {
        const end = endOf(state, options.isolation);
        if (state.logStartOffset < end) ends.#ends.set(labelOf({ topic, partition: state.partition }), end);
      }
    }
    return ends;
  }

  /** Strikes off the ends that this member has reached and, if it is idle, those that others have. */
  async areReached(own: readonly Position[], isIdle: boolean, retry: RetryOptions): Promise<boolean> {
    const strike = (position: Position, end = this.#ends.get(labelOf(position)) ?? 0) => {
      if (position.offset >= end) this.#ends.delete(labelOf(position));
    };
    for (const position of own) strike(position);
    if (this.#ends.size > 0 && isIdle) {
      const { offsets } = await new Admin(this.#transport, retry).describeGroup(this.#group);
      for (const committed of offsets) {
        strike(committed);
        // A cut can leave the log shorter than it was.
        strike(committed, committed.highWatermark);
      }
    }
    return this.#ends.size === 0;
  }
}
