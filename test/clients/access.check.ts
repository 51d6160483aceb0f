import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Api, eventually } from "../http/api.ts";
import { startTestServer } from "../support/server.ts";
import { kafkaTool, kcat, propertiesFile, start, testFolder } from "./processes.ts";

const adminKey = "the-admin-key-of-this-test";

/** The keys are made over plain HTTP, before the server starts again with a certificate. */
async function secured(scopes: object[]) {
  const folder = testFolder();
  const [data, tlsCert, tlsKey] = ["data", "cert.pem", "key.pem"].map((name) => join(folder, name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -days 1 -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", tlsKey, "-out", tlsCert], { stdio: "ignore" });

  const plain = await startTestServer({ adminKey, data });
  const api = new Api({ url: plain.url, key: adminKey });
  for (const name of ["orders", "secrets"]) await api.createTopic({ name });
  const scoped = await api.ok("POST", "/v1/keys", { name: "shop", scopes });
  await plain.close();

  const server = await startTestServer({ adminKey, data, tlsCert, tlsKey, logLevel: "silent" });
  onTestFinished(() => server.close());
  return { ...server, tlsCert, scoped };
}

const shopScopes = [
  { action: "produce", resource: "topic:orders" },
  { action: "consume", resource: "topic:orders" },
  { action: "consume", resource: "group:eu-1/*" },
];

test("kcat signs in over TLS, is held to its key's scopes, and is cut off when the key is deleted", async () => {
  const { bootstrapServers, url, tlsCert, scoped } = await secured(shopScopes);
  function kcatWith(key: string, args: string[], input = "") {
    const settings = {
      "security.protocol": "SASL_SSL",
      "ssl.ca.location": tlsCert,
      "sasl.mechanism": "PLAIN",
      "sasl.username": "any",
      "sasl.password": key,
      "auto.offset.reset": "earliest",
    };
    return kcat(bootstrapServers, ["-F", propertiesFile(settings), ...args], input);
  }
  const complaintOf = async (key: string, args: string[]) => (await kcatWith(key, args, "x\n").exited).stderr;

  await kcatWith(scoped.key, ["-P", "-t", "orders"], "hello\n").succeeded();
  expect(await complaintOf(scoped.key, ["-P", "-t", "secrets"])).toContain("Topic authorization failed");
  expect(await complaintOf(scoped.key, ["-G", "us-1/billing", "orders"])).toContain("describe on group:us-1/billing");
  expect(await complaintOf("wrong", ["-L", "-m", "1"])).toContain("the password must be a valid API key");

  const consumer = kcatWith(scoped.key, ["-u", "-G", "eu-1/billing", "orders"]);
  await eventually(() => expect(consumer.lines()).toEqual(["hello"]));
  const cutOff = /Disconnected|must be a valid API key/;
  expect(consumer.output.stderr).not.toMatch(cutOff);
  const asAdmin = ["--silent", "--fail", "--noproxy", "*", "--cacert", tlsCert, "--oauth2-bearer", adminKey];
  await start("curl", [...asAdmin, "-X", "DELETE", `${url}/v1/keys/${scoped.id}`]).succeeded();
  await eventually(() => expect(consumer.output.stderr).toMatch(cutOff));
});

test("Java signs in over TLS, and sees only the topics of its key", async () => {
  const { bootstrapServers, tlsCert, scoped } = await secured(shopScopes);
  function listWith(key: string) {
    const settings = propertiesFile({
      "security.protocol": "SASL_SSL",
      "ssl.truststore.type": "PEM",
      "ssl.truststore.location": tlsCert,
      "sasl.mechanism": "PLAIN",
      "sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required username="any" password="${key}";`,
    });
    return kafkaTool("TopicCommand", bootstrapServers, ["--command-config", settings, "--list"]);
  }
  expect(await (await listWith(scoped.key)).succeeded()).toBe("orders\n");
  expect((await (await listWith("wrong")).exited).stderr).toContain("SaslAuthenticationException");
});
