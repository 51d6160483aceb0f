/** A snippet never holds the key. It names the variable that the command line reads too. */
export type Target = Readonly<{ url: string; topic: string; needsKey: boolean }>;

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

export function curlSnippet({ url, topic, needsKey }: Target): string {
  const curl = needsKey ? 'curl -H "Authorization: Bearer $CAIRNLOG_KEY"' : "curl";
  const base = `${url}/v1/topics/${topic}`;
  return `${curl} ${quoted(`${base}/records`)} -d '{"key": "user-1", "value": {"total": 12}}'
${curl} ${quoted(`${base}/keys?key=user-1`)}`;
}

export function clientSnippet({ url, topic, needsKey }: Target): string {
  return `import { CairnlogClient } from "cairnlog";

const log = new CairnlogClient({ url: ${JSON.stringify(url)}${needsKey ? ", key: process.env.CAIRNLOG_KEY" : ""} });

const producer = log.producer("${topic}");
await producer.enqueue({ key: "user-1", value: { total: 12 } });
await producer.flush();

for await (const record of log.consume({ topics: ["${topic}"], group: "example", stopAtEnd: true })) {
  console.log(record.keyText(), record.text());
}`;
}

/** The API does not say. A local gateway has TLS when the API has, and a deployed one unless it goes by a Cloud Map name. */
export const seemsToHaveTls = (url: string, bootstrapServers: string): boolean =>
  url.startsWith("https:") && !/\.cairnlog-\w+\.internal:/.test(bootstrapServers);

/** By default librdkafka would place a key elsewhere than HTTP and Java do. */
export function kcatSnippet({ topic, needsKey }: Target, bootstrapServers: string, tls: boolean): string {
  const transport = tls ? "SSL" : "PLAINTEXT";
  const sasl = `-X security.protocol=SASL_${transport} -X sasl.mechanisms=PLAIN \\
  -X sasl.username=cairnlog -X sasl.password="$CAIRNLOG_KEY" `;
  const security = needsKey ? `\\\n  ${sasl}` : tls ? "-X security.protocol=SSL " : "";
  const kcat = `kcat -b ${quoted(bootstrapServers)} ${security}-t ${topic}`;
  return `echo 'user-1:{"total": 12}' | ${kcat} -P -K : -X partitioner=murmur2_random
${kcat} -C -e`;
}
