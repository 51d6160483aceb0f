import type { Command } from "commander";
import { addServerFlags } from "../../local/flags.ts";
import { serveUntilStopped } from "../../local/serve.ts";
import { examples } from "../arguments.ts";

export function addServe(program: Command): void {
  addServerFlags(program.command("serve"))
    .description("run a cluster on this machine")
    .configureHelp({ showGlobalOptions: false })
    .addHelpText(
      "after",
      examples(
        "serve",
        "serve --port 0 --data /tmp/log --brokers 5",
        "serve --consumer bill.ts --topics orders --consumer mail.mjs --topics users --batch-size 1",
      ),
    )
    .action(serveUntilStopped);
}
