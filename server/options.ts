export const defaultKafkaPort = 9092;

export const frontDefaults = { port: 8080, host: "127.0.0.1", defaultPartitions: 1 };

/** How a long-lived process serves HTTP and Kafka's protocol. */
export type FrontSettings = Readonly<{
  port: number;
  host: string;
  kafka: boolean;
  defaultPartitions: number;
  autoCreateTopics: boolean;
  /** The first broker's port; the others count up from it. With 0, the default when `port` is 0, each gets a free one. */
  kafkaPort?: number;
  /** The host that Kafka clients are told to connect to. */
  advertisedHost?: string;
  /** PEM files, for both HTTP and Kafka. */
  tlsCert?: string;
  tlsKey?: string;
  corsOrigins?: readonly string[];
  /** In someone else's process, leave the global `Request` and `Response` alone, at some cost in speed. */
  embedded?: boolean;
}>;
