/**
 * Gets the deliveries in order, at least once, as Lambda's Kafka event. One that makes it throw is tried again, and
 * then goes to the dead-letter topic.
 * @param {{ records: Record<string, { offset: number, value?: string }[]> }} event
 */
export async function handler(event) {
  for (const { offset, value = "" } of Object.values(event.records).flat()) {
    const { order, cents } = JSON.parse(Buffer.from(value, "base64").toString());
    console.log(`Order ${order} was paid: ${cents} cents (offset ${offset}).`);
  }
}
