import type { Command } from "commander";
import { hasCode } from "../../client/errors.ts";
import { examples } from "../arguments.ts";
import type { Session } from "../session.ts";
import { UserError } from "../user-error.ts";

export function addUpgrade(program: Command, session: Session): void {
  program
    .command("upgrade")
    .description("let the log write the newest storage format; there is no going back")
    .option("--dry-run", "only show the log's format")
    .addHelpText("after", examples("upgrade --dry-run", "upgrade --stack Cairnlog"))
    .action(async ({ dryRun }: Readonly<{ dryRun?: boolean }>) => {
      const admin = await session.admin();
      const found = await admin.describeFormat().catch((error: unknown) => {
        if (!hasCode(error, "NOT_FOUND")) throw error;
        throw new UserError("The server's release knows only format 1. Deploy the new release first.");
      });
      const { format, newest } = found;
      if (format >= newest) return session.show(found, `The log is in format ${format}, the newest.`);
      if (dryRun) return session.show(found, `The log is in format ${format}, and can be upgraded to ${newest}.`);
      await session.confirm(
        `Upgrade the log from format ${format} to ${newest}? An older release can then no longer run it.`,
      );
      const upgraded = await admin.upgradeFormat();
      await session.show(upgraded, `The log is now in format ${upgraded.format}.`);
    });
}
