import type { Context } from "../../../shared/ports/context.ts";
import { sleep } from "../../../shared/waiting.ts";

type Turn<Request, Result> = {
  readonly ended: Promise<unknown>;
  next?: Readonly<{ requests: Request[]; result: Promise<Result> }>;
};

/** A run costs as much as its group is large. Resting in proportion keeps a process's work on one group level. */
const membersPerRestMs = 8;

/**
 * Runs `work` for one group at a time in each process. Calls that arrive meanwhile share the next run, which so begins
 * after each of them. Every member of a group calls at the same moment, and each run reads or writes the whole group.
 */
export function batched<Request, Result>(
  work: (ctx: Context, group: string, requests: readonly Request[]) => Promise<Result>,
  membersIn: (result: Result) => number,
) {
  const processes = new WeakMap<Context, Map<string, Turn<Request, Result>>>();
  return (ctx: Context, group: string, request: Request): Promise<Result> => {
    const turns = processes.get(ctx) ?? new Map<string, Turn<Request, Result>>();
    processes.set(ctx, turns);

    function run(requests: readonly Request[]): Promise<Result> {
      const result = work(ctx, group, requests);
      const end = () => turn.next || turns.delete(group);
      const rest = async (done: Result) => {
        const restMs = Math.floor(membersIn(done) / membersPerRestMs);
        if (restMs > 0) await sleep(ctx.clock, restMs);
      };
      const turn: Turn<Request, Result> = { ended: result.then(rest).then(end, end) };
      turns.set(group, turn);
      return result;
    }

    const turn = turns.get(group);
    if (!turn) return run([request]);
    if (!turn.next) {
      const requests: Request[] = [];
      turn.next = { requests, result: turn.ended.then(() => run(requests)) };
    }
    turn.next.requests.push(request);
    return turn.next.result;
  };
}
