import { frontUnitsOf, handlerMs, memoryGib } from "../../cli/cost/usage.ts";
import { createTopic } from "../../engine/admin/topics.ts";
import { GroupCommit } from "../../engine/leader/group-commit/group-commit.ts";
import { onTableChanges } from "../../engine/push/push.ts";
import { Keyring } from "../../engine/service/keyring.ts";
import { reportingTable } from "../../server/reporting-table.ts";
import { ChangeWatcher } from "../../server/watcher.ts";
import { PollingWatcher } from "../../shared/aws/polling-watcher.ts";
import { createCaches, sliceCacheBytes } from "../../shared/ports/caches.ts";
import type { Context } from "../../shared/ports/context.ts";
import { readTopicAhead } from "../../shared/store/table/topics.ts";
import { defaultTuning } from "../../shared/tuning.ts";
import { pushRig } from "../../test/groups/push-rig.ts";
import type { Call } from "../../test/simulator/kernel/call.ts";
import { Cluster, type Work } from "../../test/simulator/kernel/cluster.ts";
import type { Instance, Invocation } from "../../test/simulator/kernel/invocation.ts";
import { pumpControllerStream, pumpStream, pumpSweeps, pumpTasks } from "../../test/simulator/kernel/pumps.ts";
import { RandomSource } from "../../test/simulator/kernel/random-source.ts";
import { ItemLimits } from "./item-limits.ts";
import { LatencyModel, type Storage } from "./latency-model.ts";
import { Meter, processRole, writeUnitsOf } from "./meter.ts";

export type Layout = Readonly<{
  storage: Storage;
  direct: boolean;
  /** Each stored byte stands for this many, so that hours of large batches fit in memory. */
  byteScale?: number;
}>;

/** The simulator's cluster with AWS's latencies, limits and billing, and no faults. */
export class Deployment extends Cluster {
  readonly latency: LatencyModel;
  readonly meter: Meter;
  readonly byteScale: number;
  /** The time that functions of every role have run for. */
  busyMs = 0;
  readonly #limits = new ItemLimits();
  readonly #keyrings = new WeakMap<Instance, Keyring>();
  #key = "";

