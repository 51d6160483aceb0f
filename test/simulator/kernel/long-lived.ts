import { GroupCommit, type GroupCommitOptions } from "../../../engine/leader/group-commit/group-commit.ts";
import { LogError } from "../../../shared/errors.ts";
import { createCaches } from "../../../shared/ports/caches.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import { StoreError } from "../../../shared/store-error.ts";
import type { Cluster, Work } from "./cluster.ts";
import { Instance, Invocation } from "./invocation.ts";
import { contextOf } from "./ports.ts";

export type LongLivedOptions = GroupCommitOptions & Readonly<{ sliceCacheBytes?: number }>;

export const longLivedRole = "process";

/** A gateway or a local server, whose requests share its memory and its group commit. A freeze or a kill hits them all. */
export class LongLived {
  readonly invocation: Invocation;
  readonly #cluster: Cluster;
  readonly #ctx: Context;
  readonly #waiting = new Set<(death: StoreError) => void>();
  readonly #backlog: (() => unknown)[] = [];

  constructor(cluster: Cluster, options: LongLivedOptions) {
    const caches = createCaches(undefined, options.sliceCacheBytes);
    const instance = new Instance(cluster.scheduler, caches, cluster.options.skewMs());
    const identity = { id: cluster.nextInvocationId(), role: longLivedRole, parent: undefined };
    this.#cluster = cluster;
    this.invocation = new Invocation(cluster.scheduler, instance, identity, (death) => {
      for (const reject of this.#waiting) reject(death);
    });
    const ctx = contextOf(cluster, this.invocation);
    this.#ctx = { ...ctx, groupCommit: new GroupCommit(ctx, options) };
  }

  get isDead(): boolean {
    return this.invocation.instance.dead;
  }

  /** Like `Cluster.invoke`. Requests begin in the order of these calls, even across a freeze. */
  invoke<T>(work: Work<T>): Promise<T> {
    if (this.isDead) return Promise.reject(new StoreError("refused", `${this.invocation.name} is dead`));
    return new Promise((resolve, reject) => {
      const fail = (error: unknown) => {
        if (error instanceof LogError || error instanceof GroupRefusal || error instanceof StoreError) reject(error);
        else this.#cluster.scheduler.abort(error);
      };
      this.#waiting.add(reject);
      this.#backlog.push(() =>
        work(this.#ctx, this.invocation)
          .then(resolve, fail)
          .finally(() => this.#waiting.delete(reject)),
      );
      this.invocation.resume(() => this.#backlog.shift()?.());
    });
  }
}
