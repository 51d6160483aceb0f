import { RemovalPolicy } from "aws-cdk-lib";
import { AttributeType, BillingMode, StreamViewType, Table, TableEncryption } from "aws-cdk-lib/aws-dynamodb";
import type { Construct } from "constructs";
import { tableSchema } from "../shared/aws/table-schema.ts";
import type { Options } from "./options.ts";

const text = (name: string) => ({ name, type: AttributeType.STRING });

export function createTable(scope: Construct, { encryptionKey, removalPolicy }: Options): Table {
  const table = new Table(scope, "Table", {
    partitionKey: text(tableSchema.partitionKey),
    sortKey: text(tableSchema.sortKey),
    billingMode: BillingMode.PAY_PER_REQUEST,
    stream: StreamViewType.NEW_AND_OLD_IMAGES,
    timeToLiveAttribute: tableSchema.ttlAttribute,
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    deletionProtection: removalPolicy !== RemovalPolicy.DESTROY,
    removalPolicy,
    ...(encryptionKey && { encryption: TableEncryption.CUSTOMER_MANAGED, encryptionKey }),
  });
  table.addGlobalSecondaryIndex({
    indexName: tableSchema.indexName,
    partitionKey: text(tableSchema.indexPartitionKey),
    sortKey: text(tableSchema.indexSortKey),
  });
  return table;
}
