import type { Command } from "commander";
import { examples, natural } from "../arguments.ts";
import type { DemoFlags } from "../demo.ts";
import type { Session } from "../session.ts";

export function addDemo(program: Command, session: Session): void {
  program
    .command("demo")
    .description("start a throwaway cluster, fail its leader under traffic, and count what survived")
    .option("--seconds <count>", "how long each of the three stages lasts", natural, 2)
    .option("--keep", "leave the cluster running afterwards, until Ctrl-C")
    .configureHelp({ showGlobalOptions: false })
    .addHelpText("after", examples("demo", "demo --seconds 20 --keep    # slow enough to watch in the console"))
    .action(async (flags: DemoFlags) => {
      const { runDemo } = await import("../demo.ts");
      await runDemo(session, flags);
    });
}
