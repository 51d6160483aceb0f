import { Readable } from "node:stream";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { createS3Client, S3Objects } from "../../shared/aws/s3.ts";

beforeEach(() => vi.useFakeTimers({ toFake: ["Date"] }));
afterEach(() => vi.useRealTimers());
const pass = (seconds: number) => vi.setSystemTime(Date.now() + seconds * 1000);

const answer = (statusCode: number, body = "") => ({
  response: { statusCode, headers: {}, body: Readable.from([Buffer.from(body)]) },
});
const refusal = (status: number, code: string) => () => answer(status, `<Error><Code>${code}</Code></Error>`);

/** Three directory buckets on one client, whose requests go to a stub. Each of `faults` answers one CreateSession. */
function directoryBuckets() {
  const sessions = new Map();
  const faults = [];
  async function handle({ hostname, query, headers }) {
    if ("session" in query) {
      if (faults.length > 0) return faults.shift()();
      const [token, expiry] = [`token-${sessions.size}`, new Date(Date.now() + 300_000)];
      sessions.set(token, { hostname, expiry });
      const keys = "<AccessKeyId>a</AccessKeyId><SecretAccessKey>s</SecretAccessKey>";
      const fields = `${keys}<SessionToken>${token}</SessionToken><Expiration>${expiry.toISOString()}</Expiration>`;
      return answer(200, `<CreateSessionResult><Credentials>${fields}</Credentials></CreateSessionResult>`);
    }
    const session = sessions.get(headers["x-amz-s3session-token"]);
    return session?.hostname === hostname && session.expiry > Date.now() ? answer(200) : refusal(403, "ExpiredToken")();
  }
  const client = createS3Client({ region: "us-east-1", forcePathStyle: false, requestHandler: { handle } });
  const stores = [4, 5, 6].map((zone) => new S3Objects(client, { bucket: `log--use1-az${zone}--x-s3`, prefix: "" }));
  const put = (store = stores[0]) => store.put("key", new Uint8Array(1));
  return { sessions, faults, put, putToAll: () => Promise.all(stores.map(put)) };
}

test("several buckets' sessions are renewed after each quiet spell", async () => {
  const { sessions, putToAll } = directoryBuckets();
  for (const expected of [3, 6, 9]) {
    await putToAll();
    expect(sessions.size).toBe(expected);
    pass(301);
  }
});

test("calls share a session, which is renewed a minute before it ends", async () => {
  const { sessions, put } = directoryBuckets();
  await Promise.all([put(), put(), put()]);
  pass(239);
  await put();
  expect(sessions.size).toBe(1);
  pass(2);
  await Promise.all([put(), put()]);
  expect(sessions.size).toBe(2);
});

test("a refused session fails its call by name, and is not remembered", async () => {
  const { faults, put } = directoryBuckets();
  faults.push(refusal(403, "AccessDenied"));
  await expect(put()).rejects.toMatchObject({
    failure: "refused",
    message: expect.stringMatching(/CreateSession failed: AccessDenied/),
  });
  await expect(put()).resolves.toBeUndefined();
});

test.each([
  ["fails", refusal(500, "InternalError")],
  ["is throttled", refusal(503, "SlowDown")],
  ["has no credentials", () => answer(200, "<CreateSessionResult/>")],
  ["never comes", () => new Promise(() => {})],
])("when the answer to CreateSession %s, the same call asks again", async (_, fault) => {
  const { sessions, faults, put } = directoryBuckets();
  faults.push(fault);
  await put();
  expect([faults.length, sessions.size]).toEqual([0, 1]);
});
