import { InvokeCommand } from "@aws-sdk/client-lambda";
import type { CloudFormationCustomResourceEvent as ResourceEvent } from "aws-lambda";
import { callAws } from "../../shared/aws/calls.ts";
import { createLambdaClient } from "../../shared/aws/lambda.ts";
import { createContext, lambdaHandler } from "../../shared/lambda/context.ts";
import { readSettings } from "../../shared/lambda/settings.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Deadline } from "../../shared/waiting.ts";
import { changeResource } from "./resource.ts";

const sweepMsMax = 90_000;
const answerMsMax = 30_000;

const lambda = createLambdaClient();
const ctx = createContext(readSettings());

async function runPushSweep(FunctionName: string): Promise<void> {
  const what = "The first push sweep";
  const deadline = new Deadline(ctx.clock, sweepMsMax);
  const command = new InvokeCommand({ FunctionName, Payload: JSON.stringify({ kind: "sweep" }) });
  const reply = await callAws({ what, deadline, resend: "whenUnsure" }, (options) => lambda.send(command, options));
  if (reply.FunctionError) throw new StoreError("unknown", `${what} failed: ${reply.Payload?.transformToString()}`);
}

/** If the answer cannot be sent this fails, and Lambda runs it again. */
export const handler = lambdaHandler(ctx, async (event: ResourceEvent) => {
  const { StackId, RequestId, LogicalResourceId } = event;
  const outcome = await changeResource({ ...ctx, runPushSweep }, event);
  const response = await fetch(event.ResponseURL, {
    method: "PUT",
    // The URL is signed without a content type, and `fetch` adds none when the body is bytes.
    body: Buffer.from(JSON.stringify({ ...outcome, StackId, RequestId, LogicalResourceId })),
    signal: AbortSignal.timeout(answerMsMax),
  });
  if (!response.ok) throw new Error(`CloudFormation refused the answer with status ${response.status}`);
});
