import { once } from "node:events";
import { type Command, Option } from "commander";
import { type LogLevel, logLevels, terminalTelemetry } from "../../local/telemetry.ts";
import type { GatewayOptions } from "../../server/deployed.ts";
import { addFrontFlags, commitWindow } from "../../server/flags.ts";
import { leaveRoomForBuffers } from "../../server/heap.ts";
import { defaultKafkaPort, frontDefaults } from "../../server/options.ts";
import { StartupError } from "../../server/startup-error.ts";
import { s3CommitWindowMs } from "../../shared/tuning.ts";
import { examples } from "../arguments.ts";
import type { Session } from "../session.ts";
import { UserError, usageExitCode } from "../user-error.ts";

type Flags = Omit<GatewayOptions, "defaultPartitions"> & Readonly<{ defaultPartitions?: number; logLevel: LogLevel }>;

export function addGateway(program: Command, session: Session): void {
  addFrontFlags(program.command("gateway"), "the address to listen on")
    .description("serve a deployed log to Kafka clients from this machine, with your AWS credentials")
    .option("--auto-create-topics", "create a topic when a Kafka client first uses it", false)
    .option("--commit-window-ms <ms>", "the least time between packs", commitWindow, s3CommitWindowMs)
    .addOption(new Option("--log-level <level>", "the least to print").choices(logLevels).default("warn"))
    .addHelpText("after", examples("gateway --stack Cairnlog", "gateway --stack Cairnlog --profile prod --port 0"))
    .action((flags: Flags) => run(session, flags));
}

async function run(session: Session, flags: Flags): Promise<void> {
  const { stack, region, profile } = session.flags;
  if (!stack) throw new UserError('Pass --stack NAME. For a log on this machine, run "cairnlog serve".', usageExitCode);
  const [{ readLogSettings }, { startDeployedGateway }] = await Promise.all([
    import("../stack.ts"),
    import("../../server/deployed.ts"),
  ]);
  leaveRoomForBuffers();
  const log = await readLogSettings({ ...session.flags, stack });
  const options = {
    ...frontDefaults,
    ...flags,
    account: { region, profile },
    telemetry: terminalTelemetry(flags.logLevel),
  };
  const gateway = await startDeployedGateway(log, {
    kafkaPort: flags.port === 0 ? 0 : defaultKafkaPort,
    ...options,
  }).catch((error: unknown) => {
    throw error instanceof StartupError ? new UserError(error.message) : error;
  });
  const stopped = once(session.io.catchInterrupt(), "abort");
  const kafka = `for Kafka clients at ${gateway.bootstrapServers}`;
  await session.print(`cairnlog is ready at ${gateway.url} and ${kafka} (stack: ${stack}, keys required)`);
  await stopped;
  await gateway.close();
  // The caches' and the SDK's timers would keep it alive for a while.
  process.exit(0);
}
