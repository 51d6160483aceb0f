import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { Api, range } from "../http/api.ts";
import { flagsOrExit } from "../support/flags.ts";
import { pythonTool } from "../support/python.ts";
import { startChildServer } from "../support/server.ts";

const usage = `Usage: npm run test:openapi -- [--max-examples N]

  --max-examples  how many requests to generate for each operation (as in schemathesis.toml)`;

const examplesFlag = flagsOrExit(() => {
  const given = parseArgs({ options: { "max-examples": { type: "string" } } }).values["max-examples"];
  if (given === undefined) return [];
  if (/^[1-9]\d{0,5}$/.test(given)) return ["--max-examples", given];
  throw new Error(`--max-examples must be a whole number from 1 to 999999, not ${JSON.stringify(given)}`);
}, usage);

const key = "the-admin-key-of-this-run";
const passMsMax = 15 * 60_000;

const checks = [
  "not_a_server_error",
  "status_code_conformance",
  "content_type_conformance",
  "response_headers_conformance",
  "response_schema_conformance",
  "negative_data_rejection",
  "unsupported_method",
  "ignored_auth",
];

/** After these, others would rightly answer 503 or only 404, so they get a server of their own. */
const disruptive = "^(setBrokerState|reassignPartition|alterTopic|deleteTopic|leaveGroup|deleteGroup)$";

const schemathesis = join(pythonTool("schemathesis", "4.32.5"), "schemathesis");
const config = fileURLToPath(new URL("schemathesis.toml", import.meta.url));

async function pass(filter: string): Promise<boolean> {
  const server = await startChildServer({ env: { CAIRNLOG_ADMIN_KEY: key } });
  try {
    const api = new Api({ url: server.url, key });
    const { P } = await api.createTopic({ name: "orders", partitions: 2 });
    await api.append(P, range(20));
    await api.maintain(P);
    const joining = { topics: ["orders"], sessionTimeoutMs: 600_000 };
    const { memberId } = await api.ok("POST", "/v1/groups/billing/members", joining);
    const before = (await api.send("GET", P)).text;
    const target = [`${server.url}/v1/openapi.json`, "--header", `Authorization: Bearer ${key}`];
    const args = ["--config-file", config, "run", ...target, "--checks", checks.join(), filter, disruptive];
    const running = spawn(schemathesis, [...args, ...examplesFlag], {
      cwd: server.data,
      env: { ...process.env, MEMBER_ID: memberId, NO_PROXY: "127.0.0.1" },
      stdio: "inherit",
      timeout: passMsMax,
    });
    const [code] = await once(running, "close");
    if (code !== 0) console.error(server.log().slice(-5000));
    // Refusals all match the document, so a run that met nothing else would pass without showing anything.
    const gotThrough = (await api.send("GET", P)).text !== before;
    if (!gotThrough) console.error("No generated request changed the partition.");
    return code === 0 && gotThrough;
  } finally {
    await server.close();
  }
}

const passed = [await pass("--exclude-operation-id-regex"), await pass("--include-operation-id-regex")];
process.exitCode = passed.every(Boolean) ? 0 : 1;
