import { startDynalite } from "../adapters/emulators.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { startLocalStack } from "./localstack.ts";

/** The checks find each service as a user's program would: by the SDK's variable for it. */
export async function setup() {
  const scratch = scratchFolder();
  const [localstack, dynamo] = await Promise.all([startLocalStack(scratch), startDynalite()]);
  Object.assign(process.env, {
    AWS_ENDPOINT_URL_S3: localstack.url,
    AWS_ENDPOINT_URL_SQS: localstack.url,
    AWS_ENDPOINT_URL_DYNAMODB: dynamo.url,
  });
  return async () => {
    await Promise.all([localstack.close(), dynamo.close()]);
    removeFolder(scratch);
  };
}
