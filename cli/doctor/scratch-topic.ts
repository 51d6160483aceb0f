import { setTimeout as sleep } from "node:timers/promises";
import { Admin } from "../../client/admin.ts";
import { type FetchOptions, fetchRecords } from "../../client/fetch.ts";
import { type AppendOptions, append } from "../../client/produce.ts";
import { encodeRecord } from "../../client/producer-record.ts";
import type { Transport } from "../../client/transport.ts";
import { WrongAnswer } from "./finding.ts";

const pollMs = 100;

/** The doctor's own topic, for one check. Its calls end when that check's time is up. */
export class ScratchTopic {
  readonly transport: Transport;
  /** Also the name of the doctor's group. */
  readonly name: string;
  readonly signal: AbortSignal;
  readonly admin: Admin;

  constructor(transport: Transport, name: string, signal: AbortSignal) {
    this.transport = transport;
    this.name = name;
    this.signal = signal;
    this.admin = new Admin(transport, { signal });
  }

  append(value: string, options: AppendOptions = {}, partition = 0) {
    return append(this.transport, this.name, partition, [encodeRecord({ value })], { ...options, signal: this.signal });
  }

  fetch(options: FetchOptions = {}, partition = 0) {
    return fetchRecords(this.transport, this.name, partition, { ...options, signal: this.signal });
  }

  /** Throws unless the record at `offset` has this value. */
  async expectAt(offset: number | null, value: string, options: FetchOptions = {}, partition = 0): Promise<void> {
    const { records } = await this.fetch({ ...options, offset: offset ?? 0, maxRecords: 1 }, partition);
    const from = options.replica === undefined ? "" : ` from broker ${options.replica}`;
    if (!records[0]) throw new WrongAnswer(`offset ${offset} gave no record${from}`);
    if (records[0].text() !== value) throw new WrongAnswer(`offset ${offset} came back changed${from}`);
  }

  async untilReadable(value: string): Promise<void> {
    const isThere = async () => (await this.fetch()).records.some((record) => record.text() === value);
    while (!(await isThere())) await sleep(pollMs, undefined, { signal: this.signal });
  }
}
