import { execFileSync } from "node:child_process";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { defaultLimits } from "../../gateway/limits.ts";
import { ApiVersions, Metadata, SaslAuthenticate, SaslHandshake } from "../../shared/kafka/wire/apis.ts";
import { framed } from "../../shared/kafka/wire/frames.ts";
import { bareGateway, handler, manualClock } from "./bare-gateway.ts";
import { plainToken } from "./client.ts";

const whoAmI = handler(Metadata, async (_request, call) => ({ clusterId: call.principal }));
const principalOf = async (client) => (await client.send(Metadata, {})).clusterId;

async function withKeys(options = {}) {
  const clock = manualClock();
  const store = { keys: new Map([["secret", "reader"]]), down: false };
  const authenticate = async (password) => {
    if (store.down) throw new Error("the table is down");
    return store.keys.get(password);
  };
  const pass = async (ms) => {
    clock.advance(ms);
    await nextTurn();
  };
  return { store, pass, ...(await bareGateway([whoAmI], { anonymous: undefined, authenticate, clock, ...options })) };
}

test("a key as the password gives its principal", async () => {
  const client = await (await withKeys()).open();
  await client.send(ApiVersions, {});
  expect(await client.login("secret")).toMatchObject({ errorCode: 0, errorMessage: null });
  expect(await principalOf(client)).toBe("reader");
});

test("after version 0 of the handshake the token is a bare frame", async () => {
  const client = await (await withKeys()).open();
  await client.send(SaslHandshake, { mechanism: "PLAIN" }, 0);
  client.write(Buffer.concat(framed([plainToken("secret")])));
  expect(await client.readFrame()).toHaveLength(0);
  expect(await principalOf(client)).toBe("reader");
});

test("where SASL is optional, a client that uses it gets its key's rights", async () => {
  const { open } = await withKeys({ anonymous: "anyone" });
  expect(await principalOf(await open())).toBe("anyone");
  const client = await open();
  await client.login("secret");
  expect(await principalOf(client)).toBe("reader");
});

test.each([
  ["a wrong password", 58, (client) => client.login("hunter2")],
  ["an empty password", 58, (client) => client.login("")],
  ["a token with a fourth part", 58, (client) => client.login("secret\0hunter2")],
  ["another mechanism", 33, (client) => client.send(SaslHandshake, { mechanism: "SCRAM-SHA-256" })],
  ["a token without a handshake", 34, (client) => client.send(SaslAuthenticate, { authBytes: plainToken("secret") })],
])("%s is answered with its error, and closes", async (_title, errorCode, attempt) => {
  const { open, logged } = await withKeys();
  const client = await open();
  expect(await attempt(client)).toMatchObject({ errorCode });
  await expect(principalOf(client)).rejects.toThrow("closed");
  expect(logged).toHaveLength(1);
  expect(logged[0]).not.toMatch(/hunter2|secret/);
});

test("before authentication a client gets no handler, little memory and little time", async () => {
  const { open, logged, pass } = await withKeys();
  await expect(principalOf(await open())).rejects.toThrow("closed");
  const large = await open();
  large.write(Buffer.from("00100000", "hex"));
  await large.closed;
  const slow = await open();
  await slow.send(ApiVersions, {});
  await pass(defaultLimits.authenticationMsMax);
  await slow.closed;
  expect(logged).toEqual([
    expect.stringContaining("it sent Metadata before authenticating"),
    expect.stringContaining("10 to 16384 are allowed before authentication"),
    expect.stringContaining("did not authenticate within 10000 ms"),
  ]);
});

test("a changed key reaches its connections, and a deleted one ends them", async () => {
  const { open, logged, store, pass } = await withKeys();
  const client = await open();
  await client.login("secret");
  store.keys.set("secret", "writer");
  await pass(defaultLimits.recheckMs);
  expect(await principalOf(client)).toBe("writer");
  store.keys.clear();
  await pass(defaultLimits.recheckMs);
  await client.closed;
  expect(logged).toEqual(["Closed a Kafka connection: its key was deleted or has expired"]);
});

test("when keys cannot be read, nobody is told that a key is wrong, and connections last a while", async () => {
  const { open, logged, store, pass } = await withKeys();
  const client = await open();
  await client.login("secret");
  store.down = true;
  await expect((await open()).login("secret")).rejects.toThrow("closed");
  await pass(defaultLimits.recheckMs);
  expect(await principalOf(client)).toBe("reader");
  await pass(defaultLimits.unconfirmedMsMax);
  await client.closed;
  expect(logged).toEqual([expect.stringContaining("the table is down"), expect.stringContaining("for 300000 ms")]);
});

test("TLS serves TLS clients, and names the others", async () => {
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout - -subj /CN=test -days 1";
  const pem = execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    stdio: ["ignore", "pipe", "ignore"],
  });
  const { open, logged } = await withKeys({ tls: { cert: pem, key: pem } });
  const client = await open({ tls: { ca: pem } });
  await client.login("secret");
  expect(await principalOf(client)).toBe("reader");

  await expect((await open()).send(ApiVersions, {})).rejects.toThrow();
  const browser = await open();
  browser.write(Buffer.from("GET / HTTP/1.1\r\n\r\n"));
  await browser.closed;
  expect(logged).toEqual([expect.stringContaining("SSL or SASL_SSL"), expect.stringContaining("an HTTP client")]);
});
