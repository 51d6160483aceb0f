import type { CloudFormationCustomResourceEvent as ResourceEvent } from "aws-lambda";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { backOff } from "../../shared/retry.ts";
import { putConsumer, removeConsumer } from "../../shared/store/table/consumers.ts";
import { identityOf, putGrant, removeGrant } from "../../shared/store/table/grants.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import type { Declaration } from "./declaration.ts";
import { acceptLayout } from "./layout.ts";
import { ensureTopic, releaseTopic } from "./topics.ts";

export type DeployContext = Context & Readonly<{ runPushSweep(functionName: string): Promise<void> }>;

export type Outcome = Readonly<{ Status: "SUCCESS" | "FAILED"; PhysicalResourceId: string; Reason?: string }>;

/** A new role's policy takes some seconds to reach every service. */
const retryForMs = 90_000;
/** Leaves time to answer before the function's timeout. */
const workMsMax = 240_000;
const reasonCharactersMax = 1_000;

/** CloudFormation deletes what it failed to create, and that must not delete a topic that was there before. */
const neverCreated = "never-created";

/** Carries out one change to a custom resource. Every step may be repeated. */
export async function changeResource(ctx: DeployContext, event: ResourceEvent): Promise<Outcome> {
  const existingId = event.RequestType === "Create" ? neverCreated : event.PhysicalResourceId;
  try {
    const declaration: Declaration = JSON.parse(event.ResourceProperties.Declaration);
    const outcome = await new Deadline(ctx.clock, workMsMax).race(persist(ctx, () => change(ctx, event, declaration)));
    if (outcome === timedOut) throw new Error(`The change took more than ${workMsMax / 1000} seconds`);
    return { Status: "SUCCESS", PhysicalResourceId: event.RequestType === "Delete" ? existingId : idOf(declaration) };
  } catch (error) {
    const Reason = (error instanceof Error ? error.message : String(error)).slice(0, reasonCharactersMax);
    ctx.telemetry.log("error", "A deploy was stopped", { resource: event.LogicalResourceId, cause: Reason });
    return { Status: "FAILED", PhysicalResourceId: existingId, Reason };
  }
}

async function change(ctx: DeployContext, event: ResourceEvent, declaration: Declaration): Promise<void> {
  // By the stack's name and not its id, so that a stack made again takes over what the last one left.
  const owner = `${event.StackId.split("/").at(-2)}/${event.LogicalResourceId}`;
  if (event.RequestType === "Delete") {
    if (declaration.kind === "topic" && event.PhysicalResourceId !== neverCreated) await releaseTopic(ctx, declaration);
    if (declaration.kind === "grant") await removeGrant(ctx, declaration, owner);
    if (declaration.kind === "consumer") await removeConsumer(ctx, declaration.consumer, owner);
    return;
  }
  switch (declaration.kind) {
    case "layout":
      return acceptLayout(ctx, declaration);
    case "topic": {
      const before = event.RequestType === "Update" ? JSON.parse(event.OldResourceProperties.Declaration) : undefined;
      return ensureTopic(ctx, declaration, before);
    }
    case "grant":
      return putGrant(ctx, declaration, owner);
    case "consumer":
      await putConsumer(ctx, declaration.consumer, owner);
      // Resolves `latest` to offsets now, so that no record produced after the deploy is skipped.
      return ctx.runPushSweep(declaration.pushFunction);
  }
}

/** When an update changes this, CloudFormation goes on to delete the old declaration. */
function idOf(declaration: Declaration): string {
  switch (declaration.kind) {
    case "layout":
      return "layout";
    case "topic":
      return declaration.name;
    case "grant":
      return `grant:${identityOf(declaration.principalArn)}`;
    case "consumer":
      return declaration.consumer.group;
  }
}

async function persist(ctx: Context, work: () => Promise<void>): Promise<void> {
  const deadline = new Deadline(ctx.clock, retryForMs);
  for (let failures = 1; ; failures++) {
    try {
      return await work();
    } catch (error) {
      const passing = error instanceof StoreError || (error instanceof LogError && error.retriable);
      if (!passing || deadline.passed) throw error;
      await backOff(ctx, failures);
    }
  }
}
