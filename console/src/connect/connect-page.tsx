import { useState } from "preact/hooks";
import { hasCode } from "../../../client/errors.ts";
import { apiUrl, useApi } from "../api.ts";
import { everyMs, usePolled } from "../polling.ts";
import { links } from "../route.ts";
import { Copyable } from "../ui/copyable.tsx";
import { Field } from "../ui/field.tsx";
import { Card, PageHead } from "../ui/layout.tsx";
import { Loaded } from "../ui/problem.tsx";
import { clientSnippet, curlSnippet, kcatSnippet, seemsToHaveTls, type Target } from "./snippets.ts";

function unlessAbsent(error: unknown): undefined {
  if (!hasCode(error, "NOT_FOUND")) throw error;
}

export function ConnectPage() {
  const { admin } = useApi();
  const polled = usePolled(async () => {
    const [kafka, topics] = await Promise.all([admin.kafka().catch(unlessAbsent), admin.listTopics()]);
    return { servers: kafka?.bootstrapServers, topics: topics.map(({ name }) => name) };
  }, everyMs.once);
  return (
    <>
      <PageHead title="Connect" />
      <Loaded polled={polled}>{(found) => <Ways {...found} />}</Loaded>
    </>
  );
}

function Ways({ servers, topics }: { servers: string | undefined; topics: readonly string[] }) {
  const { hasKey } = useApi();
  const [topic, setTopic] = useState(topics[0] ?? "orders");
  const target = { url: apiUrl, topic, needsKey: hasKey };
  return (
    <>
      <Card title="Addresses">
        <h3>HTTP API</h3>
        <Copyable name="URL" text={apiUrl} />
        <h3>Bootstrap servers</h3>
        {servers ? (
          <Copyable name="Bootstrap servers" text={servers} />
        ) : (
          <p class="muted">This log has no Kafka gateway, so Kafka's clients cannot connect.</p>
        )}
      </Card>
      <Card title="Produce and read a record">
        {topics.length > 0 ? (
          <div class="row">
            <Field label="Topic">
              <select value={topic} onChange={(event) => setTopic(event.currentTarget.value)}>
                {topics.map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            </Field>
          </div>
        ) : (
          <p>
            These need a <a href={links.topics}>topic</a> named <code>{topic}</code>.
          </p>
        )}
        {hasKey && (
          <p>
            Set <code>CAIRNLOG_KEY</code> to a <a href={links.keys}>key</a> first.
          </p>
        )}
        <h3>curl</h3>
        <Copyable name="curl" text={curlSnippet(target)} />
        <h3>The client</h3>
        <Copyable name="Client" text={clientSnippet(target)} />
        {servers && <Kcat target={target} servers={servers} />}
      </Card>
    </>
  );
}

function Kcat({ target, servers }: { target: Target; servers: string }) {
  const [tls, setTls] = useState(seemsToHaveTls(target.url, servers));
  return (
    <>
      <h3>kcat</h3>
      <label class="check">
        <input type="checkbox" checked={tls} onChange={() => setTls(!tls)} />
        The gateway has a certificate
      </label>
      <Copyable name="kcat" text={kcatSnippet(target, servers, tls)} />
    </>
  );
}
