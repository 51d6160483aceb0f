// How much Fargate a gateway needs.
import { mebibyte } from "../../shared/limits.ts";
import { batchesPerSecond, type Workload } from "./workload.ts";

/** What one vCPU is taken to carry, with headroom. docs/cost.md says how these follow from what was measured. */
const perVcpu = { bytesIn: 20 * mebibyte, bytesOut: 100 * mebibyte, batches: 2_000 };

function vcpusFor(workload: Workload): number {
  const { bytesPerSecond: bytes, readers } = workload;
  return bytes / perVcpu.bytesIn + (readers * bytes) / perVcpu.bytesOut + batchesPerSecond(workload) / perVcpu.batches;
}

/** A task keeps about one vCPU busy. */
export const tasksFor = (workload: Workload): number => Math.max(1, Math.ceil(vcpusFor(workload)));

export const vcpusEach = (workload: Workload): number => (vcpusFor(workload) / workload.tasks <= 0.5 ? 0.5 : 1);
