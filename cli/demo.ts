import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CairnlogClient } from "../client/client.ts";
import { pause } from "../client/retry.ts";
import { Transport } from "../client/transport.ts";
import type { PartitionState } from "../client/types.ts";
import { startServer } from "../local/server.ts";
import type { Session } from "./session.ts";
import { interruptedExitCode, UserError } from "./user-error.ts";

export type DemoFlags = Readonly<{ seconds: number; keep?: boolean }>;

const topic = "demo";
const recordsPerRequest = 10;
const requestEveryMs = 20;
const lookEveryMs = 50;
const changeMsMax = 60_000;

export async function runDemo(session: Session, flags: DemoFlags): Promise<void> {
  const signal = session.io.catchInterrupt();
  const data = await mkdtemp(join(tmpdir(), "cairnlog-demo-"));
  try {
    const server = await startServer({ port: 0, data, brokers: 3, logLevel: "error" });
    try {
      await new Demo(session, server.url, signal).play(flags.seconds * 1000);
      if (!flags.keep || signal.aborted) return;
      session.tell(`The cluster stays at ${server.url} until Ctrl-C.`);
      await once(signal, "abort");
    } finally {
      await server.close();
    }
  } catch (error) {
    throw signal.aborted ? new UserError("Interrupted.", interruptedExitCode) : error;
  } finally {
    await rm(data, { recursive: true, force: true });
  }
}

/** Every figure that it prints is one that it has just read from the cluster or counted. */
class Demo {
  readonly #session: Session;
  readonly #url: string;
  readonly #signal: AbortSignal;
  readonly #client: CairnlogClient;
  readonly #startedAt = Date.now();
  /** The value that was acknowledged at each offset. */
  readonly #acknowledged = new Map<number | null, string>();
  #acknowledgements = 0;
  #slowestMs = 0;

  constructor(session: Session, url: string, signal: AbortSignal) {
    this.#session = session;
    this.#url = url;
    this.#signal = signal;
    this.#client = new CairnlogClient({ url });
  }

  async play(stageMs: number): Promise<void> {
    await this.#say(`Started 3 brokers. Watch them at ${this.#url}/console`);
    await this.#client.admin.createTopic({ name: topic, config: { "replica.lag.time.max.ms": 2_000 } });
    const done = new AbortController();
    const work = [this.#sendUntil(done.signal), this.#failLeader(stageMs, done.signal)];
    await Promise.allSettled(work.map((part) => part.finally(() => done.abort())));
    await Promise.all(work);
    await this.#readBack();
  }

  async #sendUntil(done: AbortSignal): Promise<void> {
    while (!done.aborted) {
      const values = Array.from({ length: recordsPerRequest }, (_, at) => `{"order":${this.#acknowledgements + at}}`);
      const sentAt = Date.now();
      const records = values.map((value) => ({ value }));
      const receipts = await this.#client.produce(topic, records, { signal: this.#signal });
      this.#slowestMs = Math.max(this.#slowestMs, Date.now() - sentAt);
      for (const [at, { offset }] of receipts.entries()) this.#acknowledged.set(offset, values[at] ?? "");
      this.#acknowledgements += receipts.length;
      await pause(requestEveryMs, done);
    }
  }

  async #failLeader(stageMs: number, done: AbortSignal): Promise<void> {
    const until = (reached: (state: PartitionState) => boolean) => this.#until(reached, done);
    const { leader: first, isr } = await until(() => true);
    await this.#say(`Topic ${topic} has one partition, led by broker ${first}. In sync: ${isr.join(", ")}.`);
    await this.#say("A producer starts writing with acks=all.");
    await pause(stageMs, done);
    await until(() => this.#acknowledgements > 0);

    await this.#setFault(first, "down");
    await this.#say(
      `Broker ${first}'s storage fails, ${this.#acknowledgements} records in. Nothing tells the cluster.`,
    );
    const elected = await until(({ leader }) => leader !== null && leader !== first);
    await this.#say(
      `Broker ${elected.leader} is elected, in epoch ${elected.leaderEpoch}. In sync: ${elected.isr.join(", ")}.`,
    );
    await pause(stageMs, done);
    const apart = await until(({ highWatermark }) => highWatermark > elected.highWatermark);
    const behind = apart.logEndOffset - (apart.replicas.find(({ broker }) => broker === first)?.logEndOffset ?? 0);
    await this.#say(`Writes go on with ${apart.isr.length} copies. Broker ${first} is ${behind} records behind.`);

    await this.#setFault(first, "none");
    await this.#say(`Broker ${first}'s storage works again.`);
    const healed = await until((state) => state.osr.length === 0);
    await this.#say(`Broker ${first} has caught up. In sync: ${healed.isr.join(", ")}.`);
    await pause(stageMs, done);
    const last = await until(() => true);
    await this.#say(`The producer stops. Broker ${last.leader} leads, in epoch ${last.leaderEpoch}.`);
  }

  async #readBack(): Promise<void> {
    let read = 0;
    let matching = 0;
    for await (const record of this.#client.consume({ topic, stopAtEnd: true, retryMs: changeMsMax })) {
      read++;
      if (this.#acknowledged.get(record.offset) === record.text()) matching++;
    }
    const acknowledged = this.#acknowledgements;
    const [lost, extra] = [acknowledged - matching, read - matching];
    await this.#session.show({ acknowledged, readBack: read, lost, extra, slowestWriteMs: this.#slowestMs }, [
      "",
      `The slowest write took ${this.#slowestMs} ms.`,
      `${acknowledged} records acknowledged, ${read} read back: ${lost} lost or moved, ${extra} doubled.`,
    ]);
    if (lost + extra > 0) throw new UserError("The log does not match what was acknowledged.");
  }

  async #until(reached: (state: PartitionState) => boolean, signal: AbortSignal): Promise<PartitionState> {
    for (const deadline = Date.now() + changeMsMax; Date.now() < deadline; await pause(lookEveryMs, signal)) {
      const state = await this.#client.admin.with({ signal }).describePartition(topic, 0);
      if (reached(state)) return state;
    }
    throw new UserError(`The cluster did not get there within ${changeMsMax / 1000} s.`);
  }

  async #setFault(broker: number | null, mode: "down" | "none"): Promise<void> {
    await new Transport({ url: this.#url }).request({
      method: "PUT",
      path: `/dev/brokers/${broker}/fault`,
      body: { mode },
    });
  }

  async #say(line: string): Promise<void> {
    const timed = `${((Date.now() - this.#startedAt) / 1000).toFixed(1).padStart(5)} s  ${line}`;
    if (this.#session.flags.json) this.#session.tell(timed);
    else await this.#session.print(timed);
  }
}
