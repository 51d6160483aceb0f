import { isIPv6 } from "node:net";
import { type Command, InvalidArgumentError } from "commander";
import { limits } from "../shared/limits.ts";
import { defaultKafkaPort, frontDefaults } from "./options.ts";

export const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`It must be a whole number from ${least} to ${most}.`);
};

export function someText(text: string): string {
  if (text.trim() === "" || text.startsWith("--")) throw new InvalidArgumentError("It needs a value.");
  return text;
}

export function httpUrl(text: string): string {
  if (/^https?:\/\//i.test(text) && URL.canParse(text)) return text;
  throw new InvalidArgumentError("It must be a URL such as http://127.0.0.1:4566.");
}

function hostName(text: string): string {
  if (/^\w[\w.-]{0,252}$/.test(text) || isIPv6(text.replace(/^\[(.*)\]$/, "$1"))) return text;
  throw new InvalidArgumentError("It must be a host name or an address, without a port.");
}

export const commaList = (text: string, earlier: string[] = []) => [
  ...earlier,
  ...text.split(/[\s,]+/).filter(Boolean),
];

const origins = (text: string, earlier: string[] = []) => [
  ...earlier,
  ...commaList(text).map((origin) => (origin === "*" ? origin : new URL(httpUrl(origin)).origin)),
];

/** The flags that say where and how a long-lived process listens. */
export function addFrontFlags(command: Command, hostHelp: string): Command {
  const { port, host, defaultPartitions } = frontDefaults;
  return command
    .option("--port <number>", "the port to listen on; 0 picks a free one", wholeNumber(0, 65_535), port)
    .option("--host <address>", hostHelp, someText, host)
    .option(
      "--kafka-port <number>",
      `the first of the Kafka ports, one for each broker; 0 picks free ones (default: ${defaultKafkaPort})`,
      wholeNumber(0, 65_535),
    )
    .option("--advertised-host <host>", "the host that Kafka clients are told to connect to", hostName)
    .option(
      "--default-partitions <count>",
      `for a Kafka client's topic, if it names no count (default: ${defaultPartitions})`,
      wholeNumber(1, limits.partitionsPerTopicMax),
    )
    .option("--tls-cert <file>", "serve HTTP and Kafka over TLS, with this PEM certificate", someText)
    .option("--tls-key <file>", "the certificate's private key", someText)
    .option("--cors-origins <list>", "origins whose pages may call the API", origins);
}

export const commitWindow = wholeNumber(0, limits.commitWindowMsMax);
