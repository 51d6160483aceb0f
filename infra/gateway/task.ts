import { Duration } from "aws-cdk-lib";
import {
  AwsLogDriverMode,
  ContainerDependencyCondition,
  ContainerImage,
  CpuArchitecture,
  FargateTaskDefinition,
  LogDriver,
  OperatingSystemFamily,
} from "aws-cdk-lib/aws-ecs";
import type { Role } from "aws-cdk-lib/aws-iam";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import type { Construct } from "constructs";
import { type GatewayOptions, httpPort } from "./options.ts";

export const containerName = "gateway";

const codePath = "/app";
/** The gateway needs at most 20 seconds to answer what it holds. */
const stopTimeout = Duration.seconds(60);
const healthProbe = `fetch("http://127.0.0.1:${httpPort}/v1/health").then((answer) => process.exit(answer.ok ? 0 : 1))`;

type Parts = Readonly<{ role: Role; logGroup: ILogGroup; codeUrl: string; environment: Record<string, string> }>;

/** Two stock images and a shared volume, so that synthesis needs no Docker: one fetches the bundle, and one runs it. */
export function createTask(scope: Construct, options: GatewayOptions, parts: Parts): FargateTaskDefinition {
  const { cpu, memoryLimitMiB, images, kafkaPorts } = options;
  const task = new FargateTaskDefinition(scope, "Task", {
    cpu,
    memoryLimitMiB,
    taskRole: parts.role,
    runtimePlatform: { cpuArchitecture: CpuArchitecture.ARM64, operatingSystemFamily: OperatingSystemFamily.LINUX },
    volumes: [{ name: "code" }],
  });
  // In blocking mode a slow CloudWatch would stall every request.
  const logging = () =>
    LogDriver.awsLogs({ logGroup: parts.logGroup, streamPrefix: "task", mode: AwsLogDriverMode.NON_BLOCKING });

  const gateway = task.addContainer(containerName, {
    image: images?.node ?? ContainerImage.fromRegistry("node:24-slim"),
    // The rest is for buffers, which are outside the heap.
    command: ["node", `--max-old-space-size=${Math.floor(memoryLimitMiB / 2)}`, `${codePath}/index.mjs`],
    user: "1000",
    readonlyRootFilesystem: true,
    environment: parts.environment,
    portMappings: [httpPort, ...kafkaPorts].map((containerPort) => ({ containerPort })),
    healthCheck: {
      command: ["CMD", "node", "-e", healthProbe],
      startPeriod: Duration.seconds(30),
      timeout: Duration.seconds(10),
    },
    stopTimeout,
    logging: logging(),
  });
  const fetchCode = task.addContainer("code", {
    image: images?.awsCli ?? ContainerImage.fromRegistry("amazon/aws-cli"),
    command: ["s3", "cp", "--recursive", "--only-show-errors", parts.codeUrl, codePath],
    essential: false,
    logging: logging(),
  });
  fetchCode.addMountPoints({ sourceVolume: "code", containerPath: codePath, readOnly: false });
  gateway.addMountPoints({ sourceVolume: "code", containerPath: codePath, readOnly: true });
  gateway.addContainerDependencies({ container: fetchCode, condition: ContainerDependencyCondition.SUCCESS });
  return task;
}
