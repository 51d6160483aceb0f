import { Logger } from "@aws-lambda-powertools/logger";
import { Metrics, MetricUnit } from "@aws-lambda-powertools/metrics";
import type { Context as Invocation } from "aws-lambda";
import type { LogFields, MetricName, Telemetry } from "../ports/services.ts";
import { metricNamespace } from "./settings.ts";

/** JSON log lines, and metrics embedded in them, which take no call to CloudWatch. */
export class LambdaTelemetry implements Telemetry {
  readonly #logger: Logger;
  readonly #metrics: Metrics;

  constructor(logName: string) {
    this.#logger = new Logger({ serviceName: logName });
    this.#metrics = new Metrics({ namespace: metricNamespace, serviceName: logName });
  }

  /** Puts the invocation's request id on every line from here on. */
  begin(invocation: Invocation): void {
    this.#logger.addContext(invocation);
  }

  log(level: "info" | "warn" | "error", message: string, fields: LogFields = {}): void {
    this.#logger[level](message, fields);
  }

  /** Written at once, so that it survives a timeout. */
  metric(name: MetricName, value: number): void {
    this.#metrics.addMetric(name, MetricUnit.Count, value);
    this.#metrics.publishStoredMetrics();
  }
}
