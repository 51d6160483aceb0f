import { expect, test } from "vitest";
import { patiently } from "../client/cluster.ts";
import { startFront } from "../client/front.ts";
import { useCli } from "./run.ts";

const { cluster, cli } = useCli({ adminKey: "admin", brokers: 4 });
const rows = (out: string) => out.split("\n").map((line) => line.split(/ {2,}/));
const says = (text: string) => expect.stringContaining(text);

test("topics are created, listed, described, altered and deleted", async () => {
  const created = await cli("topics create orders --assignment 1:2:3,2:3:4 -c retention.ms=5000000");
  expect(created).toMatchObject({ code: 0, out: "Created topic orders: 2 partitions, replication factor 3.\n" });
  expect(await cli("topics create orders")).toMatchObject({ code: 1, err: says("(TOPIC_ALREADY_EXISTS)") });
  expect((await cli("topics create orders --if-not-exists")).code).toBe(0);
  expect(rows((await cli("topics list")).out)).toContainEqual(["orders", "2", "3", "delete"]);

  await cli("produce orders -p 1", { stdin: "a\nb\n" });
  const described = rows((await cli("topics describe orders")).out);
  expect(described).toContainEqual(["1", "2", expect.any(String), "2,3,4", "2,3,4", "-", "0", "2", "2", "-", "2"]);
  expect(described).toContainEqual(["retention.ms", "5000000"]);

  expect((await cli("topics alter orders -p 3 --reset retention.ms")).out).toContain(
    "retention.ms: 5000000 -> 604800000",
  );
  expect((await cli("topics describe orders --json")).json().partitions).toHaveLength(3);
  expect(await cli("topics delete orders --yes")).toMatchObject({ code: 0, out: "Deleted topic orders.\n" });
  expect((await cli("--json topics list")).json()).toEqual([]);
});

test("a destructive command needs a yes at a terminal, or --yes", async () => {
  const topic = await cluster.filled(3);
  await cli(`consume ${topic} -g careful -e`);
  const { id } = (await cli("keys create spare -s describe:* --json")).json();
  const commands = [
    `groups reset careful --to earliest`,
    "groups delete careful",
    `keys delete ${id}`,
    `partitions delete-records ${topic} 0 --before 1`,
    `reassign ${topic} -p 0 --replicas 1,2`,
    `topics delete ${topic}`,
  ];
  const changes = () =>
    cluster.front.seen.filter(({ method, body }) => method !== "GET" && !body.includes('"dryRun":true'));
  for (const command of commands) {
    cluster.front.seen.length = 0;
    expect(await cli(command, { stdin: "y\n" })).toMatchObject({ code: 1, err: says("pass --yes") });
    for (const stdin of ["n\n", "\n", ""]) {
      expect(await cli(command, { stdin, terminal: true })).toMatchObject({ code: 1, err: says("[y/N]") });
    }
    expect(changes()).toEqual([]);
    expect((await cli(command, { stdin: "Y\n", terminal: true })).code).toBe(0);
    expect(changes()).toHaveLength(1);
  }
});

test("groups show their lag, and can be reset and paused", async () => {
  const topic = await cluster.filled(5);
  await cli(`consume ${topic} -g billing -n 2`);
  expect(rows((await cli("groups describe billing")).out)).toContainEqual([topic, "0", "2", "5", "3", "-"]);
  expect(rows((await cli("groups reset billing --to 4 --dry-run")).out)).toContainEqual([topic, "0", "2", "4"]);
  await cli("groups reset billing --to 3 -y");
  await cli("groups pause billing");
  expect(rows((await cli("groups")).out)).toContainEqual(["billing", "paused", topic, "http"]);
  expect(await cli(`consume ${topic} -g billing -e`)).toMatchObject({ code: 0, out: "" });
  await cli("groups resume billing");
  expect((await cli(`consume ${topic} -g billing -e`)).out).toBe("3\n4\n");
});

test("a dead member is removed by the id that describe shows", async () => {
  const topic = await cluster.topic();
  const joining = { method: "POST", headers: { authorization: "Bearer admin" }, body: `{"topics":["${topic}"]}` };
  const { memberId } = await (await fetch(`${cluster.server.url}/v1/groups/stuck/members`, joining)).json();
  expect((await cli("groups describe stuck")).out).toContain(memberId);
  expect((await cli(`groups remove-member stuck ${memberId}`)).code).toBe(0);
  expect((await cluster.direct.admin.describeGroup("stuck")).members).toEqual([]);
  expect(await cli(`groups remove-member stuck ${memberId}`)).toMatchObject({ code: 1, err: says("MEMBER") });
});

test("adding partitions warns that keys move, if there are any, and asks at a terminal", async () => {
  const topic = await cluster.filled(300);
  expect(await cli(`topics alter ${topic} -p 2`)).toMatchObject({ code: 0, err: "" });
  await cli(`produce ${topic} -k a -p 0`, { stdin: "1" });
  expect((await cli(`topics alter ${topic} -p 4`, { stdin: "n\n", terminal: true })).code).toBe(1);
  expect(await cli(`topics alter ${topic} -p 3`)).toMatchObject({ code: 0, err: says("moves keys") });
  expect(await cli(`topics alter ${topic} -c retention.ms=5000000`)).toMatchObject({ code: 0, err: "" });
});

