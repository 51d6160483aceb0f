import { onTestFinished, test } from "vitest";
import { startChildServer } from "../support/server.ts";
import { runChaos, troubles } from "./chaos.ts";

// The seed fixes the faults and their order. Timing is real, so unlike the simulator a run does not replay exactly.
const seed = Number(process.env.CHAOS_SEED ?? 1);
const rounds = Number(process.env.CHAOS_ROUNDS ?? 2);

test(`nothing acknowledged is lost, moved or doubled (CHAOS_SEED=${seed})`, { timeout: 120_000 * rounds }, async () => {
  const server = await startChildServer();
  const ended = new AbortController();
  onTestFinished(() => {
    ended.abort();
    return server.close();
  });
  const totals = await runChaos(server, {
    seed,
    troubles: troubles(seed, rounds),
    pauseMs: 10,
    lagMs: 500,
    signal: ended.signal,
  });
  if (process.env.CHAOS_SEED) console.info(totals);
});
