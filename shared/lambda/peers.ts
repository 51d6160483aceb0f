import { createLambdaClient, LambdaFollowers, LambdaTasks } from "../aws/lambda.ts";
import type { Context } from "../ports/context.ts";
import { required, type Settings } from "./settings.ts";

export const ownFunctionName = () => required(process.env.AWS_LAMBDA_FUNCTION_NAME, "a name");

/** The ports that call other functions. */
export function connectPeers(settings: Settings, client = createLambdaClient()): Pick<Context, "followers" | "tasks"> {
  const { followers, controller } = settings;
  return {
    followers: followers && new LambdaFollowers(client, (id) => required(followers[id], `a follower for broker ${id}`)),
    tasks: new LambdaTasks(client, required(controller, "a controller")),
  };
}
