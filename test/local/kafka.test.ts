import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { get } from "node:https";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test, vi } from "vitest";
import { ApiVersions } from "../../shared/kafka/wire/apis.ts";
import { kafkaClient, localGateway } from "../gateway/local-gateway.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";

test("GET /v1/kafka names one port for each broker, or answers 404", async () => {
  const named = await localGateway({ advertisedHost: "log.example", brokers: 2 });
  expect((await named.http("GET", "/v1/kafka")).bootstrapServers).toMatch(/^log\.example:\d+,log\.example:\d+$/);
  const without = await localGateway({ kafka: false });
  expect(await without.http("GET", "/v1/kafka")).toMatchObject({ status: 404 });
});

test("a Kafka port that was asked for and is taken stops the start", async () => {
  const kafkaPort = Number(new URL((await localGateway()).url).port);
  await expect(localGateway({ kafkaPort })).rejects.toThrow(`port ${kafkaPort} is in use`);
});

test("a Kafka client on the HTTP port gets a log line that says so", async () => {
  const log = vi.fn();
  const { url } = await localGateway({ telemetry: { log, metric() {} } });
  await expect((await kafkaClient(new URL(url).host)).send(ApiVersions, {})).rejects.toThrow(/closed/);
  expect(log).toHaveBeenCalledWith("warn", expect.stringMatching(/Kafka client connected to the HTTP port/));
});

test("one certificate serves both protocols", async () => {
  const folder = scratchFolder();
  onTestFinished(() => removeFolder(folder));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=test";
  const ca = execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    stdio: "pipe",
  });
  const file = join(folder, "both.pem");
  writeFileSync(file, ca);
  await expect(localGateway({ tlsCert: file })).rejects.toThrow("--tls-cert needs --tls-key");
  const { url, bootstrapServers, open } = await localGateway({ tlsCert: file, tlsKey: file });
  const [response] = await once(get(`${url}/v1/kafka`, { ca, agent: false }), "response");
  expect(await json(response)).toEqual({ bootstrapServers });
  expect(await (await open({ tls: { ca } })).create()).toMatchObject({ errorCode: 0 });
});
