import type { Context } from "../../shared/ports/context.ts";
import { objectsOf } from "../../shared/ports/context.ts";
import { assignedTo, type BrokerFault, type BrokerId, type Head } from "../../shared/protocol/head.ts";
import { encodeDocument } from "../../shared/store/objects/document.ts";
import { probeKey } from "../../shared/store/objects/object-keys.ts";
import {
  type BrokerStatus,
  type Cluster,
  readCluster,
  reviseCluster,
  statusOf,
  withHealth,
} from "../../shared/store/table/brokers.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { timedOut, within } from "../../shared/waiting.ts";

/** The default lag time. A topic with a shorter one holds the same test write to a stricter limit. */
const probeMsMax = 10_000;
/** How long an answer is reused, so that a pass over many partitions costs a few test writes, not thousands. */
const freshMs = 500;

const noAnswer = (waitMs: number) => new StoreError("unknown", `no answer within ${waitMs} ms`);

const probeBytes = encodeDocument("test write", {});

/** `error` is null if the store took the write, or is only busy. */
type Probe = { startedAt: number; endedAt?: number; error: Promise<StoreError | null> };

/**
 * What one run of a function knows about the brokers: what the table says of them, and what test writes show. When the
 * fault may be the function's own, these methods reject, so that a faulty function cannot change the ISR or the leader.
 */
export class Liveness {
  readonly #ctx: Context;
  readonly #probes = new Map<BrokerId, Probe>();
  #cluster: Readonly<{ readAt: number; value: Cluster }> | undefined;

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  async statuses(): Promise<(broker: BrokerId) => BrokerStatus> {
    const readAt = this.#ctx.clock.now();
    if (!this.#cluster || readAt - this.#cluster.readAt > freshMs) {
      this.#cluster = { readAt, value: await readCluster(this.#ctx) };
    }
    const { value } = this.#cluster;
    return (broker) => statusOf(value, broker);
  }

  /** Why the broker cannot take part in this partition, or null when it can. */
  async fault(head: Head, broker: BrokerId, lagMsMax = head.settings.lagMsMax): Promise<string | null> {
    if ((await this.statuses())(broker).state === "offline") return `broker ${broker} is set offline`;
    const error = await this.#storeFault(broker, Math.min(lagMsMax, probeMsMax));
    return error && `broker ${broker} failed a test write: ${error.message}`;
  }

  /**
   * The reason for each replica that cannot be elected. `failed` is a known failure, so that broker is not tested
   * again.
   */
  async faults(head: Head, failed?: BrokerFault): Promise<BrokerFault[]> {
    await this.statuses();
    const faults = await Promise.all(
      assignedTo(head).map(async (broker) => {
        const reason = broker === failed?.broker ? failed.reason : await this.fault(head, broker);
        return reason === null ? [] : [{ broker, reason }];
      }),
    );
    return faults.flat();
  }

  /** Stores what the test write shows, which has the sweep reconcile the broker's partitions whenever that changes. */
  async record(broker: BrokerId): Promise<void> {
    const error = await this.#storeFault(broker, probeMsMax);
    const value = await reviseCluster(this.#ctx, (cluster) => withHealth(cluster, broker, error?.message ?? null));
    this.#cluster = { readAt: this.#ctx.clock.now(), value };
  }

  /**
   * A store that does not answer counts as failed only if another store does answer. Otherwise this function's own
   * network may be at fault.
   */
  async requireAnotherStore(silent: BrokerId, cause: string): Promise<void> {
    const answers = [...this.#ctx.brokers.keys()]
      .filter((broker) => broker !== silent)
      .map(async (broker) => {
        const error = await this.#probe(broker).error;
        if (error && error.failure !== "refused") throw error;
      });
    await Promise.any(answers).catch(() => {
      throw new StoreError("unreachable", `no broker's store can be reached: ${cause}`);
    });
  }

  async #storeFault(broker: BrokerId, allowedMs: number): Promise<StoreError | null> {
    const { clock } = this.#ctx;
    const probe = this.#probe(broker);
    const tookMs = () => (probe.endedAt ?? clock.now()) - probe.startedAt;
    const answer = await within(clock, allowedMs - tookMs(), probe.error);
    const error = answer === timedOut || tookMs() > allowedMs ? noAnswer(allowedMs) : answer;
    if (error?.failure === "local") throw error;
    if (error && error.failure !== "refused") await this.requireAnotherStore(broker, error.message);
    return error;
  }

  #probe(broker: BrokerId): Probe {
    const { clock } = this.#ctx;
    const known = this.#probes.get(broker);
    // A slow answer is kept for as long as it took, or a hung broker would be waited for over and over.
    const endedAt = known?.endedAt ?? clock.now();
    if (known && clock.now() - endedAt <= Math.max(freshMs, endedAt - known.startedAt)) return known;
    const probe: Probe = {
      startedAt: clock.now(),
      error: within(clock, probeMsMax, this.#testWrite(broker)).then((error) => {
        probe.endedAt = clock.now();
        return error === timedOut ? noAnswer(probeMsMax) : error;
      }),
    };
    this.#probes.set(broker, probe);
    return probe;
  }

  async #testWrite(broker: BrokerId): Promise<StoreError | null> {
    const write = () => attempt(objectsOf(this.#ctx, broker).put(probeKey, probeBytes));
    let error = await write();
    // One stray server error must not move a leader.
    if (error instanceof StoreError && error.failure === "unknown") error = await write();
    // A store that throttles is alive.
    return error instanceof StoreError && error.failure !== "throttled" ? error : null;
  }
}
