import { billOf, totalOf } from "./bill.ts";
import { usageOf } from "./model.ts";
import { tasksFor } from "./tasks.ts";
import type { Workload } from "./workload.ts";

type Layout = Pick<Workload, "storage" | "direct" | "functionUrl" | "windowMs">;

const onLambda = { storage: "s3", direct: true, functionUrl: true, windowMs: undefined } as const;
const onGateway = { storage: "s3", direct: true, functionUrl: false } as const;

/** By the flags of `cairnlog cost` that choose each. */
const layouts: Readonly<Record<string, Layout>> = {
  "the default stack": { ...onLambda, direct: false, functionUrl: false },
  "--direct --function-url": onLambda,
  "--direct --function-url --storage express": { ...onLambda, storage: "express" },
  "--direct --window 250ms": { ...onGateway, windowMs: 250 },
  "--direct --window 1s": { ...onGateway, windowMs: 1_000 },
  "--direct --window 250ms --storage express": { ...onGateway, storage: "express", windowMs: 250 },
  "--direct --window 1s --storage express": { ...onGateway, storage: "express", windowMs: 1_000 },
};

const totalFor = (workload: Workload) => totalOf(billOf(workload, usageOf(workload)));

/** The same traffic in each layout that can take it, the cheapest first. The one given is added if it beats them all. */
export function layoutsFor(workload: Workload): Readonly<{ layout: string; total: number }>[] {
  const listed = Object.entries(layouts)
    .filter(([, { windowMs }]) => !workload.kafka || windowMs !== undefined)
    .map(([layout, choices]) => ({ layout, total: totalFor({ ...workload, ...choices, tasks: tasksFor(workload) }) }))
    .sort((a, b) => a.total - b.total);
  const given = { layout: "the one that you gave", total: totalFor(workload) };
  return listed.every(({ total }) => given.total < total) ? [given, ...listed] : listed;
}
