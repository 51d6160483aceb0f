// Kafka's VerifiableProducer and VerifiableConsumer, which print what they do as lines of JSON.
import { kafkaTool, propertiesFile } from "./processes.ts";

async function verifiable(name: string, bootstrap: string, args: string[]) {
  const program = await kafkaTool(name, bootstrap, args);
  const events = (wanted: string) =>
    program
      .lines()
      .map((line) => JSON.parse(line))
      .filter((event) => event.name === wanted);
  return { ...program, events };
}

/** It sends the numbers from 0, until it is stopped. */
export function verifiableProducer(bootstrap: string, topic: string, perSecond: number) {
  // The tool turns retries off, unlike an ordinary producer.
  const settings = propertiesFile({ "enable.idempotence": true, retries: 2 ** 31 - 1 });
  const args = ["--topic", topic, "--throughput", String(perSecond), "--repeating-keys", "50"];
  return verifiable("VerifiableProducer", bootstrap, [...args, "--producer.config", settings]);
}

export async function verifiableConsumer(bootstrap: string, topic: string, more: string[] = []) {
  const settings = propertiesFile({ "heartbeat.interval.ms": 500 });
  const args = ["--topic", topic, "--group-id", "g", "--verbose", "--consumer.config", settings, ...more];
  const consumer = await verifiable("VerifiableConsumer", bootstrap, args);
  const partitionsIn = (name: string) =>
    consumer.events(name).flatMap(({ partitions }) => partitions.map(({ partition }) => partition));
  return {
    ...consumer,
    assigned: () => partitionsIn("partitions_assigned"),
    revoked: () => partitionsIn("partitions_revoked"),
  };
}
