import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

/** A running service. `url` has no trailing slash, and may have a path prefix. */
export type Target = { url: string; key?: string };

export type Send = { json?: unknown; body?: unknown; headers?: Record<string, string>; key?: string | null };

export const batchType = "application/vnd.cairnlog.batch";

export const uniqueName = (stem = "t") => `${stem}-${randomBytes(5).toString("hex")}`;

export const range = (count: number, from = 0) => Array.from({ length: count }, (_, index) => from + index);

/** Repeats `check` until it stops throwing. The bound is only there to end a hang. */
export async function eventually<T>(check: () => Promise<T> | T, timeoutMs = 100_000): Promise<T> {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = 20; ; pauseMs = Math.min(500, pauseMs * 1.3)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(pauseMs);
  }
}

/** Plain HTTP, with no retries: what a test sees is what the service said. */
export class Api {
  readonly #target: () => Target;
  readonly #fetch: typeof fetch;

  constructor(target: Target | (() => Target), fetcher: typeof fetch = fetch) {
    this.#target = typeof target === "function" ? target : () => target;
    this.#fetch = fetcher;
  }

  get target() {
    return this.#target();
  }

  withKey(key: string) {
    return new Api(() => ({ ...this.target, key }), this.#fetch);
  }

  async send(method: string, path: string, { json, body, headers, key = this.target.key }: Send = {}) {
    const response = await this.#fetch(this.target.url + path, {
      method,
      body: json === undefined ? body : JSON.stringify(json),
      headers: {
        ...(key && { authorization: `Bearer ${key}` }),
        ...(json !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      duplex: "half",
    });
    const bytes = Buffer.from(await response.arrayBuffer());
    const isJson = /json/.test(response.headers.get("content-type") ?? "");
    const text = bytes.toString();
    return {
      status: response.status,
      headers: response.headers,
      bytes,
      text,
      body: isJson && text ? JSON.parse(text) : undefined,
    };
  }

  /** The body of an answer that must be a success. */
  async ok(method: string, path: string, json?: unknown, options: Send = {}) {
    const answer = await this.send(method, path, { json, ...options });
    assert(answer.status < 207, `${method} ${path} gave ${answer.status}: ${answer.text.slice(0, 500)}`);
    return answer.body;
  }

  get(path: string) {
    return this.ok("GET", path);
  }

  /** Every item of a paged list. */
  async list(path: string, field: string) {
    const items = [];
    let cursor = "";
    do {
      const page = await this.get(cursor ? `${path}${path.includes("?") ? "&" : "?"}cursor=${cursor}` : path);
      items.push(...page[field]);
      cursor = page.nextCursor;
    } while (cursor);
    return items;
  }

  async createTopic(fields: Record<string, unknown> = {}) {
    const created = await this.ok("POST", "/v1/topics", { name: uniqueName(), ...fields });
    const T = `/v1/topics/${created.name}`;
    return { name: created.name as string, T, P: `${T}/partitions/0`, created };
  }

  /** Appends one record for each value to a partition. */
  append(P: string, values: readonly unknown[], query = "") {
    return this.ok(
      "POST",
      `${P}/records${query}`,
      values.map((value) => ({ value })),
    );
  }

  /** Every committed record of a partition. `query` is like `&replica=2`. */
  async readAll(P: string, query = "") {
    const records = [];
    for (let offset = "earliest"; ; ) {
      const page = await this.get(`${P}/records?offset=${offset}&maxRecords=2000${query}`);
      records.push(...page.records);
      if (page.nextOffset >= page.highWatermark) return records;
      // A replica that is catching up serves less than the high watermark.
      assert.notEqual(String(page.nextOffset), offset, `${P}${query} ends at ${offset}, below ${page.highWatermark}`);
      offset = String(page.nextOffset);
    }
  }

  async values(P: string, query = "") {
    return (await this.readAll(P, query)).map((record) => record.value);
  }

  /** Waits for a partition's state to have these fields. `isr` and `osr` compare in any order. */
  reaches(P: string, wanted: Record<string, unknown>) {
    return eventually(async () => {
      const state = await this.get(P);
      const sorted = { ...state, isr: state.isr.toSorted(), osr: state.osr.toSorted() };
      assert.deepEqual(sorted, { ...sorted, ...wanted });
      return state;
    });
  }

  maintain(P: string) {
    return eventually(async () => {
      const state = await this.ok("POST", `${P}/maintenance`);
      assert.equal(state.done, true);
      return state;
    });
  }
}

/** Checks that an answer is a well-formed problem with this status and code, whose detail matches. */
export function assertProblem(answer: Awaited<ReturnType<Api["send"]>>, status: number, code: string, detail = /./) {
  const { body } = answer;
  assert.deepEqual([answer.status, body?.status, body?.code], [status, status, code], answer.text.slice(0, 500));
  assert.equal(answer.headers.get("content-type"), "application/problem+json");
  assert.equal(body.retriable, status >= 429);
  assert.match(body.detail, detail);
  return body;
}
