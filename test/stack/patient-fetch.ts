// On a busy machine the emulator can miss a deadline. Like any client, the tests then back off and ask again, but only
// when that was the cause, and either nothing was changed or the request has an idempotency key.
import { setTimeout as sleep } from "node:timers/promises";

const attemptsMax = 12;
const backoffStepMs = 4_000;
const plainFetch = fetch;

globalThis.fetch = async (input, init = {}) => {
  for (let attempt = 1; ; attempt++) {
    const response = await plainFetch(input, init);
    const mayRepeat = [502, 503].includes(response.status) && !(init.body instanceof ReadableStream);
    if (!mayRepeat || attempt === attemptsMax) return response;
    const { code, errorMessage, detail = errorMessage, written, results } = await response.clone().json();
    const wasSlow = code === "REQUEST_TIMED_OUT" || /timed out after/.test(detail);
    const changedNothing = (init.method ?? "GET") === "GET" || (written === "no" && !results);
    if (!wasSlow || !(changedNothing || new Headers(init.headers).has("idempotency-key"))) return response;
    console.warn(`Asking again: ${detail}`);
    await sleep(Math.random() * attempt * backoffStepMs);
  }
};
