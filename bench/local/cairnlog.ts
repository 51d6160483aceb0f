import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { Agent, type IncomingMessage, type OutgoingHttpHeaders, request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { decodeRecords, encodeBatch, splitBatches } from "../../shared/kafka/batch.ts";
import { Api, batchType, eventually, range } from "../../test/http/api.ts";
import { startChildServer } from "../../test/support/server.ts";
import { type Counted, type Failure, pace, type System, type Workload } from "./system.ts";

const requestMsMax = 60_000;
/** Longer than any of the server's deadlines. */
const hangMs = 60_000;

export const partitionOf = (topic: string): string => `/v1/topics/${topic}/partitions/0`;

/** The real local server as a child process, on its defaults, for as long as `work` takes. */
export async function withCairnlog<T>(values: Uint8Array, work: (system: Cairnlog) => Promise<T>): Promise<T> {
  const server = await startChildServer();
  const agent = new Agent({ keepAlive: true });
  try {
    return await work(new Cairnlog(server, agent, values));
  } finally {
    agent.destroy();
    await server.close();
  }
}

/** Kafka batches over plain HTTP. Like Kafka's client, it builds and checks each batch inside the measured time. */
export class Cairnlog implements System {
  readonly api: Api;
  readonly pid: number;
  readonly #data: string;
  readonly #agent: Agent;
  readonly #values: Uint8Array;

  constructor(
    { url, data, pid }: Readonly<{ url: string; data: string; pid(): number }>,
    agent: Agent,
    values: Uint8Array,
  ) {
    this.api = new Api({ url });
    this.pid = pid();
    this.#data = data;
    this.#agent = agent;
    this.#values = values;
  }

  async createTopic(): Promise<string> {
    return (await this.api.createTopic({ assignment: [[1, 2, 3]], config: { "min.insync.replicas": 2 } })).name;
  }

  async deleteTopic(topic: string): Promise<void> {
    await this.api.ok("DELETE", `/v1/topics/${topic}`);
    await this.purged(topic);
  }

  /** Waits for a deleted topic's files to go, which would otherwise slow the next measure. */
  async purged(topic: string): Promise<void> {
    // A seal that is under way may leave a few segments behind, so only the many active objects are waited for.
    const paths = () => readdirSync(join(this.#data, "brokers"), { recursive: true, encoding: "utf8" });
    const isLeft = (path: string) => path.includes(topic) && path.includes("active");
    await eventually(() => assert(!paths().some(isLeft), `${topic} was never purged`));
  }

  async setFault(broker: number, fault: Readonly<{ mode: string; delayMs?: number }>): Promise<void> {
    await this.api.ok("PUT", `/dev/brokers/${broker}/fault`, fault);
  }

  /** One request, never retried. Gives the offset after the batch. */
  async send(topic: string, count = 1, recordBytes = pace.recordBytes): Promise<number> {
    const timestamp = Date.now();
    const records = range(count).map((at) => {
      const value = this.#values.subarray(at * recordBytes, (at + 1) * recordBytes);
      return { key: null, value, headers: [], timestamp };
    });
    const { bytes } = encodeBatch(records, { codec: "uncompressed" });
    const headers = { "content-type": batchType, "idempotency-key": randomUUID() };
    const response = await this.#call(`${partitionOf(topic)}/records?acks=all`, headers, bytes);
    return JSON.parse((await bodyOf(response)).toString()).baseOffset + count;
  }

  async produce(topic: string, { producers, records, recordBytes, ms }: Workload): Promise<Counted> {
    const send = () => this.send(topic, records, recordBytes);
    const start = Math.max(...(await Promise.all(range(producers).map(send))));
    let [acknowledged, end] = [0, start];
    const began = performance.now();
    const loop = async () => {
      for (; performance.now() - began < ms; acknowledged += records) end = Math.max(await send(), end);
    };
    await Promise.all(range(producers).map(loop));
    assert.equal(end - start, acknowledged, "the log grew by what was acknowledged");
    return { records: acknowledged, ms: performance.now() - began };
  }

  async settle(topic: string): Promise<void> {
    await this.api.maintain(partitionOf(topic));
  }

  async read(topic: string): Promise<Counted> {
    const { highWatermark } = await this.api.get(partitionOf(topic));
    const began = performance.now();
    let records = 0;
    for (let fetching: Promise<IncomingMessage> | undefined = this.#fetch(topic, 0); fetching; ) {
      const response: IncomingMessage = await fetching;
      const next = Number(response.headers["cairnlog-next-offset"]);
      // As in Kafka's consumer, the next fetch is under way while this one is opened.
      fetching = next < highWatermark ? this.#fetch(topic, next) : undefined;
      records += await recordsIn(response);
    }
    assert.equal(records, highWatermark);
    return { records, ms: performance.now() - began };
  }

  /** How many records one fetch gives, waiting for them if need be. */
  async fetchOnce(topic: string, offset: number): Promise<number> {
    return recordsIn(await this.#fetch(topic, offset));
  }

  async deliver(topic: string, ms: number): Promise<number[]> {
    const latencies: number[] = [];
    let end = await this.send(topic);
    for (const began = performance.now(); performance.now() - began < ms; ) {
      const arriving = this.fetchOnce(topic, end).then((records) => {
        assert.equal(records, 1);
        return performance.now();
      });
      await sleep(pace.pauseMs);
      const sent = performance.now();
      const [arrived, offset] = await Promise.all([arriving, this.send(topic)]);
      latencies.push(arrived - sent);
      end = offset;
    }
    return latencies;
  }

  /** The longest wait of a producer while the leader's store fails. The store is left failing. */
  async stall(topic: string, failure: Failure): Promise<Readonly<{ stallMs: number; broker: number }>> {
    const { leader: broker } = await this.api.reaches(partitionOf(topic), { isr: [1, 2, 3] });
    let end = await this.send(topic);
    let stallMs = 0;
    const steadily = async () => {
      for (let acks = 0; acks < pace.steadyAcks; acks++) {
        await sleep(pace.pauseMs);
        const sent = performance.now();
        assert.equal(await this.send(topic), ++end, "no record was lost or doubled");
        stallMs = Math.max(stallMs, performance.now() - sent);
      }
    };
    await steadily();
    const fault = failure === "crash" ? { mode: "down" } : { mode: "slow", delayMs: hangMs };
    await Promise.all([this.setFault(broker, fault), steadily()]);
    await steadily();
    assert.notEqual((await this.api.get(partitionOf(topic))).leader, broker, "the failure led to an election");
    return { stallMs, broker };
  }

  #fetch(topic: string, offset: number): Promise<IncomingMessage> {
    const query = `offset=${offset}&maxRecords=10000&waitMs=20000`;
    return this.#call(`${partitionOf(topic)}/records?${query}`, { accept: batchType });
  }

  /** Not `fetch`, whose streams would take much of the processor that the server shares. */
  #call(path: string, headers: OutgoingHttpHeaders, body?: Uint8Array): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      const options = { method: body ? "POST" : "GET", headers, agent: this.#agent, timeout: requestMsMax };
      const call = request(this.api.target.url + path, options, resolve).on("error", reject);
      call.on("timeout", () => call.destroy(new Error(`${path} gave no answer`))).end(body);
    });
  }
}

async function bodyOf(response: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  for await (const chunk of response) chunks.push(chunk);
  const body = Buffer.concat(chunks);
  if (response.statusCode !== 200) throw new Error(`The server gave ${response.statusCode}: ${body}`);
  return body;
}

async function recordsIn(response: IncomingMessage): Promise<number> {
  return splitBatches(await bodyOf(response)).reduce((sum, batch) => sum + decodeRecords(batch).length, 0);
}
