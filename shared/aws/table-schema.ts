/** The table that the adapter expects. Every key is a string, and the index projects all attributes. */
export const tableSchema = {
  partitionKey: "pk",
  sortKey: "sk",
  indexName: "index",
  indexPartitionKey: "ipk",
  indexSortKey: "isk",
  ttlAttribute: "ttl",
} as const;
