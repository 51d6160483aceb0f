import { type Api, range, uniqueName } from "../api.ts";

/** Long enough that no slow machine expires a member by accident. */
const patientMs = 600_000;

/** A new topic with `records` in each partition, and the name of a group that does not exist yet. */
export async function newGroup(api: Api, { partitions = 1, records = 0 } = {}) {
  const topic = await api.createTopic({ partitions });
  const name = uniqueName("g");
  const G = `/v1/groups/${name}`;
  const append = (partition: number, values: readonly unknown[]) =>
    api.append(`${topic.T}/partitions/${partition}`, values);
  if (records > 0) for (const partition of range(partitions)) await append(partition, range(records));

  async function join(fields = {}) {
    const { memberId } = await api.ok("POST", `${G}/members`, {
      topics: [topic.name],
      sessionTimeoutMs: patientMs,
      ...fields,
    });
    const M = `${G}/members/${memberId}`;
    return {
      memberId,
      M,
      poll: (body = {}, query = "") => api.ok("POST", `${M}/poll${query}`, body),
      commit: (offsets) => api.send("PUT", `${G}/offsets`, { json: { memberId, offsets } }),
    };
  }
  const at = (partition: number, offset: number) => ({ topic: topic.name, partition, offset });
  const offsets = async () => (await api.get(G)).offsets.map(({ offset }) => offset);
  const reset = (fields) => api.ok("POST", `${G}/reset`, { topic: topic.name, ...fields });
  return { topic, name, G, append, join, at, offsets, reset };
}

export const offsetsOf = ({ records }) => records.map(({ offset }) => offset);

export const partitionsOf = ({ assignment }) => assignment.map(({ partition }) => partition);
