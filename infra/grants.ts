import { Stack } from "aws-cdk-lib";
import type { IGrantable } from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import { shortHash } from "../shared/hash.ts";
import { checkGroupName } from "../shared/protocol/groups/name.ts";
import type { Action, Scope } from "../shared/protocol/scopes.ts";
import { checkTopicName } from "../shared/protocol/topic.ts";
import { checkLiteral, declare } from "./declarations.ts";
import type { RoleFunction } from "./role-function.ts";

export function scopeOf(action: Action, type: "topic" | "group", name: string): Scope {
  checkLiteral(`A granted ${type}`, name);
  if (name.endsWith("**")) throw new Error(`A granted ${type} may end in one * only, unlike ${name}`);
  // A pattern is valid if it can begin a name.
  (type === "topic" ? checkTopicName : checkGroupName)(name.replace(/\*$/, "a"));
  return { action, resource: `${type}:${name}` };
}

/** Stored by a resource in the grantee's stack, which may then depend on the log's without a cycle. */
export function declareGrant(deployer: RoleFunction, { grantPrincipal }: IGrantable, scopes: readonly Scope[]): void {
  const principalArn = arnOf(grantPrincipal);
  if (!principalArn || !Construct.isConstruct(grantPrincipal)) {
    throw new Error("Only an IAM role or user, or what runs as one, such as a function, can be granted a topic");
  }
  const stack = Stack.of(grantPrincipal);
  const id = `CairnlogGrant${shortHash(12, JSON.stringify([deployer.node.path, grantPrincipal.node.path, scopes]))}`;
  if (!stack.node.tryFindChild(id)) declare(stack, id, deployer, { kind: "grant", principalArn, scopes });
}

/** A signed request names a role or a user, so nothing else can be given scopes. */
function arnOf(principal: object): string | undefined {
  const { roleArn, userArn } = principal as { roleArn?: string; userArn?: string };
  return roleArn ?? userArn;
}
