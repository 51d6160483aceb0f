// On a busy machine the emulator can miss a store call's deadline. Like any client, the tests then ask again, but only
// when the answer says that this was the cause and that nothing was changed.
const attemptsMax = 4;
const plainFetch = fetch;

globalThis.fetch = async (input, init = {}) => {
  for (let attempt = 1; ; attempt++) {
    const response = await plainFetch(input, init);
    if (response.status !== 503 || attempt === attemptsMax || init.body instanceof ReadableStream) return response;
    const problem = await response.clone().json();
    const changedNothing = (init.method ?? "GET") === "GET" || (problem.written === "no" && !problem.results);
    if (!changedNothing || !/timed out after/.test(problem.detail)) return response;
    console.warn(`Asking again: ${problem.detail}`);
  }
};
