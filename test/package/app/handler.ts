import { decodePushEvent, type PushEvent } from "cairnlog";

export const handler = async (event: PushEvent) =>
  decodePushEvent(event).map((record) => ({ topic: "out", value: record.text()?.toUpperCase() }));
