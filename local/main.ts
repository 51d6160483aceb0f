import { Command } from "commander";
import { addServerFlags } from "./flags.ts";
import { serveUntilStopped } from "./serve.ts";

const command = new Command("npm start --").description("Runs every function of cairnlog in one process.");
await addServerFlags(command).action(serveUntilStopped).parseAsync();
