import { Dashboard, GraphWidget, type IMetric } from "aws-cdk-lib/aws-cloudwatch";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { logMetric, type TroubleMetric, troubles } from "./alarms.ts";
import type { Queues } from "./queues.ts";

export class LogDashboard {
  readonly #errors = graph("Function errors");
  readonly #throttles = graph("Function throttles");
  readonly #calls = graph("Function calls");
  readonly #durations = graph("Function duration, p99");

  constructor(scope: Construct, logName: string, { requests, deadLetters }: Queues) {
    const trouble = Object.keys(troubles).map((name) => logMetric(logName, name as TroubleMetric));
    const backlog = [
      requests.metricApproximateNumberOfMessagesVisible({ label: "waiting" }),
      deadLetters.metricApproximateNumberOfMessagesVisible({ label: "dead letters" }),
    ];
    new Dashboard(scope, "Dashboard", {
      widgets: [
        [graph("Trouble (empty is healthy)", trouble), graph("Sweeps", [logMetric(logName, "SweepsCompleted")])],
        [
          graph("acks=0 requests", backlog),
          graph("Oldest acks=0 request", [requests.metricApproximateAgeOfOldestMessage()]),
        ],
        [this.#calls, this.#durations],
        [this.#errors, this.#throttles],
      ],
    });
  }

  watch(label: string, watched: IFunction): void {
    this.#calls.addLeftMetric(watched.metricInvocations({ label }));
    this.#durations.addLeftMetric(watched.metricDuration({ label, statistic: "p99" }));
    this.#errors.addLeftMetric(watched.metricErrors({ label }));
    this.#throttles.addLeftMetric(watched.metricThrottles({ label }));
  }
}

function graph(title: string, left: IMetric[] = []): GraphWidget {
  return new GraphWidget({ title, left, width: 12 });
}
