import { beforeEach, describe, expect, test } from "vitest";
import { imageOf } from "../../shared/aws/attributes.ts";
import { createDynamoClient, DynamoTable } from "../../shared/aws/dynamodb.ts";
import { storeErrorOf } from "../../shared/aws/failures.ts";
import { createS3Client, S3Objects } from "../../shared/aws/s3.ts";
import { equals, itemIsNew, set } from "../../shared/ports/table.ts";
import {
  answerWith,
  clientConfig,
  cutBody,
  jsonError,
  loseAnswer,
  stallBody,
  startStub,
  xmlError,
} from "./emulators.ts";
import { textOf } from "./objects-contract.ts";
import { drain } from "./queue-contract.ts";
import { useAws } from "./subjects.ts";

const aws = useAws();
const times = (count, fault) => Array(count).fill(fault);
const failureOf = (call) =>
  call.then(
    () => "none",
    (error) => error.failure ?? error,
  );

async function closedEndpoint() {
  const stub = await startStub(() => {});
  await stub.close();
  return clientConfig(stub.url);
}

describe("DynamoDB", () => {
  const key = { pk: "p", sk: "s" };
  const item = { ...key, f: 1, count: 0 };
  const throttle = jsonError(400, "ProvisionedThroughputExceededException");
  const increment = () => table.update(key, [{ edit: "add", path: "count", amount: 1 }]);
  let table: DynamoTable;
  beforeEach(async () => {
    table = await aws.table();
    await table.put(item);
  });

  test.each([
    ["lost", loseAnswer],
    ["cut short", cutBody],
    ["stalled until the deadline", stallBody],
  ])("a write whose answer is %s is unknown, and takes effect once", async (_, fault) => {
    aws.stage(fault);
    expect(await failureOf(increment())).toBe("unknown");
    expect(aws.requests).toHaveLength(1);
    expect((await table.get(key)).count).toBe(1);
  });

  test("a put or a delete whose answer is lost does not fail its own condition", async () => {
    const fresh = { ...item, sk: "fresh" };
    aws.stage(loseAnswer, loseAnswer);
    expect(await failureOf(table.put(fresh, itemIsNew))).toBe("unknown");
    expect(await failureOf(table.delete(key, equals("count", 0)))).toBe("unknown");
    expect([await table.get(fresh), await table.get(key)]).toEqual([fresh, undefined]);
  });

  test("a write is resent after throttling, a few times, and never after a server error", async () => {
    aws.stage(throttle, jsonError(400, "ThrottlingException"));
    expect((await increment()).item.count).toBe(1);
    aws.stage(...times(9, throttle));
    expect([await failureOf(increment()), aws.requests.length]).toEqual(["throttled", 4]);
    aws.stage(jsonError(500, "InternalServerError"));
    expect([await failureOf(increment()), aws.requests.length]).toEqual(["unknown", 1]);
  });

  test("a read is consistent, and is resent after any doubt", async () => {
    aws.stage(stallBody, loseAnswer, jsonError(500, "InternalServerError"));
    expect(await table.get(key)).toEqual(item);
    await table.query({ pk: "p", limit: 1 });
    expect(aws.requests.map(({ body }) => JSON.parse(body).ConsistentRead)).toEqual(times(5, true));
  });

  test("takes the item from a failed condition without reading again", async () => {
    const current = { ...item, count: 9 };
    aws.stage(jsonError(400, "ConditionalCheckFailedException", { Item: imageOf(current) }));
    expect(await table.update(key, [set("count", 1)], equals("count", 0))).toEqual({ applied: false, item: current });
    expect(aws.requests.map(({ body }) => JSON.parse(body).ReturnValuesOnConditionCheckFailure)).toEqual(["ALL_OLD"]);
  });

  test("a name such as __proto__ makes the round trip", async () => {
    const odd = { ...item, map: JSON.parse('{"__proto__": 1, "constructor": 2}') };
    // dynalite itself drops such names.
    aws.stage(answerWith(200, "{}"), answerWith(200, JSON.stringify({ Item: imageOf(odd) })));
    await table.put(odd);
    expect(JSON.stringify(JSON.parse(aws.requests[0].body).Item)).toBe(JSON.stringify(imageOf(odd)));
    expect(JSON.stringify(await table.get(key))).toBe(JSON.stringify(odd));
  });

  test("a missing table is a refusal and a closed port unreachable, never a missing item", async () => {
    expect(await failureOf(new DynamoTable(aws.dynamo, "missing").get(key))).toBe("refused");
    expect(await failureOf(new DynamoTable(createDynamoClient(await closedEndpoint()), "any").put(item))).toBe(
      "unreachable",
    );
  });
});

