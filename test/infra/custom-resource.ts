import type { Outcome } from "../../functions/deploy/resource.ts";

/** Sends a handler the events that CloudFormation would for one resource. A failed change rejects with its reason. */
export class CustomResource {
  readonly #handle: (event) => Promise<Outcome>;
  readonly #stackId: string;
  #last: { PhysicalResourceId: string; properties: object } | undefined;

  constructor(handle: (event) => Promise<Outcome>, stack = "Shop") {
    this.#handle = handle;
    this.#stackId = `arn:aws:cloudformation:us-east-1:111111111111:stack/${stack}/1234`;
  }

  async set(declaration: object): Promise<void> {
    const before = this.#last;
    const properties = { Declaration: JSON.stringify(declaration) };
    const { Status, Reason, PhysicalResourceId } = await this.#send(before ? "Update" : "Create", properties, before);
    this.#last = { PhysicalResourceId, properties };
    if (Status === "FAILED") throw new Error(Reason);
    if (before && before.PhysicalResourceId !== PhysicalResourceId) await this.remove(before);
  }

  async remove(state = this.#last): Promise<void> {
    const { Status, Reason } = await this.#send("Delete", state?.properties, state);
    if (Status === "FAILED") throw new Error(Reason);
  }

  #send(RequestType: string, ResourceProperties, before) {
    return this.#handle({
      RequestType,
      StackId: this.#stackId,
      LogicalResourceId: "Resource",
      PhysicalResourceId: before?.PhysicalResourceId,
      ResourceProperties,
      OldResourceProperties: before?.properties,
    });
  }
}
