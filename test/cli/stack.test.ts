import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { startFront } from "../client/front.ts";
import { runCli } from "./run.ts";

/** Plays CloudFormation, Secrets Manager and the API. */
let aws: Awaited<ReturnType<typeof startFront>>;

beforeAll(async () => {
  aws = await startFront();
  for (const service of ["", "_CLOUDFORMATION", "_SECRETS_MANAGER"]) vi.stubEnv(`AWS_ENDPOINT_URL${service}`, aws.url);
  for (const name of ["AWS_PROFILE", "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"]) vi.stubEnv(name, undefined);
  for (const name of ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"]) vi.stubEnv(name, "no-such-file");
  const stacks = { One: ["Log"], Two: ["Log", "Audit"], Bare: [], Signed: ["Log"], Emulated: ["Log"] };
  const output = (key: string, value: string) =>
    `<member><OutputKey>${key}</OutputKey><OutputValue>${value}</OutputValue></member>`;
  aws.rule = ({ url, headers, body, json }) => {
    if (url.pathname.endsWith("/v1/topics")) {
      return { status: 200, body: { topics: [{ name: `${url.pathname} ${headers.authorization}`, config: {} }] } };
    }
    if (headers["x-amz-target"]) return { status: 200, body: { SecretString: `key-of-${json().SecretId}` } };
    const name = new URLSearchParams(String(body)).get("StackName");
    if (!stacks[name]) {
      const error = `<Code>ValidationError</Code><Message>Stack with id ${name} does not exist</Message>`;
      return { status: 400, body: `<ErrorResponse><Error>${error}</Error></ErrorResponse>` };
    }
    const outputs = stacks[name].flatMap((id) => [
      output(`${id}CairnlogIamUrl`, name === "Signed" ? `${aws.url}/${id}` : "unused"),
      output(`${id}CairnlogUrl`, name === "Emulated" ? aws.url.replace("//", "//a1.execute-api.") : `${aws.url}/${id}`),
      output(`${id}CairnlogAdminKeySecretArn`, id),
    ]);
    const result = `<DescribeStacksResult><Stacks><member><Outputs>${outputs.join("")}</Outputs></member></Stacks></DescribeStacksResult>`;
    return { status: 200, body: `<DescribeStacksResponse>${result}</DescribeStacksResponse>` };
  };
});

afterAll(async () => {
  vi.unstubAllEnvs();
  await aws.close();
});

const list = (flags: string) =>
  runCli(`topics list --json ${flags}`, { env: { CAIRNLOG_URL: `${aws.url}/stale`, CAIRNLOG_KEY: "stale" } });

test("a stack gives the URL and the key, over the variables but not over flags", async () => {
  const reached = async (flags: string) => (await list(flags)).json()[0].name;
  expect(await reached("--stack One")).toBe("/Log/v1/topics Bearer key-of-Log");
  expect(await reached("--stack Two --log Audit")).toBe("/Audit/v1/topics Bearer key-of-Audit");
  expect(await reached("--stack One --key mine")).toBe("/Log/v1/topics Bearer mine");
  expect(await reached(`--stack One --url ${aws.url}/own`)).toBe("/own/v1/topics Bearer key-of-Log");
  expect(await reached("--stack Emulated")).toBe("/_aws/execute-api/a1/v1/topics Bearer key-of-Log");
});

test.each([
  ["Two", "Pass --log with one of the logs in Two: Log, Audit."],
  ["Bare", "The stack Bare has no output that ends in CairnlogUrl."],
  ["Gone", "Cannot read the stack Gone: Stack with id Gone does not exist"],
])("the stack %s is refused in words", async (stack, words) => {
  expect(await list(`--stack ${stack}`)).toMatchObject({ code: 1, err: `error: ${words}\n` });
});

test("a stack that takes only IAM callers is sent signed requests", async () => {
  const [{ name }] = (await list("--stack Signed")).json();
  expect(name).toMatch(/^\/Log\/v1\/topics AWS4-HMAC-SHA256 Credential=test\/\d+\/us-east-1\/execute-api\//);
});

test.each([
  ["gateway", 2, "Pass --stack NAME"],
  ["gateway --stack One", 1, "has no output TableName. Deploy it with this release"],
])("%s says what it lacks", async (line, code, words) => {
  expect(await runCli(line)).toMatchObject({ code, err: expect.stringContaining(words) });
});
