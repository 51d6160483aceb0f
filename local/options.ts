import { type FrontSettings, frontDefaults } from "../server/options.ts";
import type { Telemetry } from "../shared/ports/services.ts";
import type { Tuning } from "../shared/tuning.ts";
import type { ConsumerOptions } from "./consumer-options.ts";
import type { LogLevel } from "./telemetry.ts";

export const serverDefaults = {
  ...frontDefaults,
  data: ".cairnlog",
  brokers: 3,
  table: "cairnlog",
  bucket: "cairnlog",
  logLevel: "warn" as LogLevel,
  kafka: true,
  autoCreateTopics: true,
};

export type ServerOptions = Readonly<
  Partial<typeof serverDefaults & FrontSettings> & {
    /** Keep the table and the objects at this address, not in `data`. */
    endpoint?: string;
    /** Without one no key is needed, and `host` must be loopback. */
    adminKey?: string;
    /** At most one pack starts in this time. By default 0 in `data`, and 250 at an `endpoint`. */
    commitWindowMs?: number;
    consumers?: readonly ConsumerOptions[];
    /** Replaces the log on standard error. */
    telemetry?: Telemetry;
    tuning?: Partial<Tuning>;
  }
>;

export type Settings = ServerOptions & Readonly<typeof serverDefaults>;

export function withDefaults(options: ServerOptions): Settings {
  const given = Object.entries(options).filter(([, value]) => value !== undefined);
  return { ...serverDefaults, ...Object.fromEntries(given) };
}
