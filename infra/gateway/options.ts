import { Duration } from "aws-cdk-lib";
import { limits } from "../../shared/limits.ts";
import { s3CommitWindowMs } from "../../shared/tuning.ts";
import { checkWhole, type Options } from "../options.ts";
import type { GatewayProps } from "./props.ts";

/** The HTTP port is next to Kafka's, so that one range opens both. */
export const httpPort = 9091;
export const kafkaPort = 9092;

/** ECS registers a service with at most five target groups, and HTTP takes one. */
const brokersBehindLoadBalancerMax = 4;
/** The caches and the requests in flight take about half of this. */
const memoryMiBMin = 1_024;

export type GatewayOptions = ReturnType<typeof gatewayOptionsOf>;

/** Fills in the defaults, and throws at synthesis what would fail or be unsafe at deployment. */
export function gatewayOptionsOf(props: GatewayProps, log: Options, brokerCount: number) {
  if (!props?.vpc) throw new Error("addGateway needs a vpc");
  const { desiredCount = 1, cpu = 512, defaultPartitions = 1, autoCreateTopics = false } = props;
  const { memoryLimitMiB = Math.max(memoryMiBMin, 2 * cpu), commitWindow = Duration.millis(s3CommitWindowMs) } = props;
  const commitWindowMs = commitWindow.toMilliseconds();
  checkWhole("desiredCount", desiredCount, 1);
  checkWhole("memoryLimitMiB", memoryLimitMiB, memoryMiBMin);
  checkWhole("commitWindow, in milliseconds,", commitWindowMs, 0, limits.commitWindowMsMax);
  checkWhole("defaultPartitions", defaultPartitions, 1, limits.partitionsPerTopicMax);
  if (props.domain && !(props.domain.name && props.domain.certificate)) {
    throw new Error("A gateway's domain needs a name and a certificate");
  }
  if (props.public && !props.domain) {
    throw new Error(
      "A public gateway needs TLS, or keys and records would cross the internet in the clear: set domain",
    );
  }
  if (props.public && log.iamOnly) {
    throw new Error("A public gateway is a public route guarded only by keys, which iamOnly rules out");
  }
  if (props.domain && brokerCount > brokersBehindLoadBalancerMax) {
    throw new Error(
      `A gateway behind a load balancer serves at most ${brokersBehindLoadBalancerMax} brokers, not ${brokerCount}: ` +
        "each needs a target group, and ECS allows a service five",
    );
  }
  const kafkaPorts = Array.from({ length: brokerCount }, (_, index) => kafkaPort + index);
  const process = { commitWindowMs, autoCreateTopics, defaultPartitions };
  return { ...props, desiredCount, cpu, memoryLimitMiB, kafkaPorts, process };
}
