import type { Command } from "commander";
import { examples } from "../arguments.ts";
import type { Session } from "../session.ts";

export function addDumpLog(program: Command, session: Session): void {
  program
    .command("dump-log <files...>")
    .description("check and print .log, .index and .timeindex files and packs, with no server")
    .option("--no-records", "print only each batch's header")
    .addHelpText(
      "after",
      examples("dump-log 00000000000000000000.log", "cairnlog dump-log $(find .cairnlog/brokers/1 -name '*.index')"),
    )
    .action(async (files: string[], { records }: Readonly<{ records: boolean }>) => {
      const { dumpFiles } = await import("../dump.ts");
      await dumpFiles(session, files, records);
    });
}
