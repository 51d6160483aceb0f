import { Duration, Stack } from "aws-cdk-lib";
import { type IFunction, Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { Construct } from "constructs";
import { handlerTimeoutMsMax, resolveConsumer } from "../shared/protocol/groups/consumer.ts";
import { allowInvokeLater } from "./access.ts";
import { checkLiteral, declare } from "./declarations.ts";
import type { ConsumerProps } from "./props.ts";
import { type Deployment, RoleFunction } from "./role-function.ts";
import { backgroundOptions, runInBackground } from "./triggers.ts";

/** One function delivers to every consumer, since a table's stream has room for only two readers. */
export class Push extends RoleFunction {
  readonly #deployer: RoleFunction;
  readonly #groups = new Set<string>();

  constructor(scope: Construct, deployment: Deployment, deployer: RoleFunction) {
    super(scope, "Push", "push", deployment, {
      settings: { tableArn: deployment.stores.table.tableArn },
      lambda: { ...backgroundOptions, reservedConcurrentExecutions: deployment.options.pushConcurrency },
    });
    this.#deployer = deployer;
    // Its sweep looks at every partition, so a stream event need not be retried for more than a minute.
    runInBackground(this, deployment.stores.table, { sortKeys: ["head", "group"], retryFor: Duration.minutes(1) });
    allowInvokeLater(this, "FirstSweep", deployer.role, this.function);
  }

  /** What it adds lives in the handler's stack, which may then depend on the log's without a cycle. */
  attach(handler: IFunction, props: ConsumerProps): Construct {
    for (const name of [props.group, ...props.topics, ...(props.outputTopics ?? [])])
      checkLiteral("A consumer's group or topic", name);
    const consumer = {
      ...props,
      topics: [...props.topics],
      target: handler.functionArn,
      timeoutMs: timeoutMsOf(handler),
    };
    resolveConsumer(consumer);
    if (this.#groups.has(props.group))
      throw new Error(`Two consumers use the group ${props.group}; each needs its own`);
    this.#groups.add(props.group);

    const scope = new Construct(Stack.of(handler), `Cairnlog${this.node.addr.slice(2, 10)}Consumer-${props.group}`);
    const pushFunction = this.function.functionName;
    declare(scope, "Declaration", this.#deployer, { kind: "consumer", consumer, pushFunction }).node.addDependency(
      this,
      allowInvokeLater(scope, "Invoke", this.role, handler),
    );
    return scope;
  }
}

/** Lambda's default. */
const unsetTimeoutMs = 3_000;

function timeoutMsOf(handler: IFunction): number {
  if (!(handler instanceof LambdaFunction)) return handlerTimeoutMsMax;
  if (handler.timeout?.isUnresolved()) return handlerTimeoutMsMax;
  return handler.timeout?.toMilliseconds() ?? unsetTimeoutMs;
}
