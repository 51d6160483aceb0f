import { setTimeout as sleep } from "node:timers/promises";
import { runChaos, troubles } from "../../test/local/chaos.ts";
import { startChildServer } from "../../test/support/server.ts";
import { printTable, quantile, verdict } from "../report.ts";
import { load, machine } from "./machine.ts";
import { runKafkaTraffic } from "./soak-clients.ts";

type Sample = Readonly<Record<"liveBytes" | "codeBytes" | "reservedBytes" | "residentBytes" | "handles", number>>;

const seed = 1;
const minutesMax = 60;
const periods = 5;
const samplesPerPeriod = 12;
/** Six producers then send about a dozen requests a second. */
const pauseMs = 500;
/** Lengthens each fault, so that it meets requests at that pace. */
const troubleStretch = 4;
/** Some of the slow faults pass this, and some do not. */
const lagMs = 2_000;
/** Of the last period over the second. The first is left out: the compiler is still at work in it. */
const growthMax = 1.1;

const probe = new URL("memory-probe.mjs", import.meta.url);
const mebibytes = (bytes: number) => (bytes / 2 ** 20).toFixed(1);

export async function soak(): Promise<void> {
  const minutes = Number(process.env.SOAK_MINUTES ?? 20);
  if (!(minutes > 0 && minutes <= minutesMax)) throw new RangeError(`SOAK_MINUTES must be over 0, up to ${minutesMax}`);
  const env = { NODE_OPTIONS: `--expose-gc --import=${probe}` };
  const server = await startChildServer({ args: ["--log-level", "error"], env });
  const ended = new AbortController();
  const { signal } = ended;
  const loads: string[] = [];
  let faults = 0;
  let isKafkaDone = false;

  async function watchMemory(): Promise<void> {
    for (let sample = 1; sample <= periods * samplesPerPeriod; sample++) {
      await sleep((minutes * 60_000) / (periods * samplesPerPeriod), undefined, { signal });
      void server.kill("SIGUSR2");
      if (sample % samplesPerPeriod === 0) loads.push(load());
    }
  }

  /** A restart would hide a leak, so the one `kill -9` comes last, before the log is checked. */
  function* untilWatched() {
    for (let round = 0; ; round++) {
      for (const trouble of troubles(seed + round, 1).filter(({ kind }) => kind !== "kill")) {
        if (isKafkaDone) return yield* ["calm", "kill"].map((kind) => ({ ...trouble, kind }));
        if (trouble.kind !== "calm" && trouble.kind !== "seal") faults++;
        yield { ...trouble, ms: trouble.ms * troubleStretch };
      }
    }
  }

  try {
    const chaos = runChaos(server, { seed, troubles: untilWatched(), pauseMs, lagMs, signal });
    const kafka = runKafkaTraffic(server, lagMs, () => loads.length === periods || signal.aborted).finally(() => {
      isKafkaDone = true;
    });
    const [overHttp, checkKafka] = await Promise.all([chaos, kafka, watchMemory()]);
    const totals = { ...overHttp, ...(await checkKafka()) };
    if (faults === 0) throw new Error("The soak ended before its first fault; give it more SOAK_MINUTES");
    printTable(`Soak of ${minutes} minutes: nothing lost, moved or doubled (${machine()})`, [{ faults, ...totals }]);
    printMemory(server.log(), minutes, loads);
  } finally {
    ended.abort();
    await server.close();
  }
}

function printMemory(log: string, minutes: number, loads: readonly string[]): void {
  const samples = Array.from(log.matchAll(/^memory (.+)$/gm), ([, json = ""]): Sample => JSON.parse(json));
  const median = (period: number, field: keyof Sample) => {
    const taken = samples.slice(period * samplesPerPeriod, (period + 1) * samplesPerPeriod);
    return quantile(
      taken.map((sample) => sample[field]),
      0.5,
    );
  };
  printTable(
    "The server's memory after a full collection, median of each period",
    loads.map((load, period) => ({
      "up to minute": ((period + 1) * minutes) / periods,
      "heap and buffers, MiB": mebibytes(median(period, "liveBytes")),
      "of that, compiled code": mebibytes(median(period, "codeBytes")),
      "heap reserved, MiB": mebibytes(median(period, "reservedBytes")),
      "resident, MiB": mebibytes(median(period, "residentBytes")),
      "timers and sockets": median(period, "handles"),
      load,
    })),
  );
  const growth = median(periods - 1, "liveBytes") / median(1, "liveBytes");
  console.log(verdict(`Last period over second ${growth.toFixed(2)}, at most ${growthMax}`, growth <= growthMax));
}
