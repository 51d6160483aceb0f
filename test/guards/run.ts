// Removes each guard from a scratch copy of the code, and shows that a story, or the random simulator, then fails.
import { parseArgs } from "node:util";
import { flagsOrExit } from "../support/flags.ts";
import { guards } from "./guards.ts";
import { Mutants } from "./mutants.ts";
import type { Caught } from "./seed-trial.ts";
import type { Told } from "./story-trial.ts";

const usage = `Usage: npm run test:guards -- [--simulator SEEDS] [GUARD...]

  --simulator  run up to this many random seeds without each guard, in place of its story
  GUARD        a name from test/guards/guards.ts (all of them)`;

/** Any other error says that the patch or a pause point is wrong, not that a guarantee is. */
const brokenGuarantees = ["Violation", "BrokenInvariant", "AssertionError", "LogError"];

function readOptions() {
  const { values, positionals } = parseArgs({ options: { simulator: { type: "string" } }, allowPositionals: true });
  const unknown = positionals.find((name) => !Object.hasOwn(guards, name));
  if (unknown !== undefined) throw new Error(`There is no guard ${JSON.stringify(unknown)}`);
  if (values.simulator !== undefined && !/^[1-9]\d{0,8}$/.test(values.simulator)) {
    throw new Error(`--simulator must be a number of seeds, not ${JSON.stringify(values.simulator)}`);
  }
  const chosen = Object.entries(guards).filter(([name]) => positionals.length === 0 || positionals.includes(name));
  return { chosen, seeds: values.simulator === undefined ? undefined : Number(values.simulator) };
}

type Chosen = ReturnType<typeof readOptions>["chosen"];

function report(verdict: string, guard: string, detail = ""): void {
  console.log(`${verdict.padEnd(8)} ${guard.padEnd(30)} ${detail.replace(/\s+/g, " ").slice(0, 140)}`.trimEnd());
}

async function tryStories(mutants: Mutants, chosen: Chosen): Promise<boolean> {
  const intact = await mutants.run<Told[]>("story", [], Object.keys(guards));
  const failing = intact.find(({ failure }) => failure);
  if (failing) throw new Error(`"${failing.title}" fails with every guard in place: ${failing.failure?.message}`);
  let caught = 0;
  for (const [guard, patches] of chosen) {
    const told = await mutants.run<Told[]>("story", patches, [guard]);
    const failures = told.flatMap(({ failure }) => failure ?? []);
    const broken = failures.find(({ name }) => brokenGuarantees.includes(name));
    if (broken) caught++;
    if (broken) report("caught", guard, broken.message);
    else if (failures[0]) report("CRASHED", guard, `${failures[0].name}: ${failures[0].message}`);
    else report("ESCAPED", guard, told.length === 0 ? "no story names it" : "its story passes without it");
  }
  console.log(`\nThe stories caught ${caught} of ${chosen.length} removals, and must catch all.`);
  return caught === chosen.length;
}

async function trySimulator(mutants: Mutants, chosen: Chosen, seeds: number): Promise<boolean> {
  const failing = await mutants.run<Caught | null>("seed", [], seeds);
  if (failing) throw new Error(`Seed ${failing.seed} fails with every guard in place: ${failing.message}`);
  let caught = 0;
  for (const [guard, patches] of chosen) {
    const failure = await mutants.run<Caught | null>("seed", patches, seeds);
    if (failure) caught++;
    report(failure ? "caught" : "escaped", guard, failure ? `seed ${failure.seed}: ${failure.message}` : "");
  }
  console.log(`\nIn ${seeds} seeds the simulator caught ${caught} of ${chosen.length} removals, and must catch half.`);
  return caught * 2 >= chosen.length;
}

const { chosen, seeds } = flagsOrExit(readOptions, usage);
const mutants = new Mutants();
// A patch that no longer fits stops the run at its start.
for (const [, patches] of chosen) mutants.patched(patches);
const passed = await (seeds === undefined ? tryStories(mutants, chosen) : trySimulator(mutants, chosen, seeds));
process.exitCode = passed ? 0 : 1;
