import type { Command } from "commander";
import { examples, positive } from "../arguments.ts";
import { examine } from "../doctor/examine.ts";
import type { Finding } from "../doctor/finding.ts";
import type { Session } from "../session.ts";
import { counted } from "../text.ts";
import { UserError } from "../user-error.ts";

const interruptedExitCode = 130;

export function addDoctor(program: Command, session: Session): void {
  program
    .command("doctor")
    .description("try everything that a log should do, on a scratch topic, and say what is wrong")
    .option("--timeout <seconds>", "how long each check may take", positive, 60)
    .addHelpText("after", examples("doctor", "doctor --stack Cairnlog", "doctor --stack Cairnlog --json"))
    .action(({ timeout }: Readonly<{ timeout: number }>) => run(session, 1_000 * Math.min(timeout, 3_600)));
}

async function* findingsOf(session: Session, timeoutMs: number, interrupted: AbortSignal): AsyncGenerator<Finding> {
  yield* examine({ transport: await session.transport(), timeoutMs, interrupted });
  const { stack } = session.flags;
  if (stack && !interrupted.aborted)
    yield* (await import("../doctor/account.ts")).examineAccount({ ...session.flags, stack });
}

async function run(session: Session, timeoutMs: number): Promise<void> {
  const interrupted = session.io.catchInterrupt();
  const findings: Finding[] = [];
  for await (const finding of findingsOf(session, timeoutMs, interrupted)) {
    findings.push(finding);
    // A closed pipe must not keep the doctor from cleaning up.
    if (!session.flags.json) await session.print(linesOf(finding)).catch(() => {});
  }
  if (session.flags.json) await session.printJson(findings, 2);
  if (interrupted.aborted) throw new UserError("Interrupted.", interruptedExitCode);
  const failed = findings.filter(({ status }) => status === "failed").length;
  if (failed > 0) throw new UserError(`${counted(failed, "check")} failed.`);
}

function linesOf({ check, status, ms, detail = "", advice }: Finding): string[] {
  const time = ms === undefined ? "" : `${ms.toFixed(0)} ms`;
  const line = `${status.padEnd(8)}${check.padEnd(19)}${time.padStart(9)}  ${detail}`.trimEnd();
  return advice ? [line, `        ${advice}`] : [line];
}
