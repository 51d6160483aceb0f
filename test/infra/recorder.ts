import type { Template } from "aws-cdk-lib/assertions";
import { followerRole } from "../../engine/follower/follower.ts";
import { tableSchema } from "../../shared/aws/table-schema.ts";
import { createCaches } from "../../shared/ports/caches.ts";
import { StoreError } from "../../shared/store-error.ts";
import { memoryContext } from "../support/memory-context.ts";
import { deployedFunction } from "./synth.ts";

const tableActions = { get: "GetItem", put: "PutItem", update: "UpdateItem", delete: "DeleteItem", query: "Query" };

/**
 * The template's functions on one memory store. Each port call is recorded as the IAM action that its adapter needs.
 */
export class RecordedStack {
  readonly memory;
  /** For each function, `action resource`. */
  readonly calls = new Map<string, Set<string>>();
  readonly downBrokers = new Set<number>();
  followersThrottled = false;
  readonly #template: Template;

  constructor(template: Template, tuning = {}) {
    this.#template = template;
    this.memory = memoryContext({ tuning });
  }

  record(name: string, action: string, resource: string): void {
    this.calls.set(name, (this.calls.get(name) ?? new Set()).add(`${action} ${resource}`));
  }

  /** The ports of the function `name`, reaching the resources that its settings name. */
  contextOf(name: string) {
    const { id, settings } = deployedFunction(this.#template, name);
    const { ctx } = this.memory;
    const note = (action: string, resource: string) => this.record(name, action, resource);
    const invoking = (target: string) => note("lambda:InvokeFunction", arnOf(target));
    const controller = name === "Controller" ? `<${id}>` : settings.controller;

    const table = spy(ctx.table, (method, [first]) => {
      const index = method === "query" && first.index ? `/index/${tableSchema.indexName}` : "";
      note(`dynamodb:${tableActions[method]}`, arnOf(settings.tableName) + index);
    });
    const brokers = settings.brokers.map(({ bucket, prefix, ...broker }) => {
      const objects = spy(ctx.brokers.get(broker.id).objects, (method, [keys]) => {
        const action = { get: "GetObject", put: "PutObject", delete: "DeleteObject" }[method];
        for (const key of action ? [keys].flat() : []) note(`s3:${action}`, `${arnOf(bucket)}/${prefix}${key}`);
        // A get needs this too, to be told that an object is missing.
        if (!action || method === "get") note("s3:ListBucket", arnOf(bucket));
        if (this.downBrokers.has(broker.id)) throw new StoreError("refused", "down");
      });
      return [broker.id, { ...broker, objects }];
    });
    const callFollower = (method: string) => async (request) => {
      invoking(settings.followers[request.broker]);
      if (this.followersThrottled) throw new StoreError("throttled", "no concurrency left");
      return followerRole(this.contextOf(`Follower${request.broker}`))[method](request);
    };
    return {
      ...ctx,
      table,
      brokers: new Map(brokers),
      followers: settings.followers && { store: callFollower("store"), catchUp: callFollower("catchUp") },
      queue: spy(ctx.queue, () => note("sqs:SendMessage", arnOf(settings.queueUrl ?? "<NoQueue>"))),
      tasks: spy(ctx.tasks, () => {
        if (!controller) throw new StoreError("refused", "no controller");
        invoking(controller);
      }),
      caches: createCaches(),
    };
  }
}

const arnOf = (reference: string) => reference.replace(">", ".Arn>");

function spy<Port extends object>(port: Port, before: (method: string, args) => void): Port {
  return new Proxy(port, {
    get:
      (_port, method: string) =>
      async (...args) => {
        before(method, args);
        return port[method](...args);
      },
  });
}
