import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { eventually, range } from "../http/api.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";
import { deleteObjects, dynamoDb, enforcesIam, s3, secrets, sqs } from "./emulator.ts";

const stack = deployedStack();
const { api } = stack;

async function filledTopic(fields = {}) {
  const topic = await api.createTopic({ assignment: [[1, 2, 3]], ...fields });
  for (const value of range(10)) await api.append(topic.P, [value]);
  await api.maintain(topic.P);
  for (const value of range(10, 10)) await api.append(topic.P, [value]);
  return topic;
}

const setBroker = (id: number, state: string) => api.ok("PUT", `/v1/brokers/${id}`, { state });

async function readHeads() {
  const { Items = [], LastEvaluatedKey } = await dynamoDb.scan({ TableName: stack.outputs.LogCairnlogTableName });
  expect(LastEvaluatedKey).toBeUndefined();
  return Items.filter(({ sk }) => sk.S === "head");
}

test("an idle stack writes to no head", async () => {
  const { P } = await filledTopic();
  await api.createTopic({ partitions: 3 });
  await api.maintain(P);
  // The stream and the sweep first finish what that traffic began.
  await sleep(3_000);
  await stack.sweep();

  const before = await readHeads();
  expect(before).toHaveLength(4);
  for (const _sweep of range(4)) await Promise.all([stack.sweep(), sleep(1_500)]);
  expect(await readHeads()).toEqual(before);
});

test("a drained leader hands over in a new epoch, loses nothing, and returns as a follower", async () => {
  const { P } = await filledTopic({ config: { "auto.leader.rebalance.enable": false } });
  await setBroker(1, "offline");
  const drained = await api.reaches(P, { isr: [2, 3], osr: [1] });
  expect(drained.leader).not.toBe(1);
  expect(drained.leaderEpoch).toBeGreaterThan(0);
  await api.append(P, [20]);

  await stack.sweepUntil(async () => expect(await stack.logLines("UnderReplicatedPartitions")).not.toEqual([]));
  const metric = JSON.parse((await stack.logLines("UnderReplicatedPartitions"))[0]);
  expect(metric.service).toBe(`${stack.name}/Log`);
  expect(metric._aws.CloudWatchMetrics).toMatchObject([{ Namespace: "Cairnlog", Dimensions: [["service"]] }]);

  await setBroker(1, "online");
  await api.reaches(P, { isr: [1, 2, 3], leader: drained.leader });
  expect(await api.values(P, "&replica=1")).toEqual(range(21));
});

test("a leader whose objects are deleted behind its back serves every record, and is rebuilt", async () => {
  const { P, name } = await filledTopic();
  const { bucket, prefix } = stack.broker(1);
  expect(await deleteObjects(bucket, prefix + name)).toBeGreaterThan(20);

  expect(await api.values(P)).toEqual(range(20));
  await stack.sweepUntil(async () => {
    expect(await api.values(P, "&replica=1")).toEqual(range(20));
    const { segments } = await api.get(`${P}/segments?replica=1`);
    await s3.headObject({ Bucket: bucket, Key: prefix + segments[0].key });
  });
  await api.reaches(P, { isr: [1, 2, 3] });
  expect((await api.get(`${P}/events`)).events.map(({ type }) => type)).toContainEqual(
    expect.stringMatching(/repair|reset/),
  );
});

test("the admin key is rotated with no refusal, and logs hold neither keys nor records", async () => {
  const { P } = await api.createTopic();
  const secretValue = randomBytes(12).toString("hex");
  const newKey = randomBytes(24).toString("hex");
  await secrets.putSecretValue({ SecretId: stack.outputs.LogCairnlogAdminKeySecretArn, SecretString: newKey });
  await eventually(async () => {
    await api.append(P, [secretValue]).catch((error) => expect.soft(error).toBeUndefined());
    await api.withKey(newKey).append(P, [secretValue]);
  });
  expect((await api.send("GET", P)).status).toBe(200);

  for (const secret of [secretValue, newKey, stack.key]) expect(await stack.logLines(secret)).toEqual([]);
  const [line] = await stack.logLines("Made a change");
  const id = expect.stringMatching(/\w{8}/);
  expect(JSON.parse(line)).toMatchObject({ level: "INFO", requestId: id, function_request_id: id, caller: "admin" });
});

cleanLogsTest(stack);

test.runIf(enforcesIam)(
  "a dead-lettered acks=0 request is written when it is sent again, and those behind it are not given up",
  async () => {
    const [QueueUrl, deadLetters] = [stack.resource("LogQueue"), stack.resource("LogDeadLetters")];
    // An hour of tries, in seconds.
    const deadLetterTargetArn = stack.outputs.LogCairnlogDeadLetterQueueArn;
    const RedrivePolicy = JSON.stringify({ deadLetterTargetArn, maxReceiveCount: 1 });
    await sqs.setQueueAttributes({ QueueUrl, Attributes: { VisibilityTimeout: "35", RedrivePolicy } });
    const { P } = await api.createTopic({ assignment: [[3]] });
    const { bucket, prefix } = stack.broker(3);
    const stop = {
      Effect: "Deny",
      Principal: "*",
      Action: "s3:PutObject",
      Resource: `arn:aws:s3:::${bucket}/${prefix}*`,
    };
    const { Policy } = await s3.getBucketPolicy({ Bucket: bucket });
    await s3.putBucketPolicy({ Bucket: bucket, Policy: JSON.stringify({ Version: "2012-10-17", Statement: [stop] }) });

    for (const value of ["first", "second"]) await api.append(P, [value], "?acks=0");
    const letter = await eventually(async () => {
      const { Messages = [] } = await sqs.receiveMessage({
        QueueUrl: deadLetters,
        MessageSystemAttributeNames: ["All"],
      });
      expect(Messages).toHaveLength(1);
      return Messages[0];
    });
    await s3.putBucketPolicy({ Bucket: bucket, Policy });
    await stack.sweepUntil(async () => expect(await api.values(P)).toEqual(["second"]));

    // What SQS's own redrive does, which the emulator lacks. Sent twice, it is still written once.
    const resent = { QueueUrl, MessageBody: letter.Body, MessageGroupId: letter.Attributes?.MessageGroupId };
    for (const id of ["a", "b"]) await sqs.sendMessage({ ...resent, MessageDeduplicationId: id });
    await api.append(P, ["third"], "?acks=0");
    await eventually(async () => expect(await api.values(P)).toEqual(["second", "first", "third"]));
  },
);

test("deleting the stack keeps the table and the objects", async () => {
  const { bucket } = stack.broker(1);
  await stack.delete();
  expect((await readHeads()).length).toBeGreaterThan(0);
  expect((await s3.listObjectsV2({ Bucket: bucket })).KeyCount).toBeGreaterThan(0);
});
