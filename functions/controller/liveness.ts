import type { Context } from "../../shared/ports/context.ts";
import { attempt, StoreError } from "../../shared/ports/store-error.ts";
import { assignedTo, type BrokerId, type Head } from "../../shared/protocol/head.ts";
import {
  type BrokerStatus,
  type Cluster,
  objectsOf,
  readCluster,
  reviseCluster,
  statusOf,
  withHealth,
} from "../../shared/store/brokers.ts";
import { encodeDocument } from "../../shared/store/document.ts";
import { probeKey } from "../../shared/store/object-keys.ts";
import { timedOut, within } from "../../shared/waiting.ts";

/** The default lag time. A topic with a shorter one judges the same test write more strictly. */
const probeMsMax = 10_000;
/** How long an answer is reused, so that a pass over many partitions costs a few test writes, not thousands. */
const freshMs = 500;

const probeBytes = encodeDocument({});

type Probe = { startedAt: number; endedAt?: number; error: Promise<string | null> };

/** What one run of a function knows about the brokers: what the table says of them, and what test writes show. */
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
  async fault(head: Head, broker: BrokerId): Promise<string | null> {
    if ((await this.statuses())(broker).state === "offline") return `broker ${broker} is set offline`;
    return this.storeFault(broker, head.settings.lagMsMax);
  }

  async storeFault(broker: BrokerId, lagMsMax: number): Promise<string | null> {
    const { clock } = this.#ctx;
    const allowedMs = Math.min(lagMsMax, probeMsMax);
    const probe = this.#probe(broker);
    const tookMs = () => (probe.endedAt ?? clock.now()) - probe.startedAt;
    const error = await within(clock, allowedMs - tookMs(), probe.error);
    if (error === timedOut || tookMs() > allowedMs)
      return `broker ${broker} did not finish a test write in ${allowedMs} ms`;
    return error === null ? null : `broker ${broker} failed a test write: ${error}`;
  }

  /** The replicas that may be elected. `failed` is known not to be one, which saves waiting for it again. */
  async live(head: Head, failed?: BrokerId): Promise<BrokerId[]> {
    await this.statuses();
    const candidates = assignedTo(head).filter((broker) => broker !== failed);
    const faults = await Promise.all(candidates.map((broker) => this.fault(head, broker)));
    return candidates.filter((_, index) => faults[index] === null);
  }

  /** Stores what the test write shows, which has the sweep review the broker's partitions whenever that changes. */
  async record(broker: BrokerId): Promise<void> {
    const error = await this.#probe(broker).error;
    const value = await reviseCluster(this.#ctx, (cluster) => withHealth(cluster, broker, error));
    this.#cluster = { readAt: this.#ctx.clock.now(), value };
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
        return error === timedOut ? `no answer within ${probeMsMax} ms` : error;
      }),
    };
    this.#probes.set(broker, probe);
    return probe;
  }

  async #testWrite(broker: BrokerId): Promise<string | null> {
    const write = () => attempt(objectsOf(this.#ctx, broker).put(probeKey, probeBytes));
    let error = await write();
    // One stray server error must not move a leader.
    if (error instanceof StoreError && error.failure === "unknown") error = await write();
    // A store that throttles is alive.
    return error instanceof StoreError && error.failure !== "throttled" ? error.message : null;
  }
}
