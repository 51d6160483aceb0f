import { mebibyte } from "../../shared/limits.ts";
import { gibibyte, prices, secondsPerMonth } from "./prices.ts";
import { batchesPerSecond, type Workload } from "./workload.ts";

const shard = { bytesInPerSecond: mebibyte, bytesOutPerSecond: 2 * mebibyte, putUnitBytes: 25 * 1024 };

/** Dollars a month. Kinesis is priced with the day of retention that it includes, however long ours is. */
export function alternativesTo(workload: Workload) {
  const { bytesPerSecond, batchBytes, partitions, retentionMs } = workload;
  const readers = workload.readers + workload.pushConsumers;
  const {
    kinesisOnDemand: onDemand,
    kinesisProvisioned: provisioned,
    kinesisAdvantage: advantage,
    mskServerless: msk,
    mskSmallest,
  } = prices;
  const advantageGibMin = (advantage.bytesPerSecondMin * secondsPerMonth) / gibibyte;
  const gibIn = (bytesPerSecond * secondsPerMonth) / gibibyte;
  const gibStored = (bytesPerSecond * retentionMs) / 1000 / gibibyte;
  const shardsNeeded = bytesPerSecond * Math.max(1 / shard.bytesInPerSecond, readers / shard.bytesOutPerSecond);
  const putUnits = batchesPerSecond(workload) * secondsPerMonth * Math.ceil(batchBytes / shard.putUnitBytes);
  return {
    "Kinesis on demand": onDemand.stream + gibIn * (onDemand.gibIn + readers * onDemand.gibOut),
    "Kinesis Advantage":
      Math.max(gibIn, advantageGibMin) * advantage.gibIn +
      Math.max(readers * gibIn, advantageGibMin) * advantage.gibOut,
    "Kinesis provisioned": Math.max(1, Math.ceil(shardsNeeded)) * provisioned.shard + putUnits * provisioned.putUnit,
    "MSK Serverless":
      msk.cluster + partitions * msk.partition + gibIn * (msk.gibIn + readers * msk.gibOut) + gibStored * msk.gibStored,
    ...(bytesPerSecond <= mskSmallest.bytesPerSecondMax && {
      "MSK, smallest": mskSmallest.cluster + mskSmallest.brokers * gibStored * mskSmallest.gibStored,
    }),
  };
}
