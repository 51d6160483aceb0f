const million = 1_000_000;

/** List prices in us-east-1, in US dollars, with no free tier. Storage and fixed items are by the month. */
export const prices = {
  asOf: "December 2026",
  s3: { write: 5 / million, read: 0.4 / million, gibWritten: 0, gibRead: 0, gibStored: 0.023 },
  express: { write: 1.13 / million, read: 0.03 / million, gibWritten: 0.0032, gibRead: 0.0006, gibStored: 0.11 },
  table: { writeUnit: 0.625 / million, readUnit: 0.125 / million, gibStored: 0.25, gibBackedUp: 0.2 },
  lambda: { invocation: 0.2 / million, gibSecond: 0.0000133334 },
  frontUnit: 1 / million,
  cloudWatch: { gibLogged: 0.5, metric: 0.3, alarm: 0.1 },
  /** Fargate on ARM: one vCPU with 2 GiB. */
  fargateVcpu: 730 * (0.03238 + 2 * 0.00356),
  secret: 0.4,
  /** An estimate of what Lambda's empty receives come to. */
  polledQueue: 0.3,
  kinesisOnDemand: { stream: 29.2, gibIn: 0.08, gibOut: 0.04 },
  /** On-demand Advantage bills an account for at least this rate, each way. */
  kinesisAdvantage: { gibIn: 0.032, gibOut: 0.016, bytesPerSecondMin: 25 * 2 ** 20 },
  kinesisProvisioned: { shard: 10.95, putUnit: 0.014 / million },
  mskServerless: { cluster: 547.5, partition: 1.1, gibIn: 0.1, gibOut: 0.05, gibStored: 0.1 },
  /** Two t3.small brokers. How much they can take is an assumption. */
  mskSmallest: { cluster: 66.58, brokers: 2, gibStored: 0.1, bytesPerSecondMax: 2 * 2 ** 20 },
} as const;

export const secondsPerMonth = 730 * 3_600;
export const gibibyte = 2 ** 30;