test("--api-key and --key both give the API key, and a refused --key points to --record-key", async () => {
  const topic = await cluster.topic();
  const options = { env: { CAIRNLOG_KEY: undefined }, stdin: "a" };
  for (const flag of ["--api-key", "--key"])
    expect(await cli(`produce ${topic} ${flag} admin`, options)).toMatchObject({ code: 0, err: "" });
  expect(await cli(`produce ${topic} --key 4242`, options)).toMatchObject({ code: 1, err: says("--record-key") });
});

test("a time given as an offset is refused, and an offset past the end is reported", async () => {
  const topic = await cluster.filled(5);
  await cli(`consume ${topic} -g rewound -n 2`);
  for (const command of ["groups reset rewound -y --to", `consume ${topic} --from`]) {
    expect(await cli(`${command} 1767225600000`)).toMatchObject({ code: 1, err: says("the time 2026-01-01T00:00") });
  }
  expect((await cli("groups reset rewound -y --to 99")).out).toMatch(/ 2 +5 \(the log ends before what was asked\)/);
});

test("a new key is printed alone, and does only what its scopes say", async () => {
  const topic = await cluster.topic();
  const env = { CAIRNLOG_KEY: (await cli(`keys create shop -s produce:topic:${topic} --expires 90d`)).out };
  expect((await cli(`produce ${topic}`, { env, stdin: "a" })).code).toBe(0);
  expect(await cli(`consume ${topic} -e`, { env })).toMatchObject({ code: 1, err: says("(FORBIDDEN)") });
  const listed = (await cli("keys list")).out;
  expect(listed).toContain(`produce:topic:${topic}`);
  expect(listed).not.toContain(env.CAIRNLOG_KEY.trim());
});

test("a broker is drained, its partition is given back, and then moved", async () => {
  const topic = await cluster.topic({ assignment: [[1, 2, 3]], config: { "auto.leader.rebalance.enable": false } });
  const state = () => cluster.direct.admin.describePartition(topic, 0);
  await cli(`produce ${topic}`, { stdin: "a" });
  await cli("brokers offline 1");
  await expect.poll(async () => rows((await cli("brokers")).out)[1].slice(0, 2), patiently).toEqual(["1", "offline"]);
  expect(await cli(`elect ${topic}`)).toMatchObject({ code: 1, err: says("No election is possible on 1 partition") });
  await cli("brokers online 1");
  await expect.poll(async () => (await state()).isr, patiently).toContain(1);
  expect((await cli(`elect ${topic} --json`)).json()).toMatchObject([{ leader: 1, recordsLost: 0 }]);
  expect((await cli(`partitions events ${topic} 0`)).out).toContain("election");

  expect((await cli(`reassign ${topic} -p 0 --replicas 4,2,3 --wait`)).out).toContain("The move is over.");
  expect((await state()).replicas.map(({ broker }) => broker)).toEqual([4, 2, 3]);
  expect((await cli("partitions list --broker 4 --json")).json()).toContainEqual(expect.objectContaining({ topic }));
});

test("an unclean election says what it would lose before it asks", async () => {
  const config = { "min.insync.replicas": 1, "replica.lag.time.max.ms": 1000 };
  const topic = await cluster.topic({ assignment: [[3, 4]], config });
  await cluster.fault(4, "down");
  await cli(`produce ${topic}`, { stdin: "a\nb\n" });
  await cluster.fault(3, "down");
  await cluster.fault(4, "none");
  const forecast = async () => (await cli(`elect ${topic} --type unclean`)).err;
  await expect.poll(forecast, patiently).toContain("losing 2 records for good");
  expect((await cli(`elect ${topic} --type unclean --yes --json`)).json()).toMatchObject([
    { leader: 4, recordsLost: 2 },
  ]);
  await cluster.fault(3, "none");
});

test.each([
  ["topics describe nowhere", 1, "UNKNOWN_TOPIC_OR_PARTITION"],
  ["topics create t -c retention=1", 1, "INVALID_CONFIG"],
  ["topics create t -p many", 2, "must be a whole number"],
  ["topics alter t", 2, "Say what to change"],
  ["topcis list", 2, "Did you mean topics?"],
  ["consume t --from 2026-01-31T09:00", 2, "with its zone"],
  ["produce t no-such-file", 1, "Cannot read no-such-file: no such file or directory."],
  ["produce t .", 1, "it is a folder"],
  ["topics list --key wrong", 1, "Set CAIRNLOG_KEY"],
  ["topics list --url localhost:8080", 1, "must look like https://HOST"],
  ["topics list --stack=", 1, "--stack is empty"],
])("%s is answered in words", async (command, code, words) => {
  const result = await cli(command);
  expect(result).toMatchObject({ code, out: "", err: says(words) });
  expect(result.err).not.toMatch(/^\s+at /m);
});

test("a server that is not there is named", async () => {
  const gone = await startFront();
  await gone.close();
  expect(await cli(`topics list --url ${gone.url}`)).toMatchObject({ code: 1, err: says(`Cannot reach ${gone.url}`) });
});

test("every command's help has examples", async () => {
  const names = [
    ...(await cli("--help")).out
      .split("Commands:")[1]
      .split("Examples:")[0]
      .matchAll(/^ {2}([a-z-]+)/gm),
  ];
  expect(names.length).toBeGreaterThan(10);
  for (const [, name] of names.filter(([, name]) => name !== "help")) {
    expect(await cli(`${name} --help`)).toMatchObject({
      code: 0,
      out: expect.stringMatching(`Examples:[^]*cairnlog ${name}`),
    });
  }
});
