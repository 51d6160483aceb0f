// On a busy machine the emulator can miss a deadline. Like any client, the tests then back off and ask again, but only
// when the answer says that this was the cause and that nothing was changed.
import { setTimeout as sleep } from "node:timers/promises";

const attemptsMax = 12;
const backoffStepMs = 4_000;
const plainFetch = fetch;

globalThis.fetch = async (input, init = {}) => {
  for (let attempt = 1; ; attempt++) {
    const response = await plainFetch(input, init);
    if (response.status !== 503 || attempt === attemptsMax || init.body instanceof ReadableStream) return response;
    const { code, detail, written, results } = await response.clone().json();
    const wasSlow = code === "REQUEST_TIMED_OUT" || /timed out after/.test(detail);
    const changedNothing = (init.method ?? "GET") === "GET" || (written === "no" && !results);
    if (!wasSlow || !changedNothing) return response;
    console.warn(`Asking again: ${detail}`);
    await sleep(Math.random() * attempt * backoffStepMs);
  }
};
