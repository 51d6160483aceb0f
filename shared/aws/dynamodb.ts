import {
  ConditionalCheckFailedException,
  DeleteItemCommand,
  DynamoDBClient,
  type DynamoDBClientConfig,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  UpdateItemCommand,
} from "@aws-sdk/client-dynamodb";
import { systemClock } from "../clock.ts";
import {
  all,
  type Condition,
  type Edit,
  exists,
  type Item,
  type ItemPage,
  type Key,
  type Query,
  type Table,
  tableCallMsMax,
  type Written,
} from "../ports/table.ts";
import { StoreError } from "../store-error.ts";
import { Deadline } from "../waiting.ts";
import { imageOf, itemOf } from "./attributes.ts";
import { callAws, type Send } from "./calls.ts";
import { clientSettings } from "./connections.ts";
import { Expressions } from "./expressions.ts";
import { tableSchema } from "./table-schema.ts";

export const createDynamoClient = (config: DynamoDBClientConfig = {}) =>
  new DynamoDBClient({ ...clientSettings(), ...config });

const firstReadMsMax = tableCallMsMax / 3;

const keyImage = ({ pk, sk }: Key) => imageOf({ pk, sk });
const callDeadline = () => new Deadline(systemClock, tableCallMsMax);

function startKeyOf(cursor: string) {
  try {
    const [pk, sk, ipk, isk] = JSON.parse(cursor);
    return imageOf({ pk, sk, ipk: ipk ?? undefined, isk: isk ?? undefined });
  } catch (cause) {
    throw new StoreError("refused", "The cursor is not one that the table gave", { cause });
  }
}

const cursorOf = ({ pk, sk, ipk, isk }: Item): string => JSON.stringify([pk, sk, ipk, isk]);

export class DynamoTable implements Table {
  readonly #client: DynamoDBClient;
  readonly #name: string;

  /** `client` must not retry by itself; see `createDynamoClient`. */
  constructor(client: DynamoDBClient, tableName: string) {
    this.#client = client;
    this.#name = tableName;
  }

  get(key: Key): Promise<Item | undefined> {
    return this.#get(key, callDeadline());
  }

  put(item: Item, condition?: Condition): Promise<Written> {
    const expressions = new Expressions();
    const input = {
      TableName: this.#name,
      Item: imageOf(item),
      ConditionExpression: condition && expressions.condition(condition),
      ReturnValuesOnConditionCheckFailure: "ALL_OLD" as const,
      ...expressions.placeholders,
    };
    return this.#write("PutItem", item, async (options) => {
      await this.#client.send(new PutItemCommand(input), options);
      return itemOf(input.Item);
    });
  }

  update(key: Key, edits: readonly Edit[], condition?: Condition): Promise<Written> {
    const expressions = new Expressions();
    const input = {
      TableName: this.#name,
      Key: keyImage(key),
      UpdateExpression: expressions.update(edits),
      ConditionExpression: expressions.condition(condition ? all(exists("pk"), condition) : exists("pk")),
      ReturnValues: "ALL_NEW" as const,
      ReturnValuesOnConditionCheckFailure: "ALL_OLD" as const,
      ...expressions.placeholders,
    };
    return this.#write("UpdateItem", key, async (options) => {
      const { Attributes } = await this.#client.send(new UpdateItemCommand(input), options);
      if (!Attributes) throw new Error("the answer holds no item");
      return itemOf(Attributes);
    });
  }

  async delete(key: Key, condition?: Condition): Promise<boolean> {
    const expressions = new Expressions();
    const input = {
      TableName: this.#name,
      Key: keyImage(key),
      ConditionExpression: condition && expressions.condition(condition),
      ...expressions.placeholders,
    };
    const outcome = await this.#conditional("DeleteItem", callDeadline(), (options) =>
      this.#client.send(new DeleteItemCommand(input), options),
    );
    return !(outcome instanceof ConditionalCheckFailedException);
  }

  async query(query: Query): Promise<ItemPage> {
    const expressions = new Expressions();
    const input = {
      TableName: this.#name,
      IndexName: query.index ? tableSchema.indexName : undefined,
      ConsistentRead: !query.index,
      KeyConditionExpression: expressions.keyCondition(query),
      ScanIndexForward: !query.descending,
      Limit: query.limit,
      ExclusiveStartKey: query.cursor === undefined ? undefined : startKeyOf(query.cursor),
      ...expressions.placeholders,
    };
    const { Items = [], LastEvaluatedKey } = await this.#read("Query", callDeadline(), (options) =>
      this.#client.send(new QueryCommand(input), options),
    );
    const items = Items.map(itemOf);
    return LastEvaluatedKey ? { items, cursor: cursorOf(itemOf(LastEvaluatedKey)) } : { items };
  }

  async #get(key: Key, deadline: Deadline): Promise<Item | undefined> {
    const input = { TableName: this.#name, Key: keyImage(key), ConsistentRead: true };
    const answer = await this.#read("GetItem", deadline, (options) =>
      this.#client.send(new GetItemCommand(input), options),
    );
    return answer.Item && itemOf(answer.Item);
  }

  #read<T>(action: string, deadline: Deadline, send: Send<T>): Promise<T> {
    const what = `DynamoDB ${action}`;
    return callAws({ what, deadline, resend: "whenUnsure", firstAttemptMsMax: firstReadMsMax }, send);
  }

  #conditional<T>(action: string, deadline: Deadline, send: Send<T>): Promise<T | ConditionalCheckFailedException> {
    return callAws({ what: `DynamoDB ${action}`, deadline, resend: "whenThrottled" }, (options) =>
      send(options).catch((error: unknown) => {
        if (error instanceof ConditionalCheckFailedException) return error;
        throw error;
      }),
    );
  }

  async #write(action: string, key: Key, send: Send<Item>): Promise<Written> {
    const deadline = callDeadline();
    const outcome = await this.#conditional(action, deadline, send);
    if (!(outcome instanceof ConditionalCheckFailedException)) return { applied: true, item: outcome };
    // Without an item, either there is none or the service ignores ALL_OLD, as emulators do.
    return { applied: false, item: outcome.Item ? itemOf(outcome.Item) : await this.#get(key, deadline) };
  }
}
