import { onTestFinished, test } from "vitest";
import { startChildServer } from "../support/server.ts";
import { runChaos, troubles } from "./chaos.ts";

// The seed fixes the faults and their order. Timing is real, so unlike the simulator a run does not replay exactly.
const seed = Number(process.env.CHAOS_SEED ?? 1);
const rounds = Number(process.env.CHAOS_ROUNDS ?? 2);
/** A busy machine can take half a second over a healthy write, and a lag time that short would depose every leader. */
const lagMs = 2_000;
/** Lengthened, so that some slow stores pass the lag time. */
const planned = troubles(seed, rounds).map((each) => (each.kind === "slow" ? { ...each, ms: 4 * each.ms } : each));

test(`nothing acknowledged is lost, moved or doubled (CHAOS_SEED=${seed})`, { timeout: 120_000 * rounds }, async () => {
  const server = await startChildServer();
  const ended = new AbortController();
  onTestFinished(() => {
    ended.abort();
    return server.close();
  });
  const totals = await runChaos(server, {
    seed,
    troubles: planned,
    pauseMs: 10,
    lagMs,
    signal: ended.signal,
  });
  if (process.env.CHAOS_SEED) console.info(totals);
});
