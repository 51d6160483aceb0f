import { listBrokers } from "../../engine/service/brokers.ts";
import { alterTopic, getTopic, getTopicToAlter } from "../../engine/service/topics.ts";
import { quote } from "../../shared/errors.ts";
import { AlterConfigs, DescribeConfigs, IncrementalAlterConfigs } from "../../shared/kafka/wire/apis.ts";
import { authorize, onEverything } from "../../shared/protocol/scopes.ts";
import type { Topic } from "../../shared/protocol/topic.ts";
import { defaultConfig, resolveConfig } from "../../shared/protocol/topic-config.ts";
import { type GatewayCall, handler, serviceCall } from "../context.ts";
import { KafkaError, withStatus } from "../errors.ts";
import { mapTopics } from "./shapes.ts";
import {
  configSources,
  describeSettings,
  engineSettings,
  type GivenSetting,
  ignoredSettings,
  recordBytesMax,
} from "./topic-settings.ts";
import { topicDefaults } from "./topics.ts";

type Resource = Readonly<{ resourceType: number; resourceName: string }>;

const resourceTypes = { topic: 2, broker: 4 } as const;
const operations = { set: 0, delete: 1, append: 2, subtract: 3 } as const;

/** kafka-reassign-partitions sets and clears these. A move here is never throttled. */
const throttles = [
  "leader.replication.throttled.rate",
  "follower.replication.throttled.rate",
  "replica.alter.log.dirs.io.max.bytes.per.second",
];

export const describeConfigs = handler(DescribeConfigs, async ({ resources, includeSynonyms }, call) => ({
  results: await answerEach(resources, async (resource) => {
    const { resourceName: name, configurationKeys: keys } = resource;
    const all = isTopic(resource)
      ? describeSettings(await getTopic(serviceCall(call), { topic: name }))
      : await describeBroker(call, name);
    const asked = all.filter((setting) => !keys?.length || keys.includes(setting.name));
    return {
      configs: asked.map((setting) => ({
        ...setting,
        synonyms: includeSynonyms ? [{ name: setting.name, value: setting.value, source: setting.configSource }] : [],
      })),
    };
  }),
}));

/** As in Kafka, every setting that is left out goes back to its default. */
export const alterConfigs = handler(AlterConfigs, async ({ resources, validateOnly }, call) => ({
  responses: await answerEach(resources, async (resource) => {
    if (!isTopic(resource)) return alterBroker(call, resource.configs);
    return changeTopic(call, resource, validateOnly, ({ config }) => ({
      ...Object.fromEntries(Object.keys(config).map((name) => [name, null])),
      ...engineSettings(resource.configs),
    }));
  }),
}));

export const incrementalAlterConfigs = handler(IncrementalAlterConfigs, async ({ resources, validateOnly }, call) => ({
  responses: await answerEach(resources, async (resource) => {
    if (!isTopic(resource)) return alterBroker(call, resource.configs);
    return changeTopic(call, resource, validateOnly, (topic) =>
      engineSettings(resource.configs.map((change) => ({ name: change.name, value: valueAfter(topic, change) }))),
    );
  }),
}));

function answerEach<R extends Resource, Result extends object>(
  resources: readonly R[],
  work: (resource: R) => Promise<Result>,
) {
  return mapTopics(resources, async (resource) => {
    const { resourceType, resourceName } = resource;
    const subject = resourceType === resourceTypes.topic ? "topic" : "cluster";
    return { resourceType, resourceName, ...(await withStatus(() => work(resource), subject)) };
  });
}

function isTopic({ resourceType }: Resource): boolean {
  if (resourceType === resourceTypes.topic || resourceType === resourceTypes.broker) {
    return resourceType === resourceTypes.topic;
  }
  throw new KafkaError("INVALID_REQUEST", "Only topics and brokers have configs here");
}

async function changeTopic(
  call: GatewayCall,
  { resourceName }: Resource,
  validateOnly: boolean,
  changesTo: (topic: Topic) => Record<string, string | null>,
) {
  const target = { topic: resourceName };
  const topic = await getTopicToAlter(serviceCall(call), target);
  const config = changesTo(topic);
  resolveConfig(config, topic.replicationFactor, topic.config, recordBytesMax);
  if (validateOnly) return {};
  await alterTopic(serviceCall(call), target, { config, recordBytesMax });
  call.ctx.audit(call, "alterTopic", target);
  return {};
}

function valueAfter(topic: Topic, change: GivenSetting & Readonly<{ configOperation: number }>): string | null {
  const { name, value, configOperation: operation } = change;
  if (operation === operations.delete || ignoredSettings.has(name)) return null;
  if (value === null) throw new KafkaError("INVALID_REQUEST", `The config ${quote(name)} needs a value`);
  if (operation === operations.set) return value;
  if (name !== "cleanup.policy") throw new KafkaError("INVALID_CONFIG", `The config ${quote(name)} is not a list`);
  const [current, given] = [topic.config[name].split(","), value.split(",").map((part) => part.trim().toLowerCase())];
  if (operation === operations.append) return [...current, ...given].join();
  if (operation === operations.subtract) return current.filter((part) => !given.includes(part)).join();
  throw new KafkaError("INVALID_REQUEST", `There is no config operation ${operation}`);
}

/** The few settings that tools read. The empty name stands for the cluster's dynamic defaults, and there are none. */
async function describeBroker(call: GatewayCall, name: string) {
  const brokers = await listBrokers(serviceCall(call), {});
  if (name === "") return [];
  if (!brokers.some(({ id }) => String(id) === name)) {
    throw new KafkaError("INVALID_REQUEST", `There is no broker ${quote(name)}`);
  }
  const { partitions, replicationFactor } = topicDefaults(call);
  const defaults = defaultConfig(replicationFactor);
  return Object.entries({
    "broker.id": name,
    "node.id": name,
    "auto.create.topics.enable": call.ctx.autoCreateTopics,
    "delete.topic.enable": true,
    "num.partitions": partitions,
    "default.replication.factor": replicationFactor,
    "min.insync.replicas": defaults["min.insync.replicas"],
    "message.max.bytes": defaults["max.message.bytes"],
    "log.cleanup.policy": defaults["cleanup.policy"],
    "log.retention.ms": defaults["retention.ms"],
    "log.retention.bytes": defaults["retention.bytes"],
    "log.segment.bytes": defaults["segment.bytes"],
    "log.message.timestamp.type": defaults["message.timestamp.type"],
  }).map(([name, value]) => ({ name, value: String(value), readOnly: true, configSource: configSources.staticBroker }));
}

function alterBroker(call: GatewayCall, settings: readonly GivenSetting[]) {
  authorize(call.principal, onEverything("admin"));
  const fixed = settings.find(({ name }) => !throttles.includes(name));
  if (fixed) throw new KafkaError("INVALID_CONFIG", `The broker config ${quote(fixed.name)} cannot be changed here`);
  return {};
}
