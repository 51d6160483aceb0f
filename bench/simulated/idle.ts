import { combine, type Usage } from "../../cli/cost/usage.ts";
import { defaultTuning } from "../../shared/tuning.ts";
import { payloadOf, produceTo } from "./clients.ts";
import { Deployment } from "./deployment.ts";

const storedBytes = 1_024;
/** Long enough to seal what was written, and collect what that left. */
const settleMs = 3_600_000;

/** What a second uses when nothing is written or read, and each partition holds one segment of `bytesEach`. */
export async function countIdle(partitions: number, bytesEach: number, measureMs: number): Promise<Usage> {
  const aws = new Deployment({ storage: "s3", direct: false, byteScale: bytesEach / storedBytes });
  aws.startBackground();
  await aws.addTopic("idle", partitions);
  for (let partition = 0; partition < partitions; partition++)
    await aws.run(produceTo(aws, { topic: "idle", partition }, payloadOf(storedBytes, aws.now)));
  await aws.runFor(Math.max(settleMs, defaultTuning.scrubEveryMs / 2));
  aws.meter.reset();
  await aws.runFor(measureMs);
  return combine([1000 / measureMs, aws.meter.usage]);
}
