import { Validations } from "aws-cdk-lib";
import type { Construct } from "constructs";

/** What cdk-nag's AwsSolutions pack finds in the construct, and why each is meant. */
const reasons = {
  APIG4: "The function checks a key on every route but health, the OpenAPI document and the console's static files.",
  IAM5: "Objects are granted by their broker's prefix, keys only through the stores, and ListStreams takes no resource.",
  L1: "The runtime is pinned, so that it changes with a release of cairnlog and not with one of the CDK.",
  S1: "Only the log's own roles use these buckets, and access logs would add a line for every copy of every batch.",
  SMG4: "Callers outside AWS hold the admin key, so its owner chooses when to rotate it.",
};

export function acknowledgeFindings(log: Construct): void {
  for (const [rule, reason] of Object.entries(reasons)) {
    Validations.of(log).acknowledge({ id: `AwsSolutions-${rule}`, reason });
  }
}
