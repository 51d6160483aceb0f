import type { Command } from "commander";
import { examples } from "../arguments.ts";
import type { Session } from "../session.ts";

export function addUrl(program: Command, session: Session): void {
  program
    .command("url")
    .description("print the URL that the other commands would use")
    .addHelpText("after", examples("url --stack Cairnlog"))
    .action(async () => {
      const { url } = await session.locate();
      await session.show({ url }, url);
    });
}
