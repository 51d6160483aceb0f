import assert from "node:assert/strict";
import { createTopic, deleteTopic } from "../../engine/admin/topics.ts";
import { minute, refused, wait, x, y } from "./steps.ts";
import { story } from "./story.ts";
import { sweep } from "./transactional.ts";

story("a deletion that stops half-way holds the topic's name only until the sweep has finished it", {}, async (log) => {
  await log.run(x);
  await log.pause((ctx) => deleteTopic(ctx, "t"), /^table.delete topics/);
  assert.equal((await log.run(refused((ctx) => createTopic(ctx, { name: "t" })))).code, "TOPIC_ALREADY_EXISTS");

  await log.run(wait(10 * minute), sweep);
  await log.create();
  await log.run(y);
  await log.reads("y");
});
