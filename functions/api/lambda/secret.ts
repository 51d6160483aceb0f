import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { callAws } from "../../../shared/aws/calls.ts";
import { type Account, clientSettings } from "../../../shared/aws/connections.ts";
import { systemClock } from "../../../shared/clock.ts";
import { Deadline } from "../../../shared/waiting.ts";
import type { ReadSecret } from "./admin-keys.ts";

const readMsMax = 3_000;

export function secretReader(secretArn: string, account: Account = {}): ReadSecret {
  const client = new SecretsManagerClient({ ...clientSettings(), ...account });
  return (stage) => {
    const deadline = new Deadline(systemClock, readMsMax);
    return callAws({ what: "Reading the admin key", deadline, resend: "whenUnsure" }, async (options) => {
      try {
        const command = new GetSecretValueCommand({ SecretId: secretArn, VersionStage: stage });
        const { SecretString = "", CreatedDate } = await client.send(command, options);
        return { key: SecretString, createdAt: CreatedDate?.getTime() ?? 0 };
      } catch (error) {
        if (error instanceof Error && error.name === "ResourceNotFoundException") return undefined;
        throw error;
      }
    });
  };
}