  constructor({ storage, direct, byteScale = 1 }: Layout) {
    const sizes = ["segmentBytesMax", "sealAfterBytes", "packBytesMax"] as const;
    const tuning = Object.fromEntries(sizes.map((name) => [name, defaultTuning[name] / byteScale]));
    super({ direct, tuning, warm: true });
    this.byteScale = byteScale;
    this.latency = new LatencyModel(new RandomSource(1), storage);
    this.meter = new Meter(this.table, byteScale);
    this.options.latencyMs = (call) => this.#latencyOf(call);
    this.options.coldStartMs = () => this.latency.draw("coldStart");
    this.callObservers.push((call, result) => this.#limits.settle(call, this.meter.count(call, result), this.now));
  }

  /** The stream, the sweep and the controller's tasks. */
  startBackground(): void {
    const delivery = (name: "stream" | "laterInvoke") => ({ delayMs: () => this.latency.draw(name), copies: () => 1 });
    pumpControllerStream(this, delivery("stream"));
    pumpTasks(this, delivery("laterInvoke"));
    pumpSweeps(this, delivery("laterInvoke"));
  }

  /** A push consumer whose handler takes `handlerMs`. The handler's own function is its owner's cost, and is not metered. */
  startPush(group: string, topic: string, onRecords: (count: number) => void): void {
    const delivery = (name: "stream" | "laterInvoke") => ({ delayMs: () => this.latency.draw(name), copies: () => 1 });
    const rig = pushRig(this, delivery("laterInvoke"), { group, topics: [topic] }, async ({ records }) => {
      await this.sleep(handlerMs);
      onRecords(Object.values(records).flat().length);
    });
    pumpStream(this, "push", delivery("stream"), (ctx, changes, caller) =>
      onTableChanges(rig.contextOf(ctx, caller), changes),
    );
    rig.pumpSweeps();
  }

  /** A long-lived process, which writes every copy itself. It is paid for by the hour, so only its calls are metered. */
  startProcess(windowMs: number): Promise<Context> {
    const started = new Promise<Context>((resolve) => {
      const live = ({ followers: _, ...ports }: Context) => {
        const watcher = new ChangeWatcher(ports.clock, { isShared: true });
        const table = reportingTable(ports.table, ports.clock, (key, item) => watcher.changed(key, item));
        const ctx = { ...ports, table, watcher, caches: createCaches(undefined, sliceCacheBytes / this.byteScale) };
        resolve({ ...ctx, groupCommit: new GroupCommit(ctx, { windowMs }) });
        return new Promise(() => {});
      };
      this.spawn(super.invoke(processRole, live));
    });
    return this.run(started);
  }

  /** Also makes the scoped key that requests carry. */
  async addTopic(name: string, partitions = 1, config: Record<string, unknown> = {}): Promise<void> {
    await this.call((ctx) => createTopic(ctx, { name, partitions, config }));
    const fields = { name: "bench", scopes: [], inUrl: false, createdBy: "bench", expiresAt: null };
    this.#key ||= (await this.call((ctx) => new Keyring(ctx).issue(fields))).key;
  }

  /**
   * A request through the HTTP API. `tookMs` runs from the start of the function, which first checks the key and, as
   * the app does for a produce, reads `producesTo` meanwhile.
   */
  async request<T>(work: (ctx: Context) => Promise<T>, bytesOf: (answer: T) => number, producesTo?: string) {
    await this.sleep(this.latency.draw("front") + this.latency.draw("invoke"));
    const served = await this.invoke("api", async (ctx, { instance }) => {
      const startedAt = this.now;
      const keyring = this.#keyrings.get(instance) ?? new Keyring(ctx);
      this.#keyrings.set(instance, keyring);
      const readsAhead = producesTo && keyring.mustRead(this.#key);
      const [key] = await Promise.all([keyring.recognise(this.#key), readsAhead && readTopicAhead(ctx, producesTo)]);
      if (!key) throw new Error("The benchmark's key was refused");
      return { answer: await work(ctx), tookMs: this.now - startedAt };
    });
    const bytes = bytesOf(served.answer) * this.byteScale;
    this.meter.usage.requests++;
    this.meter.usage.frontUnits += frontUnitsOf(bytes);
    this.meter.usage.frontBytes += bytes;
    return served;
  }

  override invoke<T>(role: string, work: Work<T>, parent?: Invocation): Promise<T> {
    if (role === "handler") return super.invoke(role, work, parent);
    const metered: Work<T> = (ctx, invocation) => {
      const startedAt = this.now;
      // A deployed function polls for changes.
      return work({ ...ctx, watcher: new PollingWatcher(ctx.clock) }, invocation).finally(() => {
        const tookMs = this.now - startedAt;
        this.busyMs += tookMs;
        this.meter.usage.invocations++;
        this.meter.usage.waitingGibSeconds += (memoryGib[role === "controller" ? role : "other"] * tookMs) / 1000;
      });
    };
    return super.invoke(role, metered, parent);
  }

  #latencyOf(call: Call): number {
    const drawnMs = this.latency.of(call, this.meter.trueBytes(call.key, this.#bytesOf(call)));
    if (call.service !== "table") return drawnMs;
    const units = call.op === "update" ? writeUnitsOf(this.table.get({ pk: call.key, sk: call.sk ?? "" })) : 1;
    return Math.max(drawnMs, this.#limits.book(call, units, this.now));
  }

  #bytesOf({ op, bytes, broker, key, range }: Call): number {
    if (op !== "get" || broker === undefined) return bytes?.length ?? 0;
    const whole = this.objectsOf(broker).get(key)?.length ?? 0;
    return range ? Math.min(whole, range.end - range.start) : whole;
  }
}
