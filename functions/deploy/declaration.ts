import type { PushConsumer } from "../../shared/groups/consumer.ts";
import type { Scope } from "../api/access/scopes.ts";
import type { BrokerLocation } from "../lambda/settings.ts";

export type LayoutDeclaration = Readonly<{ kind: "layout"; tableName: string; brokers: readonly BrokerLocation[] }>;

export type TopicDeclaration = Readonly<{
  kind: "topic";
  name: string;
  partitions: number;
  replicationFactor?: number;
  config: Readonly<Record<string, unknown>>;
  deleteOnRemoval: boolean;
}>;

export type GrantDeclaration = Readonly<{ kind: "grant"; principalArn: string; scopes: readonly Scope[] }>;

export type ConsumerDeclaration = Readonly<{ kind: "consumer"; consumer: PushConsumer; pushFunction: string }>;

/** Something that a stack says about its log, and that lives in the table. */
export type Declaration = LayoutDeclaration | TopicDeclaration | GrantDeclaration | ConsumerDeclaration;
