import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import type { Construct } from "constructs";
import { type BrokerStorage, createBrokers } from "./brokers.ts";
import type { Options } from "./options.ts";
import { createTable } from "./table.ts";

export type Stores = Readonly<{ table: ITable; brokers: readonly BrokerStorage[] }>;

/** The ids given here and below decide the logical ids. Changing one would replace a user's table or bucket. */
export function createStores(scope: Construct, options: Options): Stores {
  return { table: options.table ?? createTable(scope, options), brokers: createBrokers(scope, options) };
}
