import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { parse, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Clock } from "../shared/clock.ts";
import type { HandlerOutcome, Handlers } from "../shared/ports/push.ts";
import { Deadline, timedOut } from "../shared/waiting.ts";
import type { Handler } from "./consumer-options.ts";

/** With the project's tsx, which reads all TypeScript, or else with a Node that strips types by itself. */
async function importTypeScript(url: string) {
  const tsx = await import("tsx/esm/api").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
  });
  if (tsx) return tsx.tsImport(url, import.meta.url);
  if (Reflect.get(process.features, "typescript")) return import(url);
  throw new Error(`on Node ${process.versions.node} a TypeScript handler needs tsx; run: npm install --save-dev tsx`);
}

/** A module's `handler`, or else its default export. */
async function importHandler(path: string): Promise<Handler> {
  if (!existsSync(path)) throw new Error(`there is no file ${path}`);
  const { href } = pathToFileURL(path);
  const exported = await (/\.([cm]?ts|tsx)$/.test(path) ? importTypeScript(href) : import(href));
  // A CommonJS module's exports arrive as its default.
  const handler: unknown = exported.handler ?? exported.default?.handler ?? exported.default;
  if (typeof handler !== "function") throw new Error(`${path} exports no function named handler`);
  return handler as Handler;
}

/** Calls a function, or the one that a module exports, as Lambda would: with the event and a context. */
export async function loadHandler(given: Handler | string, clock: Clock): Promise<Handlers> {
  const handler = typeof given === "string" ? await importHandler(resolve(given)) : given;
  const functionName = typeof given === "string" ? parse(given).name : given.name;

  return {
    async invoke({ event, timeoutMs, wantsResult }): Promise<HandlerOutcome> {
      const deadline = new Deadline(clock, timeoutMs);
      const context = {
        functionName,
        awsRequestId: randomUUID(),
        getRemainingTimeInMillis: () => deadline.remainingMs,
      };
      try {
        const result = await deadline.race(Promise.resolve(handler(JSON.parse(event), context)));
        if (result === timedOut) return { kind: "failed", error: `Timed out after ${timeoutMs} ms` };
        return { kind: "handled", ...(wantsResult && { result: Buffer.from(JSON.stringify(result) ?? "null") }) };
      } catch (error) {
        // As Lambda would, in the handler's own log.
        console.error(error);
        return { kind: "failed", error: String(error) };
      }
    },
  };
}
