import { partitionPath } from "../../../client/admin.ts";
import type { Fetched, PartitionState } from "../../../client/types.ts";
import { mebibyte } from "../../../shared/limits.ts";
import type { Api } from "../api.ts";
import type { LogRecord } from "./record.ts";
import { pageRecordsMax, readsBackwards, type View } from "./view.ts";

const fetchRecords = { min: 4, max: 2_000 };
/** The partitions share the first. A fetch gives one record even if it is larger. */
const fetchBytes = { shared: 2 * mebibyte, min: 16_384 };

export type Reader = Readonly<{
  api: Api;
  topic: string;
  view: View;
  states: readonly PartitionState[];
  signal: AbortSignal;
}>;

/** One partition's part in a page. It has been fetched as far as `at`, and `waiting` holds what is not yet taken. */
export class Lane {
  readonly partition: number;
  readonly waiting: LogRecord[] = [];
  readonly #reader: Reader;
  readonly #backwards: boolean;
  #at: number;
  #stop: number;
  #fetchRecords: number;
  readonly #fetchBytes: number;

  constructor(reader: Reader, partition: number, at: number, stop: number) {
    this.partition = partition;
    this.#reader = reader;
    this.#backwards = readsBackwards(reader.view.start);
    [this.#at, this.#stop] = [at, stop];
    const lanes = reader.states.length;
    // One record more than a page shows whether another page follows.
    this.#fetchRecords = Math.max(
      fetchRecords.min,
      Math.min(pageRecordsMax + 1, Math.ceil((2 * pageRecordsMax) / lanes)),
    );
    this.#fetchBytes = Math.max(fetchBytes.min, Math.floor(fetchBytes.shared / lanes));
  }

  get needsFetch(): boolean {
    return this.waiting.length === 0 && (this.#backwards ? this.#at > this.#stop : this.#at < this.#stop);
  }

  /** Where the next page begins. */
  get edge(): number {
    const [next] = this.waiting;
    return next ? next.offset + Number(this.#backwards) : this.#at;
  }

  async fetch(): Promise<void> {
    const { api, topic, view, signal } = this.#reader;
    const [at, stop, partition] = [this.#at, this.#stop, this.partition];
    const query = {
      [this.#backwards ? "before" : "offset"]: at,
      maxRecords: Math.min(this.#fetchRecords, Math.abs(stop - at)),
      maxBytes: this.#fetchBytes,
      isolation: view.isolation,
      encoding: "utf8",
    };
    const path = `${partitionPath(topic, partition)}/records`;
    const fetched = await api.transport.request<Fetched>({ method: "GET", path, query }, { signal });
    const { records, nextOffset, previousOffset = stop } = fetched;
    const ordered = this.#backwards ? records.filter(({ offset }) => offset >= stop).reverse() : records;
    this.waiting.push(...ordered.map((record) => ({ ...record, partition })));
    this.#at = this.#backwards ? Math.max(stop, Math.min(at, previousOffset)) : nextOffset;
    // The log has shrunk since its bounds were read.
    if (this.#at === at) this.#stop = at;
    this.#fetchRecords = Math.min(fetchRecords.max, 4 * this.#fetchRecords);
  }
}