describe("S3", () => {
  const bytes = Buffer.from("0123456789");
  let store: S3Objects;
  beforeEach(async () => {
    store = await aws.objects();
    await store.put("k", bytes);
  });

  test("a put whose answer is lost is sent again, and stays unknown if that is refused", async () => {
    aws.stage(loseAnswer);
    await store.put("a", bytes);
    aws.stage(loseAnswer, xmlError(403, "AccessDenied"));
    expect(await failureOf(store.put("b", bytes))).toBe("unknown");
    expect(textOf(await store.get("b"))).toBe("0123456789");
  });

  test("a body that is cut short is never taken for the object", async () => {
    aws.stage(cutBody);
    expect(textOf(await store.get("k"))).toBe("0123456789");
    aws.stage(...times(4, cutBody));
    expect(await failureOf(store.get("k"))).toBe("unknown");
  });

  test.each([
    [503, "SlowDown", "throttled"],
    [500, "InternalError", "unknown"],
    [400, "RequestTimeout", "unknown"],
    [403, "AccessDenied", "refused"],
    [400, "ExpiredToken", "local"],
    [403, "RequestTimeTooSkewed", "local"],
    [404, "NoSuchBucket", "refused"],
    [301, "PermanentRedirect", "refused"],
  ])("%i %s is %s", async (status, code, failure) => {
    aws.stage(...times(8, xmlError(status, code)));
    await expect(store.put("k", bytes)).rejects.toMatchObject({ failure, message: expect.stringContaining(code) });
    expect(await failureOf(store.get("k"))).toBe(failure);
  });

  test.each([
    [{ syscall: "connect", code: "EMFILE" }, "local"],
    [{ syscall: "getaddrinfo", code: "EMFILE" }, "local"],
    [{ name: "CredentialsProviderError" }, "local"],
    [{ syscall: "getaddrinfo", code: "EAI_AGAIN" }, "unreachable"],
  ])("%o is %s, and no refusal by the store", (fields, failure) => {
    expect(storeErrorOf("A call", Object.assign(new Error("no"), fields)).failure).toBe(failure);
  });

  test("a missing bucket or a closed port is never a missing object or an empty listing", async () => {
    for (const [client, failure] of [
      [aws.s3, "refused"],
      [createS3Client(await closedEndpoint()), "unreachable"],
    ]) {
      const gone = new S3Objects(client, { bucket: "missing", prefix: "" });
      const calls = [gone.get("k"), gone.put("k", bytes), gone.list(""), gone.listFolders(""), gone.delete(["k"])];
      expect(await Promise.all(calls.map(failureOf))).toEqual(times(5, failure));
    }
  });

  test("a delete fails when one of its keys does, inside a success", async () => {
    const partly = answerWith(200, "<DeleteResult><Error><Key>k</Key><Code>AccessDenied</Code></Error></DeleteResult>");
    aws.stage(...times(4, partly));
    await expect(store.delete(["j", "k"])).rejects.toThrow("1 of 2 keys remain, such as k: AccessDenied");
    aws.stage(partly);
    await store.delete(["k"]);
    expect(await store.get("k")).toBeUndefined();
  });

  test("cuts the range itself if the server ignores it", async () => {
    aws.stage(answerWith(200, bytes));
    expect(textOf(await store.get("k", { start: 2, end: 4 }))).toBe("23");
  });

  test("every answer frees its socket", async () => {
    const client = createS3Client({ ...clientConfig(aws.url), requestHandler: { httpAgent: { maxSockets: 1 } } });
    const narrow = new S3Objects(client, { bucket: "bucket", prefix: "narrow/" });
    await narrow.put("k", Buffer.alloc(500_000));
    const reads = [narrow.get("k"), narrow.get("none"), narrow.get("k", { start: 6e5, end: 7e5 }), narrow.get("k")];
    expect((await Promise.all(reads)).map((read) => read?.length)).toEqual([500_000, undefined, 0, 500_000]);
  });

  test("an Express One Zone bucket gets one session, and its listing is followed through an empty page", async () => {
    const expiry = new Date(Date.now() + 300_000).toISOString();
    const credentials = `<SessionToken>session</SessionToken><SecretAccessKey>s</SecretAccessKey><AccessKeyId>a</AccessKeyId><Expiration>${expiry}</Expiration>`;
    const listing = (inner) => answerWith(200, `<ListBucketResult>${inner}</ListBucketResult>`);
    aws.stage(
      answerWith(200, `<CreateSessionResult><Credentials>${credentials}</Credentials></CreateSessionResult>`),
      listing("<IsTruncated>true</IsTruncated><NextContinuationToken>opaque</NextContinuationToken>"),
      listing("<Contents><Key>1/t/z</Key></Contents><Contents><Key>1/t/a</Key></Contents>"),
    );
    const client = createS3Client({ ...clientConfig(aws.url), forcePathStyle: false });
    const express = new S3Objects(client, { bucket: "log--use1-az4--x-s3", prefix: "1/" });
    expect(await express.list("t/")).toEqual({ keys: [], cursor: "opaque" });
    expect(await express.list("t/", "opaque")).toEqual({ keys: ["t/z", "t/a"] });
    expect(aws.requests.map(({ headers }) => headers["x-amz-s3session-token"])).toEqual([
      undefined,
      "session",
      "session",
    ]);
    expect(aws.requests[2].url).toMatch(/continuation-token=opaque.*prefix=1%2Ft%2F/);
  });
});

test("SQS: a send whose answer is lost is sent again, and queued once", async () => {
  const { queue, take } = await aws.queue();
  aws.stage(loseAnswer);
  await queue.send({ group: "g", id: "1", body: "x" });
  expect(aws.requests).toHaveLength(2);
  expect(await drain(take)).toEqual({ g: ["x"] });
});
