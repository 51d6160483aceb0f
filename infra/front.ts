import { Duration, Fn, RemovalPolicy } from "aws-cdk-lib";
import { AccessLogFormat } from "aws-cdk-lib/aws-apigateway";
import { DomainName, HttpApi, HttpStage, LogGroupLogDestination } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpIamAuthorizer } from "aws-cdk-lib/aws-apigatewayv2-authorizers";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import { Grant, type IGrantable } from "aws-cdk-lib/aws-iam";
import { FunctionUrlAuthType } from "aws-cdk-lib/aws-lambda";
import { LogGroup } from "aws-cdk-lib/aws-logs";
import { ApiGatewayv2DomainProperties } from "aws-cdk-lib/aws-route53-targets";
import { addAlias } from "./dns.ts";
import type { Options } from "./options.ts";
import type { DomainProps } from "./props.ts";
import type { RoleFunction } from "./role-function.ts";

export type Entry = Readonly<{
  /** Without a slash at the end. */
  url: string;
  /** Lets a signed caller through the front. What it may then do is for the handler to say. */
  admit(grantee: IGrantable): Grant;
}>;

/** With `keys` the front lets every request through, and the handler checks its key. */
export type Callers = "keys" | "iam";

export function createFront(api: RoleFunction, callers: Callers, options: Options): Entry {
  return options.front === "httpApi" ? httpApi(api, callers, options) : functionUrl(api, callers);
}

/** No query string, which may hold a key. */
const accessLogFields = {
  requestId: "$context.requestId",
  time: "$context.requestTimeEpoch",
  sourceIp: "$context.identity.sourceIp",
  method: "$context.httpMethod",
  path: "$context.path",
  status: "$context.status",
  latencyMs: "$context.responseLatency",
  error: "$context.error.message",
};

function httpApi(api: RoleFunction, callers: Callers, options: Options): Entry {
  const gateway = new HttpApi(api, "Http", {
    apiName: api.node.path,
    createDefaultStage: false,
    defaultIntegration: new HttpLambdaIntegration("Function", api.function, { timeout: Duration.seconds(29) }),
    defaultAuthorizer: callers === "iam" ? new HttpIamAuthorizer() : undefined,
  });
  // The domain names the entry that `url` does.
  const domain = callers === "keys" || options.iamOnly ? options.domain : undefined;
  new HttpStage(api, "Stage", {
    httpApi: gateway,
    domainMapping: domain && { domainName: createDomain(api, domain) },
    autoDeploy: true,
    throttle: { rateLimit: options.requestsPerSecond, burstLimit: options.burst },
    accessLogSettings: {
      destination: new LogGroupLogDestination(createAccessLog(api, gateway, options)),
      format: AccessLogFormat.custom(JSON.stringify(accessLogFields)),
    },
  });
  const everyRoute = gateway.stack.formatArn({ service: "execute-api", resource: gateway.apiId, resourceName: "*" });
  return {
    url: domain ? `https://${domain.name}` : gateway.apiEndpoint,
    admit: (grantee) => Grant.addToPrincipal({ grantee, actions: ["execute-api:Invoke"], resourceArns: [everyRoute] }),
  };
}

function createDomain(api: RoleFunction, domain: DomainProps): DomainName {
  const made = new DomainName(api, "Domain", { domainName: domain.name, certificate: domain.certificate });
  addAlias(api, domain, new ApiGatewayv2DomainProperties(made.regionalDomainName, made.regionalHostedZoneId));
  return made;
}

/**
 * Outside `/aws/vendedlogs/`, each group takes room in one policy for the whole account, and a full policy fails the
 * deploy. A kept group must not hold the name against a later deploy: so the name has the API's id, and a deploy that
 * is rolled back deletes the group that it made.
 */
function createAccessLog(api: RoleFunction, gateway: HttpApi, { logRetention, removalPolicy }: Options): LogGroup {
  return new LogGroup(api, "VendedAccessLog", {
    logGroupName: `/aws/vendedlogs/cairnlog/${gateway.stack.stackName}/${gateway.apiId}`,
    retention: logRetention,
    removalPolicy: removalPolicy === RemovalPolicy.RETAIN ? RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE : removalPolicy,
  });
}

function functionUrl(api: RoleFunction, callers: Callers): Entry {
  const authType = callers === "iam" ? FunctionUrlAuthType.AWS_IAM : FunctionUrlAuthType.NONE;
  const { url } = api.function.addFunctionUrl({ authType });
  const resourceArns = [api.function.functionArn];
  const admit = (grantee: IGrantable) =>
    Grant.addToPrincipal({ grantee, actions: ["lambda:InvokeFunctionUrl"], resourceArns }).combine(
      Grant.addToPrincipal({
        grantee,
        actions: ["lambda:InvokeFunction"],
        resourceArns,
        // Calling the function directly, a caller could write any identity into the event.
        conditions: { Bool: { "lambda:InvokedViaFunctionUrl": "true" } },
      }),
    );
  return { url: `https://${Fn.select(2, Fn.split("/", url))}`, admit };
}
