/** What AWS meters, other than storage and the fixed items. */
export const noUsage = {
  /** PUT and LIST, which cost the same. Deletes are free. */
  objectWrites: 0,
  objectReads: 0,
  objectBytesWritten: 0,
  objectBytesRead: 0,
  tableCalls: 0,
  tableWriteUnits: 0,
  tableReadUnits: 0,
  invocations: 0,
  /** Memory times the time that functions spend waiting for other services. */
  waitingGibSeconds: 0,
  requests: 0,
  /** An HTTP API counts a request once for each 512 KiB. */
  frontUnits: 0,
  frontBytes: 0,
  /** Of the calls and the object bytes above, those of a long-lived process, whose CPU is paid for by the hour. */
  processCalls: 0,
  processBytes: 0,
};

export type Usage = typeof noUsage;

export const usageKinds = Object.keys(noUsage) as readonly (keyof Usage)[];

/** The sum of each usage times its count. */
export function combine(...terms: readonly (readonly [count: number, Partial<Usage>])[]): Usage {
  const total = { ...noUsage };
  for (const [count, usage] of terms) for (const kind of usageKinds) total[kind] += count * (usage[kind] ?? 0);
  return total;
}

export const frontUnitsOf = (bytes: number): number => Math.max(1, Math.ceil(bytes / (512 * 1024)));

export const memoryGib = { controller: 2, other: 1 } as const;

/** How long a push handler is taken to work, since the push function waits for it. */
export const handlerMs = 50;
