import { type Command, InvalidArgumentError } from "commander";
import type { Scope } from "../../client/types.ts";
import { examples, timeOf } from "../arguments.ts";
import type { Session } from "../session.ts";
import { isoTime, table } from "../text.ts";
import { UserError } from "../user-error.ts";

type CreateFlags = Readonly<{ scope: readonly Scope[]; expires?: Date; inUrl?: boolean }>;

function scopes(text: string, earlier: readonly Scope[] = []): Scope[] {
  const [, action, resource] = /^(describe|produce|consume|admin):(.+)$/i.exec(text) ?? [];
  if (action && resource) return [...earlier, { action: action.toLowerCase() as Scope["action"], resource }];
  throw new InvalidArgumentError(
    "It must be describe, produce, consume or admin, and a resource: produce:topic:orders.",
  );
}

function expiry(text: string): Date {
  const time = timeOf(text, "ahead");
  if (time) return time;
  throw new InvalidArgumentError("It must be a time with its zone (2027-01-31T09:00Z), or a span from now (90d).");
}

export function addKeys(program: Command, session: Session): void {
  const createExamples = examples(
    "keys create shop --scope produce:topic:orders --expires 90d",
    "keys create billing --scope 'consume:topic:order*' --scope consume:group:billing",
  );
  const keys = program
    .command("keys")
    .description("create, list and delete API keys")
    .addHelpText("after", createExamples);

  keys
    .command("create <name>")
    .description("make a key, and print it this once")
    .requiredOption("-s, --scope <action:resource>", "what it may do; repeatable", scopes)
    .option("--expires <when>", "a time, or a span from now", expiry)
    .option("--in-url", "also accept it as ?token= on the raw route; it may only produce")
    .addHelpText("after", createExamples)
    .action(async (name: string, { scope, expires, inUrl }: CreateFlags) => {
      const made = await (await session.admin()).createKey({
        name,
        scopes: scope,
        expiresAt: expires?.getTime(),
        inUrl,
      });
      // The key stands alone on standard output, for KEY=$(cairnlog keys create ...).
      if (!session.flags.json) session.tell(`Created key ${made.id}. It is not shown again.`);
      await session.show(made, made.key);
    });

  keys
    .command("list", { isDefault: true })
    .description("list the keys, without their secrets")
    .action(async () => {
      const found = await (await session.admin()).listKeys();
      const lines = table(found, {
        ID: (key) => key.id,
        NAME: (key) => key.name,
        EXPIRES: (key) => isoTime(key.expiresAt),
        SCOPES: (key) => key.scopes.map(({ action, resource }) => `${action}:${resource}`),
      });
      await session.show(found, lines);
    });

  keys
    .command("delete <id>")
    .description("stop a key from working")
    .action(async (id: string) => {
      const admin = await session.admin();
      const key = (await admin.listKeys()).find((candidate) => candidate.id === id);
      if (!key) throw new UserError('No key has that id. "cairnlog keys list" shows the ids.');
      await session.confirm(`Delete the key ${id} (${key.name})?`);
      await admin.deleteKey(id);
      await session.show({ deleted: id }, `Deleted key ${id}.`);
    });
}
