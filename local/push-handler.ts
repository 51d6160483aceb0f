import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { parse, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Clock } from "../shared/clock.ts";
import type { HandlerOutcome, Handlers } from "../shared/ports/push.ts";
import { Deadline, timedOut } from "../shared/waiting.ts";

/** Calls a module's `handler`, or else its default export, as Lambda would: with the event and a context. */
export async function loadHandler(module: string, clock: Clock): Promise<Handlers> {
  const path = resolve(module);
  if (!existsSync(path)) throw new Error(`there is no file ${path}`);
  const exported = await import(pathToFileURL(path).href);
  // A CommonJS module's exports arrive as its default.
  const handler: unknown = exported.handler ?? exported.default?.handler ?? exported.default;
  if (typeof handler !== "function") throw new Error(`${path} exports no function named handler`);

  return {
    async invoke({ event, timeoutMs, wantsResult }): Promise<HandlerOutcome> {
      const deadline = new Deadline(clock, timeoutMs);
      const context = {
        functionName: parse(path).name,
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
