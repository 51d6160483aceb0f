import type { Telemetry } from "../shared/ports/services.ts";
import type { Tuning } from "../shared/tuning.ts";
import type { ConsumerOptions } from "./consumer-options.ts";
import type { LogLevel } from "./telemetry.ts";

export const serverDefaults = {
  port: 8080,
  host: "127.0.0.1",
  data: ".cairnlog",
  brokers: 3,
  table: "cairnlog",
  bucket: "cairnlog",
  logLevel: "warn" as LogLevel,
  kafka: true,
  defaultPartitions: 1,
  autoCreateTopics: true,
};

export const defaultKafkaPort = 9092;

export type ServerOptions = Readonly<
  Partial<typeof serverDefaults> & {
    /** Keep the table and the objects at this address, not in `data`. */
    endpoint?: string;
    /** Without one no key is needed, and `host` must be loopback. */
    adminKey?: string;
    /** At most one pack starts in this time. By default 0 in `data`, and 250 at an `endpoint`. */
    commitWindowMs?: number;
    /** The first broker's port; the others count up from it. With 0, the default when `port` is 0, each gets a free one. */
    kafkaPort?: number;
    /** The host that Kafka clients are told to connect to. */
    advertisedHost?: string;
    /** PEM files, for both HTTP and Kafka. */
    tlsCert?: string;
    tlsKey?: string;
    corsOrigins?: readonly string[];
    consumers?: readonly ConsumerOptions[];
    /** In someone else's process, leave the global `Request` and `Response` alone, at some cost in speed. */
    embedded?: boolean;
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
