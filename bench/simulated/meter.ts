import { noUsage, type Usage } from "../../cli/cost/usage.ts";
import { bytesOf } from "../../local/table/values.ts";
import type { ItemChange } from "../../local/table/writes.ts";
import type { Item, ItemPage } from "../../shared/ports/table.ts";
import type { Call } from "../../test/simulator/kernel/call.ts";
import type { MemoryTable } from "../../test/support/memory-table.ts";

export const writeUnitsOf = (item: Item | undefined): number => Math.ceil(bytesOf(item) / 1024);

const readUnitsOf = (items: readonly (Item | undefined)[]): number =>
  Math.max(1, Math.ceil(items.reduce((bytes, item) => bytes + bytesOf(item), 0) / 4096));

export const processRole = "process";

/** Counts calls as AWS bills them. */
export class Meter {
  usage: Usage = { ...noUsage };
  /** By service and operation, such as `table.get`. */
  calls: Record<string, number> = {};
  readonly #table: MemoryTable;
  readonly #byteScale: number;
  #change: ItemChange | undefined;

  constructor(table: MemoryTable, byteScale: number) {
    this.#table = table;
    this.#byteScale = byteScale;
    table.onChange((change) => {
      this.#change = change;
    });
  }

  reset(): void {
    this.usage = { ...noUsage };
    this.calls = {};
  }

  /** Must be told of each call as it takes effect. Gives the table units that it took from its own item. */
  count(call: Call, result: unknown): number {
    const name = call.service === "lambda" ? "lambda.invoke" : `${call.service}.${call.op}`;
    this.calls[name] = (this.calls[name] ?? 0) + 1;
    if (call.service === "objects") this.#countObjects(call, result);
    if (call.service !== "table") return 0;
    this.usage.tableCalls++;
    if (call.caller.role === processRole) this.usage.processCalls++;
    return call.writes ? this.#countWrite(call) : this.#countRead(call, result);
  }

  /** What `stored` bytes of an object stand for. Only objects that hold records are scaled. */
  trueBytes(key: string, stored = 0): number {
    return /^packs\/|\/active\/|\.log$/.test(key) ? stored * this.#byteScale : stored;
  }

  #countObjects({ op, key, bytes, caller }: Call, result: unknown): void {
    if (op === "delete") return;
    const written = this.trueBytes(key, bytes?.length);
    const read = result instanceof Uint8Array ? this.trueBytes(key, result.length) : 0;
    this.usage[op === "get" ? "objectReads" : "objectWrites"]++;
    this.usage.objectBytesWritten += written;
    this.usage.objectBytesRead += read;
    if (caller.role !== processRole) return;
    this.usage.processCalls++;
    this.usage.processBytes += written + read;
  }

  /** A query of the index is counted as consistent, which is twice what it costs. */
  #countRead({ op }: Call, result: unknown): number {
    const units = readUnitsOf(op === "query" ? (result as ItemPage).items : [result as Item | undefined]);
    this.usage.tableReadUnits += units;
    return units;
  }

  /** A write pays for the larger of the item before and after it, even if its condition fails. */
  #countWrite({ key, sk = "", item }: Call): number {
    const change = this.#change;
    this.#change = undefined;
    const sizes = change ? [change.before, change.after] : [this.#table.get({ pk: key, sk }), item];
    const units = Math.max(...sizes.map(writeUnitsOf));
    this.usage.tableWriteUnits += units + (change ? indexUnitsOf(change) : 0);
    return units;
  }
}

/** An item that moves within the index is deleted there and written again. */
function indexUnitsOf({ before, after }: ItemChange): number {
  const [removed, added] = [before, after].map((item) => (item?.ipk === undefined ? 0 : writeUnitsOf(item)));
  const stays = before?.ipk === after?.ipk && before?.isk === after?.isk;
  return (stays ? 0 : (removed ?? 0)) + (added ?? 0);
}
