import { expect, test } from "vitest";

export async function drain(take) {
  const bodies = {};
  for (let message = await take(); message; message = await take()) {
    bodies[message.group] = [...(bodies[message.group] ?? []), message.body];
  }
  return bodies;
}

export function queueContract(subject) {
  test("keeps each group's messages in order, and equal bodies apart", async () => {
    const { queue, take } = await subject.queue();
    const bodies = [..."9876543210", "é€", "same", "same"];
    for (const [n, body] of bodies.entries()) {
      for (const group of ["t/1", "t/10"]) await queue.send({ group, id: `${group}#${n}`, body });
    }
    expect(await drain(take)).toEqual({ "t/1": bodies, "t/10": bodies });
  });

  test("drops a resend", async () => {
    const { queue, take } = await subject.queue();
    const message = { group: "g", id: "once", body: "x" };
    await Promise.all([queue.send(message), queue.send(message)]);
    await queue.send(message);
    expect(await drain(take)).toEqual({ g: ["x"] });
  });

  test("carries the largest queued request, and refuses more than 1 MiB", async () => {
    const { queue, take } = await subject.queue();
    await queue.send({ group: "g", id: "1", body: "x".repeat(750_000) });
    const tooLarge = { group: "g", id: "2", body: "x".repeat(1024 * 1024 + 1) };
    await expect(queue.send(tooLarge)).rejects.toMatchObject({ failure: "refused" });
    expect((await drain(take)).g.map((body) => body.length)).toEqual([750_000]);
  });
}
