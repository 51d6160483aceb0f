import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import { type Command, Option } from "commander";
import { Admin } from "../client/admin.ts";
import type { CairnlogError } from "../client/errors.ts";
import { Transport } from "../client/transport.ts";
import type { Location, StackFlags } from "./stack.ts";
import { escapeControls, escapeControlsInJson } from "./text.ts";
import { UserError } from "./user-error.ts";

type Terminal = Readonly<{ isTTY?: boolean; columns?: number }>;

/** All that a command touches of its process. */
export type Io = Readonly<{
  stdin: Readable & Terminal;
  stdout: Writable & Terminal & Readonly<{ fd?: number }>;
  stderr: Writable & Terminal;
  env: NodeJS.ProcessEnv;
  /** From now on Ctrl-C aborts the returned signal, in place of ending the process. */
  catchInterrupt(): AbortSignal;
}>;

export type SharedFlags = Partial<StackFlags> & Readonly<{ apiKey?: string; json?: boolean; yes?: boolean }>;

export const defaultUrl = "http://127.0.0.1:8080";
/** Someone is waiting, and can try again. */
const retryMs = 2_000;
const retryWarningEveryMs = 5_000;

export function addSharedFlags(program: Command): void {
  program
    .option("--url <url>", `the API (default: CAIRNLOG_URL, or ${defaultUrl})`)
    .addOption(new Option("--api-key <key>", "an API key (default: CAIRNLOG_KEY)").conflicts("key"))
    .option("--key <key>", "the same as --api-key, and never a record's key")
    .option("--stack <name>", "take the URL and admin key from this CloudFormation stack")
    .option("--log <id>", "which log, in a stack that has several")
    .option("--region <name>", "the stack's AWS Region")
    .option("--profile <name>", "the AWS profile that can read the stack")
    .option("--json", "print JSON, for scripts")
    .option("-y, --yes", "do not ask before destroying anything");
}

/** What every command is given: the cluster, and the person or script on the other side. */
export class Session {
  readonly io: Io;
  readonly #flags: () => SharedFlags;
  #transport: Promise<Transport> | undefined;
  #warnedAt = 0;

  constructor(io: Io, flags: () => SharedFlags) {
    this.io = io;
    this.#flags = flags;
  }

  get flags(): SharedFlags {
    return this.#flags();
  }

  transport(): Promise<Transport> {
    this.#transport ??= this.locate().then((found) => new Transport({ ...found, retryMs }));
    return this.#transport;
  }

  async admin(): Promise<Admin> {
    return new Admin(await this.transport());
  }

  /** Warns of a `--key` that the server has no use for, and that so was surely meant as a record's. */
  async checkKeyFlag(advice: string): Promise<void> {
    const { key, stack } = this.flags;
    if (key === undefined || stack) return;
    const { url } = await this.locate();
    // Only a server on loopback can be open, so no other is sent a request without a key.
    if (!/^https?:\/\/(localhost|127\.[\d.]+|\[::1\])[:/]/i.test(`${url}/`)) return;
    const isOpen = await new Admin(new Transport({ url, retryMs: 0 })).listBrokers().then(Boolean, () => false);
    if (isOpen) this.tell(`warning: --key is an API key, and this server needs none. ${advice}`);
  }

  /** Resolves once standard output has taken it. */
  write(data: string | Uint8Array): Promise<void> {
    return new Promise((resolve, reject) => this.io.stdout.write(data, (error) => (error ? reject(error) : resolve())));
  }

  print(lines: string | readonly string[]): Promise<void> {
    return this.write(
      [lines]
        .flat()
        .map((line) => `${escapeControls(line)}\n`)
        .join(""),
    );
  }

  printJson(value: unknown, indent?: number): Promise<void> {
    const json = JSON.stringify(value, undefined, indent);
    return this.write(`${this.io.stdout.isTTY ? escapeControlsInJson(json) : json}\n`);
  }

  /** `value` with `--json`, and otherwise the lines for people. */
  show(value: unknown, lines: string | readonly string[]): Promise<void> {
    return this.flags.json ? this.printJson(value, 2) : this.print(lines);
  }

  /** A line on standard error, over any progress bar. */
  tell(line: string): void {
    this.io.stderr.write(`${this.io.stderr.isTTY ? "\r\x1b[K" : ""}${escapeControls(line)}\n`);
  }

  readonly warnOfRetry = (error: CairnlogError): void => {
    if (Date.now() - this.#warnedAt < retryWarningEveryMs) return;
    this.#warnedAt = Date.now();
    this.tell(`warning: trying again after ${error.code}: ${error.message}`);
  };

  /** Returns only on a yes. A piped "y" is not one: a script says --yes. */
  async confirm(question: string): Promise<void> {
    if (this.flags.yes) return;
    const { stdin, stderr } = this.io;
    if (!stdin.isTTY) throw new UserError(`${question} There is no terminal to ask on, so pass --yes to go ahead.`);
    const prompt = createInterface({ input: stdin, terminal: false });
    stderr.write(`${escapeControls(question)} [y/N] `);
    const { value: answer = "" } = await prompt[Symbol.asyncIterator]().next();
    prompt.close();
    if (!/^y(es)?$/i.test(answer.trim())) throw new UserError("Cancelled; nothing was changed.");
  }

  /** A named stack wins over the variables, which may be left over from another cluster. */
  async locate(): Promise<Location> {
    const { url, stack, apiKey, key = apiKey } = this.flags;
    // An unset variable in a script must not send the command to some other cluster.
    if (url === "" || stack === "") throw new UserError(`--${url === "" ? "url" : "stack"} is empty.`);
    if (stack) return (await import("./stack.ts")).locateStack({ ...this.flags, key, stack });
    const { CAIRNLOG_URL, CAIRNLOG_KEY } = this.io.env;
    return { url: url ?? (CAIRNLOG_URL?.trim() || defaultUrl), key: key ?? CAIRNLOG_KEY };
  }
}
