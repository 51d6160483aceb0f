import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Duration } from "aws-cdk-lib";
import { functionsDirectory } from "../../infra/function-code.ts";
import { deployedTask, synthesize } from "../infra/synth.ts";
import { vpcIn } from "../templates/layouts.ts";
import { projectRoot } from "./cdk.ts";
import type { Deployment } from "./deployment.ts";
import { region } from "./environment.ts";

async function launch(args: string[], variables = {}) {
  const env = { ...process.env, ...variables };
  const child = spawn(process.execPath, args, { cwd: projectRoot, env, stdio: ["ignore", "pipe", "inherit"] });
  process.once("exit", () => child.kill("SIGKILL"));
  const exited = once(child, "close");
  const lines: string[] = [];
  const [, url, bootstrapServers] = await new Promise<RegExpExecArray>((resolve, reject) => {
    createInterface(child.stdout).on("line", (line) => {
      lines.push(line);
      const ready = /ready.*?(http:[\d/.:]+).*?((?:127\.0\.0\.1:\d+,?)+)/.exec(line);
      if (ready) resolve(ready);
    });
    exited.then(([code]) => reject(new Error(`The gateway exited with ${code}`)));
  });
  function stop(signal: NodeJS.Signals) {
    child.kill(signal);
    return exited;
  }
  return { url, bootstrapServers, lines, stop };
}

export const startCliGateway = (stack: Deployment) =>
  launch(["cli/bin.mjs", "gateway", "--stack", stack.name, "--port", "0"]);

/** The Fargate task's own bundle, command and settings, with this stack's resources and free loopback ports. */
export async function startTask(stack: Deployment, commitWindowMs: number) {
  const template = synthesize({}, (log, scope) => {
    log.addGateway({ vpc: vpcIn(scope), commitWindow: Duration.millis(commitWindowMs) });
  });
  const { container, settings, gateway } = deployedTask(template);
  const physical = (_: string, id: string) => (id === "AWS::Region" ? region : stack.resource(id.slice(0, -8)));
  const adminKeySecret = stack.outputs.LogCairnlogAdminKeySecretArn;
  const loopback = { host: "127.0.0.1", advertisedHost: "127.0.0.1", port: 0, kafkaPort: 0 };
  const task = await launch(
    container.Command.slice(1).map((word) => word.replace("/app", join(functionsDirectory, "gateway"))),
    {
      CAIRNLOG_SETTINGS: JSON.stringify({ ...settings, adminKeySecret }).replace(/<([\w:]+)>/g, physical),
      CAIRNLOG_GATEWAY: JSON.stringify({ ...gateway, ...loopback }),
    },
  );
  async function healthCheck() {
    const args = container.HealthCheck.Command.slice(2).map((word) => word.replace("http://127.0.0.1:9091", task.url));
    return (await once(spawn(process.execPath, args, { stdio: "ignore" }), "exit"))[0];
  }
  return { ...task, healthCheck };
}
