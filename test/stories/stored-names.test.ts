import assert from "node:assert/strict";
import { setBrokerState } from "../../engine/admin/operations.ts";
import { deleteTopic } from "../../engine/admin/topics.ts";
import { sweep } from "../../engine/controller/sweep.ts";
import { maintainSoon } from "../../shared/store/table/schedule.ts";
import { recordRouting } from "../../shared/store/table/tokens.ts";
import { A, B, C, electB, maintain, shrink, spill, x, y, z } from "./steps.ts";
import { story } from "./story.ts";

/** Deployments hold these names. Renaming something in the code must not change them; new ones may be added. */
const storedNames = {};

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
  const kind = key
    .replace(/^t-[^/]+/, "TOPIC")
    .replace(/(?<=\/)\d+(?=\/)/g, "N")
    .replace(/\/[^/.]*\d[^/.]*(?=\.|$)/, "/ID");
  const text = Buffer.from(bytes).toString();
  return [`object ${kind}`, text.startsWith('{"crc32c"') ? pathsIn(JSON.parse(text).body) : []];
}

story("stored keys, attributes and tasks keep their names", {}, async (log) => {
  const found = {};
  const note = (kind, names) => {
    found[kind] = [...new Set([...(found[kind]?.split(" ") ?? []), ...names])].sort().join(" ").trim();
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

  console.log(`FOUND${JSON.stringify(found)}`);
  assert.deepEqual(found, storedNames);
});
