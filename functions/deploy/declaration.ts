import type { BrokerLocation } from "../../shared/lambda/settings.ts";
import type { PushConsumer } from "../../shared/protocol/groups/consumer.ts";
import type { Grant } from "../../shared/store/table/grants.ts";

export type LayoutDeclaration = Readonly<{ kind: "layout"; tableName: string; brokers: readonly BrokerLocation[] }>;

export type TopicDeclaration = Readonly<{
  kind: "topic";
  name: string;
  partitions: number;
  replicationFactor?: number;
  config: Readonly<Record<string, unknown>>;
  deleteOnRemoval: boolean;
}>;

export type GrantDeclaration = Readonly<{ kind: "grant" }> & Grant;

export type ConsumerDeclaration = Readonly<{ kind: "consumer"; consumer: PushConsumer; pushFunction: string }>;

/** Something that a stack says about its log, and that lives in the table. */
export type Declaration = LayoutDeclaration | TopicDeclaration | GrantDeclaration | ConsumerDeclaration;
