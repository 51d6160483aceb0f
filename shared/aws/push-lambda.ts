import { InvokeCommand, LambdaClient, type LambdaClientConfig } from "@aws-sdk/client-lambda";
import { systemClock } from "../clock.ts";
import { type Handlers, handlerCallSlackMs, type PushTasks } from "../ports/push.ts";
import { Deadline } from "../waiting.ts";
import { callAws } from "./calls.ts";
import { clientSettings } from "./connections.ts";

const taskStartMsMax = 3_000;

/** Reuses no connection: after a call on a dead one, the partition would wait out the handler's whole timeout. */
export const createHandlerClient = (config: LambdaClientConfig = {}) =>
  new LambdaClient({ ...clientSettings(0), ...config });

/** Calls users' functions and waits for them. Never resent: push delivery does its own retries. */
export const lambdaHandlers = (client: LambdaClient): Handlers => ({
  async invoke({ target, event, timeoutMs, wantsResult }) {
    const deadline = new Deadline(systemClock, timeoutMs + handlerCallSlackMs);
    const { FunctionError, Payload } = await callAws(
      { what: "Calling the handler", deadline, resend: "never" },
      (options) => client.send(new InvokeCommand({ FunctionName: target, Payload: event }), options),
    );
    // A handler that throws or times out still answers 200.
    if (FunctionError === undefined) return { kind: "handled", ...(wantsResult && { result: Payload }) };
    return { kind: "failed", error: describeError(Payload?.transformToString() ?? "") || FunctionError };
  },
});

/** Lambda's runtimes answer with `errorType` and `errorMessage`; a custom one may answer with anything. */
function describeError(payload: string): string {
  try {
    const { errorType, errorMessage } = JSON.parse(payload);
    return [errorType, errorMessage].filter((part) => typeof part === "string").join(": ") || payload;
  } catch {
    return payload;
  }
}

/** Starts each task as an asynchronous call of the push function, with the task as its event. */
export const lambdaPushTasks = (client: LambdaClient, functionName: string): PushTasks => ({
  async start(task) {
    const input = { FunctionName: functionName, InvocationType: "Event" as const, Payload: JSON.stringify(task) };
    const deadline = new Deadline(systemClock, taskStartMsMax);
    await callAws({ what: "Starting a delivery", deadline, resend: "whenUnsure" }, (options) =>
      client.send(new InvokeCommand(input), options),
    );
  },
});
