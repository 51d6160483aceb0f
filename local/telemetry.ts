import { auditMessage } from "../functions/api/access/audit.ts";
import { LogError } from "../shared/errors.ts";
import type { LogFields, Telemetry } from "../shared/ports/services.ts";
import { StoreError } from "../shared/store-error.ts";

export const logLevels = ["info", "warn", "error", "silent"] as const;
export type LogLevel = (typeof logLevels)[number];

/** One line of standard error for each entry. Metrics are for alarms, and a laptop has none. */
export function terminalTelemetry(least: LogLevel): Telemetry {
  return {
    log(level, message, fields) {
      // Who changed what is printed at the default level, without the routine entries of `info`.
      const rank = message === auditMessage ? "warn" : level;
      if (logLevels.indexOf(rank) < logLevels.indexOf(least)) return;
      const line = `${new Date().toISOString()} ${level} ${message} ${fields ? JSON.stringify(fields) : ""}`;
      console.error(line.replace(/\p{Cc}/gu, " ").trimEnd());
    },
    metric() {},
  };
}

/** A store's failure is a warning. Anything else is a bug, and gets its stack. */
export function logFailure(telemetry: Telemetry, what: string, error: unknown, fields: LogFields = {}): void {
  if (error instanceof StoreError || error instanceof LogError) {
    telemetry.log("warn", `${what} failed`, { ...fields, reason: error.message });
  } else {
    telemetry.log("error", `${what} failed`, { ...fields, reason: error instanceof Error ? error.stack : `${error}` });
  }
}
