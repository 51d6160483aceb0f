import type { ErrorCode } from "../shared/errors.ts";
import { Admin, groupPath } from "./admin.ts";
import { CairnlogError, hasCode } from "./errors.ts";
import type { RetryOptions } from "./retry.ts";
import { route, type Transport } from "./transport.ts";
import type { Assignor, Isolation, Position, PositionReset, TopicPartition, WireRecord } from "./types.ts";

export type JoinOptions = Readonly<{
  group: string;
  topics: readonly string[];
  /** Default `sticky`. */
  assignor?: Assignor;
  /** How long the group waits for a member that has gone silent. Default 45,000. */
  sessionTimeoutMs?: number;
  /** Where to go with no committed offset, or with one that has left the log. Default `earliest`. */
  reset?: "earliest" | "latest" | "none";
  /** Kafka's `group.instance.id`. After a restart the member takes its own place at once, and any old self is fenced. */
  instanceId?: string;
}>;

export type PollRequest = Readonly<{
  commit?: readonly Position[];
  positions?: readonly Position[];
  maxRecords?: number;
  waitMs?: number;
  isolation?: Isolation;
}>;

export type Polled = Readonly<{
  generation: number;
  paused: boolean;
  assignment: readonly TopicPartition[];
  records: readonly (TopicPartition & WireRecord)[];
  positions: readonly Required<Position>[];
  consumed: readonly (Required<Position> & Readonly<{ from: number }>)[];
  resets: readonly PositionReset[];
  rejected: readonly TopicPartition[];
  unavailable: readonly (TopicPartition & Readonly<{ code: ErrorCode; detail: string }>)[];
}>;

type Listeners = Pick<RetryOptions, "onRetry"> &
  Readonly<{ onReset?: (reset: PositionReset) => void; isolation?: Isolation }>;

export const labelOf = ({ topic, partition }: TopicPartition): string => `${topic}/${partition}`;

const defaultSessionTimeoutMs = 45_000;
/** So that two heartbeats can be lost. */
const heartbeatsPerSession = 3;

/** One member's stay in a group, and how far it has processed each partition. */
export class Membership {
  readonly id: string;
  readonly heartbeatMs: number;
  /** Once true, the group has dropped this member and its partitions may be another's. */
  expired = false;
  readonly #transport: Transport;
  readonly #options: JoinOptions & Listeners;
  #processed = new Map<string, Position>();
  /** Partitions that were reset or taken away since the last poll for records. */
  readonly #fenced = new Set<string>();
  /** Calls go one after another, so that an older commit never lands on a newer. */
  #lastCall: Promise<unknown> = Promise.resolve();
  #lastCalledAt = Date.now();
  #beating: Promise<void> | undefined;

  private constructor(transport: Transport, options: JoinOptions & Listeners, id: string) {
    this.#transport = transport;
    this.#options = options;
    this.id = id;
    this.heartbeatMs = Math.floor((options.sessionTimeoutMs ?? defaultSessionTimeoutMs) / heartbeatsPerSession);
  }

  static async join(transport: Transport, options: JoinOptions & Listeners, retry: RetryOptions): Promise<Membership> {
    const { group, topics, assignor, sessionTimeoutMs, reset, instanceId } = options;
    const body = { topics, assignor, sessionTimeoutMs, reset, instanceId };
    // A join whose answer was lost leaves a silent member behind, which times out.
    const call = { method: "POST", path: `${groupPath(group)}/members`, body, repeat: "always" } as const;
    const { memberId } = await transport.request<{ memberId: string }>(call, retry);
    return new Membership(transport, options, memberId);
  }

  get processed(): readonly Position[] {
    return [...this.#processed.values()];
  }

  owns(partition: TopicPartition): boolean {
    return !this.expired && !this.#fenced.has(labelOf(partition));
  }

  /** Marks everything before `offset` as processed. The next call commits it. */
  advance(partition: TopicPartition, offset: number): void {
    const position = this.#processed.get(labelOf(partition));
    if (position) this.#processed.set(labelOf(partition), { ...position, offset });
  }

  /** Commits, lets go of partitions that are to move, and reads on. Undefined if the member has expired. */
  async poll(maxRecords: number, waitMs: number, retry: RetryOptions): Promise<Polled | undefined> {
    const polled = await this.read(maxRecords, waitMs, retry);
    if (!polled) return undefined;
    this.#fenced.clear();
    this.#processed = new Map(polled.positions.map((position) => [labelOf(position), position]));
    for (const record of polled.records.toReversed()) this.advance(record, record.offset);
    return polled;
  }

  /** A poll that remembers no position. If only this is called, each reads from the group's committed offsets. */
  async read(maxRecords: number, waitMs: number, retry: RetryOptions): Promise<Polled | undefined> {
    const { isolation } = this.#options;
    const polled = await this.#call({ positions: this.processed, maxRecords, waitMs, isolation }, retry);
    for (const { topic, partition, code, detail } of polled?.unavailable ?? []) {
      this.#options.onRetry?.(new CairnlogError(code, `${topic}-${partition}: ${detail}`, { retriable: true }));
    }
    return polled;
  }

  /** Commits and renews the membership, keeping every partition. */
  async commit(retry: RetryOptions): Promise<void> {
    const polled = await this.#call({ maxRecords: 0 }, retry);
    for (const partition of polled?.rejected ?? []) this.#fenced.add(labelOf(partition));
  }

  get heartbeatDue(): boolean {
    return Date.now() - this.#lastCalledAt >= this.heartbeatMs;
  }

  /** Gives the function that stops them. */
  startHeartbeats(): () => void {
    const timer = setInterval(() => this.heartbeat(), this.heartbeatMs);
    // A loop that was abandoned must not keep the process alive.
    Object(timer).unref?.();
    return () => clearInterval(timer);
  }

  /** Never rejects: a fault that lasts is met again by the next poll. */
  heartbeat(): Promise<void> {
    this.#beating ??= this.commit({ retryMs: this.heartbeatMs, signal: AbortSignal.timeout(this.heartbeatMs * 2) })
      .catch(() => {})
      .finally(() => {
        this.#beating = undefined;
      });
    return this.#beating;
  }

  /** Never rejects: a member that could not leave times out. */
  async leave(retry: RetryOptions): Promise<void> {
    await new Admin(this.#transport, retry).removeGroupMember(this.#options.group, this.id).catch(() => {});
  }

  #call(request: PollRequest, retry: RetryOptions): Promise<Polled | undefined> {
    const call = this.#lastCall.then(async () => {
      if (this.expired) return undefined;
      this.#lastCalledAt = Date.now();
      const path = groupPath(this.#options.group) + route`/members/${this.id}/poll`;
      const body = { ...request, commit: this.processed };
      try {
        const polled = await this.#transport.request<Polled>(
          { method: "POST", path, query: { encoding: "utf8" }, body, repeat: "always" },
          retry,
        );
        for (const reset of polled.resets) this.#options.onReset?.(reset);
        return polled;
      } catch (error) {
        if (!hasCode(error, "UNKNOWN_MEMBER_ID", "UNKNOWN_GROUP")) throw error;
        this.expired = true;
        return undefined;
      }
    });
    this.#lastCall = call.catch(() => {});
    return call;
  }
}
