import { InvokeCommand, LambdaClient, type LambdaClientConfig } from "@aws-sdk/client-lambda";
import { systemClock } from "../clock.ts";
import {
  type CatchUpReply,
  type CatchUpRequest,
  type Followers,
  followerCallSlackMs,
  type StoreReply,
  type StoreRequest,
} from "../ports/followers.ts";
import { objectCallMsMax } from "../ports/objects.ts";
import type { Task, Tasks } from "../ports/services.ts";
import type { BrokerId } from "../protocol/head.ts";
import { Deadline } from "../waiting.ts";
import { callAws } from "./calls.ts";
import { clientSettings } from "./connections.ts";
import { catchUpCall, type FollowerCall, storeCall } from "./follower-wire.ts";

export const createLambdaClient = (config: LambdaClientConfig = {}) =>
  new LambdaClient({ ...clientSettings(), ...config });

const errorCharactersMax = 300;
const taskStartMsMax = 3_000;

export class LambdaFollowers implements Followers {
  readonly #client: LambdaClient;
  readonly #functionOf: (broker: BrokerId) => string;

  constructor(client: LambdaClient, functionOf: (broker: BrokerId) => string) {
    this.#client = client;
    this.#functionOf = functionOf;
  }

  store(request: StoreRequest): Promise<StoreReply> {
    return this.#invoke<StoreReply>(storeCall(request), objectCallMsMax, ["stored", "storeFailed"]);
  }

  catchUp(request: CatchUpRequest): Promise<CatchUpReply> {
    return this.#invoke<CatchUpReply>(catchUpCall(request), request.budgetMs, [
      "caughtUp",
      "unfinished",
      "storeFailed",
    ]);
  }

  /** Never resent, not even when throttled: the leader does the work itself sooner than a slot comes free. */
  #invoke<Reply extends { kind: string }>(call: FollowerCall, workMs: number, kinds: Reply["kind"][]): Promise<Reply> {
    const input = { FunctionName: this.#functionOf(call.broker), Payload: JSON.stringify(call) };
    const deadline = new Deadline(systemClock, workMs + followerCallSlackMs);
    return callAws({ what: `The follower of broker ${call.broker}`, deadline, resend: "never" }, async (options) => {
      const { FunctionError, Payload } = await this.#client.send(new InvokeCommand(input), options);
      const text = new TextDecoder().decode(Payload);
      // A handler that throws or times out still answers 200.
      const reply = FunctionError === undefined ? JSON.parse(text) : undefined;
      if (!kinds.includes(reply?.kind)) throw new Error(text.slice(0, errorCharactersMax));
      return reply as Reply;
    });
  }
}

/** Starts each task as an asynchronous call of the controller, with the task as its event. */
export class LambdaTasks implements Tasks {
  readonly #client: LambdaClient;
  readonly #functionName: string;

  constructor(client: LambdaClient, functionName: string) {
    this.#client = client;
    this.#functionName = functionName;
  }

  async start(task: Task): Promise<void> {
    const input = { FunctionName: this.#functionName, InvocationType: "Event" as const, Payload: JSON.stringify(task) };
    const deadline = new Deadline(systemClock, taskStartMsMax);
    await callAws({ what: `Starting a ${task.kind}`, deadline, resend: "whenThrottled" }, (options) =>
      this.#client.send(new InvokeCommand(input), options),
    );
  }
}
