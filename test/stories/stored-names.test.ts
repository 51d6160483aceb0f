import assert from "node:assert/strict";
import { setBrokerState } from "../../engine/admin/operations.ts";
import { createTopic, deleteTopic } from "../../engine/admin/topics.ts";
import { sweep } from "../../engine/controller/sweep.ts";
import { maintainSoon } from "../../shared/store/table/schedule.ts";
import { recordRouting } from "../../shared/store/table/tokens.ts";
import { A, B, C, electB, maintain, shrink, spill, x, y, z } from "./steps.ts";
import { story } from "./story.ts";

/** Deployments hold these names. Renaming something in the code must not change them; new ones may be added. */
const storedNames = {
  "item agenda agenda": `f ipk=due isk revision state.collection.dueAt state.collection.named
    state.collection.resume state.dueAt state.id.partition state.id.topic
    state.id.topicId state.lease state.lease.holder state.lease.until
    state.moveCheck state.reports state.scrubAt state.scrubNext state.verifying`,
  "item ailing": `ailments damaged f id.partition id.topic id.topicId version`,
  "item cluster brokers": `f revision state.brokers state.brokers.healthy state.brokers.id
    state.brokers.lastError state.brokers.state state.holdouts state.holdouts.broker
    state.holdouts.id.partition state.holdouts.id.topic state.holdouts.id.topicId
    state.planted state.review state.review.draining state.review.id
    state.review.next.partition state.review.next.topic state.review.wiped
    state.reviewWanted state.reviewWanted.wiped`,
  "item cluster fence": `f revision state.born state.frozen state.heldUntil state.recovered state.tick`,
  "item cluster packs": `f revision state.dueAt state.isWanted state.resume`,
  "item grave grave": `f grave.dueAt grave.nextPartition grave.partitionCount grave.passesLeft
    grave.topic grave.topicId ipk=graves isk`,
  "item head head": `c.e c.i c.l c.o c.r c.s c.t e f g k n s t v z`,
  "item history event": `broker f leaderEpoch reason time ttl type`,
  "item history page": `end entries epoch f start`,
  "item pin pin": `digest expiresAt f partition partitionCount ttl`,
  "item tokens": `count digest epoch expiresAt f offset ttl`,
  "item topics": `f ipk=unfinished isk topic.config.auto.leader.rebalance.enable topic.config.cleanup.policy
    topic.config.compression.type topic.config.delete.retention.ms topic.config.max.message.bytes
    topic.config.message.timestamp.after.max.ms topic.config.message.timestamp.before.max.ms
    topic.config.message.timestamp.type topic.config.min.compaction.lag.ms
    topic.config.min.insync.replicas topic.config.replica.lag.time.max.ms topic.config.retention.basis
    topic.config.retention.bytes topic.config.retention.ms topic.config.segment.bytes
    topic.config.segment.ms topic.config.unclean.leader.election.enable topic.createdAt topic.id
    topic.name topic.partitionCount topic.replicationFactor topic.unfinished.newPartitions topic.version`,
  "object TOPIC/ID/ID/active/ID": ``,
  "object TOPIC/ID/ID/manifests/ID": `assigned broker chunks epochs.epoch epochs.startOffset epochs.time headVersion
    id leaderEpoch partition.partition partition.topic partition.topicId sealedEnd
    segments.appendedAt segments.baseOffset segments.bytes segments.cleanedTo
    segments.deleteHorizon segments.endOffset segments.epochs
    segments.firstAppendedAt segments.firstTimestamp segments.id segments.indexCrc
    segments.maxRecordTime segments.maxTimestamp segments.origin segments.records
    segments.timeIndexCrc topicVersion visibleStart`,
  "object TOPIC/ID/ID/segments/ID/ID.index": ``,
  "object TOPIC/ID/ID/segments/ID/ID.log": ``,
  "object TOPIC/ID/ID/segments/ID/ID.timeindex": ``,
  "object TOPIC/topic.json": `config.auto.leader.rebalance.enable config.cleanup.policy
    config.compression.type config.delete.retention.ms config.max.message.bytes
    config.message.timestamp.after.max.ms config.message.timestamp.before.max.ms
    config.message.timestamp.type config.min.compaction.lag.ms
    config.min.insync.replicas config.replica.lag.time.max.ms config.retention.basis
    config.retention.bytes config.retention.ms config.segment.bytes
    config.segment.ms config.unclean.leader.election.enable createdAt id name
    partitionCount replicationFactor version`,
  "object _canary": `born tick`,
  "task sweep": ``,
  "task visit": `partition`,
};

/** The path of every attribute that holds a plain value. */
function pathsIn(value, path = "") {
  if (Array.isArray(value) && value.length > 0) return value.flatMap((element) => pathsIn(element, path));
  if (value?.constructor !== Object) return value === undefined ? [] : [path];
  return Object.entries(value).flatMap(([name, child]) => pathsIn(child, path ? `${path}.${name}` : name));
}

const firstPart = (key) => key.split("#")[0];

function namesWrittenBy({ item, bytes, key }) {
  if (item) {
    const { pk, sk, ipk, ...attributes } = item;
    const kind = /^(topics|tokens|ailing)/.test(pk) ? firstPart(pk) : `${firstPart(pk)} ${firstPart(sk)}`;
    return [`item ${kind}`, [...pathsIn(attributes), ...(ipk ? [`ipk=${ipk}`] : [])]];
  }
  const kind = key.replace(/^[tu]-[^/]+/, "TOPIC").replace(/(?<=\/)\d\w*/g, "ID");
  const text = Buffer.from(bytes).toString();
  return [`object ${kind}`, text.startsWith('{"crc32c"') ? pathsIn(JSON.parse(text).body) : []];
}

story("stored keys, attributes and tasks keep their names", {}, async (log) => {
  const found = {};
  const note = (kind, names) => {
    found[kind] = [...new Set([...(found[kind] ?? []), ...names])].sort();
  };
  log.cluster.callObservers.push((call) => call.op === "put" && note(...namesWrittenBy(call)));
  log.cluster.onTask = ({ kind, ...fields }) => note(`task ${kind}`, Object.keys(fields));

  await log.run(sweep, x, y, spill, electB, z, maintain, shrink(A), shrink(C));
  await log.run((ctx, { id }) => recordRouting(ctx, id.topicId, "k", { digest: "d", partitionCount: 1, partition: 0 }));
  // The only in-sync replica cannot be drained, and a broker that is down cannot take over.
  log.cluster.down.add(A).add(C);
  await log.run((ctx) => setBrokerState(ctx, B, "offline"), sweep);
  await log.run((ctx, { id }) => maintainSoon(ctx, id), sweep);
  await log.run((ctx) => deleteTopic(ctx, "t"));
  await log.run((ctx) => createTopic(ctx, { name: "u" }));

  const expected = Object.entries(storedNames).map(([kind, names]) => [kind, names.match(/\S+/g) ?? []]);
  assert.deepEqual(found, Object.fromEntries(expected));
});
