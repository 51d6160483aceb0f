import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Api, eventually, range, uniqueName } from "../http/api.ts";
import { cdk } from "./cdk.ts";
import { cloudFormation, invoke, lambda, logLines, secrets } from "./emulator.ts";
import { emulated } from "./environment.ts";

/** A uniquely named stack, deployed with the real `cdk deploy` before a file's tests and deleted after them. */
export function deployedStack(props: object = {}, app?: string): Deployment {
  const stack = new Deployment(app);
  beforeAll(() => stack.deploy(props));
  afterAll(() => stack.delete());
  return stack;
}

export class Deployment {
  readonly name = uniqueName("Cairnlog");
  readonly api = new Api(() => this.target);
  outputs: Record<string, string> = {};
  key = "";
  readonly #app: string[];
  #resources: { id: string; type: string; name: string }[] = [];

  /** Without `app`, the one that cdk.json names. */
  constructor(app?: string) {
    this.#app = app ? ["--app", `node --import tsx ${app}`] : [];
  }

  get target() {
    return { url: emulated(this.outputs.LogCairnlogUrl), key: this.key };
  }

  async deploy(props: object): Promise<void> {
    const out = join(tmpdir(), this.name);
    const outputsFile = `${out}.json`;
    await cdk(
      ...["deploy", ...this.#app, "--require-approval=never", `--output=${out}`, `--outputs-file=${outputsFile}`],
      ...[
        "-c",
        `stackName=${this.name}`,
        "-c",
        `props=${JSON.stringify({ front: process.env.STACK_FRONT, ...props })}`,
      ],
    );
    this.outputs = JSON.parse(readFileSync(outputsFile, "utf8"))[this.name];
    const secret = await secrets.getSecretValue({ SecretId: this.outputs.LogCairnlogAdminKeySecretArn });
    this.key = secret.SecretString ?? "";
    const { StackResources = [] } = await cloudFormation.describeStackResources({ StackName: this.name });
    this.#resources = StackResources.map((resource) => ({
      id: resource.LogicalResourceId as string,
      type: resource.ResourceType as string,
      name: resource.PhysicalResourceId as string,
    }));
  }

  async delete(): Promise<void> {
    if (this.#resources.length === 0) return;
    this.#resources = [];
    const StackName = (await cloudFormation.describeStacks({ StackName: this.name })).Stacks?.[0].StackId;
    await cloudFormation.deleteStack({ StackName });
    await eventually(async () => assert.equal(await this.status(StackName), "DELETE_COMPLETE"));
  }

  async status(StackName = this.name) {
    return (await cloudFormation.describeStacks({ StackName })).Stacks?.[0].StackStatus;
  }

  /** The physical name of the resource whose logical id is `stem` and a hash. */
  resource(stem: string): string {
    const found = this.#resources.find(({ id }) => id.slice(0, -8) === stem);
    assert(found, `the stack has no ${stem}`);
    return found.name;
  }

  broker(id: number): { bucket: string; prefix: string } {
    return JSON.parse(this.outputs.LogCairnlogBrokers).find((broker) => broker.id === id);
  }

  /** One machine cannot start many functions at once within their deadlines, so long polls start a few at a time. */
  async warmUp(instances: number): Promise<void> {
    const { P } = await this.api.createTopic();
    for (let polls = 4; polls <= instances; polls += 4) {
      await Promise.all(range(polls).map(() => this.api.send("GET", `${P}/records?waitMs=1000`)));
    }
  }

  /** Each running function is a process on this machine. This bounds them, and makes a busy leader meet throttling. */
  async limitFollowers(): Promise<void> {
    for (const id of [1, 2, 3]) {
      const FunctionName = this.resource(`LogFollower${id}Function`);
      await lambda.putFunctionConcurrency({ FunctionName, ReservedConcurrentExecutions: 3 });
    }
  }

  /** Saves waiting for the schedule. */
  sweep(): Promise<unknown> {
    return invoke(this.resource("LogControllerFunction"), { kind: "sweep" });
  }

  /** Sweeps until `check` passes. */
  sweepUntil<T>(check: () => Promise<T>): Promise<T> {
    return eventually(() => this.sweep().then(check));
  }

  async logLines(word: string): Promise<string[]> {
    const groups = this.#resources.filter(({ type }) => type === "AWS::Logs::LogGroup");
    return (await Promise.all(groups.map(({ name }) => logLines(name, word)))).flat();
  }
}

/** A refused call would often pass unseen, since another function makes up for it. */
export function cleanLogsTest(stack: Deployment): void {
  test("no function was refused a call, or met a bug", async () => {
    await stack.sweep();
    await eventually(async () => expect(await stack.logLines("SweepsCompleted")).not.toEqual([]));
    for (const word of ["AccessDenied", "not authorized", "INTERNAL_ERROR", "TypeError"]) {
      expect((await stack.logLines(word)).slice(0, 3)).toEqual([]);
    }
  });
}
