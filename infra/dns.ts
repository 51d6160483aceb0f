import { ARecord, type IAliasRecordTarget, RecordTarget } from "aws-cdk-lib/aws-route53";
import type { Construct } from "constructs";
import type { DomainProps } from "./props.ts";

/** Without a hosted zone, the record is the user's to make. */
export function addAlias(scope: Construct, { name, hostedZone }: DomainProps, target: IAliasRecordTarget): void {
  if (!hostedZone) return;
  // The final dot keeps the CDK from adding the zone's name to one that is only known at deployment.
  new ARecord(scope, "Alias", { zone: hostedZone, recordName: `${name}.`, target: RecordTarget.fromAlias(target) });
}
