import { followerRole } from "../../../engine/follower/follower.ts";
import type { Broker, Context } from "../../../shared/ports/context.ts";
import { type Followers, followerCallSlackMs } from "../../../shared/ports/followers.ts";
import { type ObjectStore, objectCallMsMax } from "../../../shared/ports/objects.ts";
import type { Watcher } from "../../../shared/ports/services.ts";
import type { Table } from "../../../shared/ports/table.ts";
import { StoreError } from "../../../shared/store-error.ts";
import type { MemoryObjects } from "../../support/memory-objects.ts";
import type { Cluster } from "./cluster.ts";
import { dispatch } from "./dispatch.ts";
import type { Invocation } from "./invocation.ts";

/** The ports of one invocation. Each call through them is an event of the cluster's scheduler. */
export function contextOf(cluster: Cluster, caller: Invocation): Context {
  const brokers = new Map<number, Broker>();
  for (const [id, store] of cluster.stores) {
    brokers.set(id, { id, domain: `${id}`, remote: false, objects: objectsOf(cluster, caller, id, store) });
  }
  return {
    table: tableOf(cluster, caller),
    brokers,
    followers: cluster.options.direct ? undefined : followersOf(cluster, caller),
    queue: {
      send: (message) =>
        dispatch(cluster, { caller, service: "queue", op: "send", key: message.group, writes: true }, () =>
          cluster.queue.send(message),
        ),
    },
    tasks: {
      start: (task) =>
        dispatch(cluster, { caller, service: "tasks", op: "start", key: task.kind, writes: true }, () =>
          cluster.onTask(task),
        ),
    },
    watcher: watcherOf(cluster, caller),
    clock: caller.clock,
    random: cluster.random,
    telemetry: {
      log: (_level, message, fields) => cluster.log(caller, message, fields),
      metric: (name, value) => cluster.metrics.set(name, value),
    },
    tuning: cluster.tuning,
    caches: caller.instance.caches,
  };
}

function tableOf(cluster: Cluster, caller: Invocation): Table {
  const { table } = cluster;
  const service = "table";
  return {
    get: (key) =>
      dispatch(cluster, { caller, service, op: "get", key: key.pk, writes: false, sk: key.sk }, () => table.get(key)),
    put: (item, condition) =>
      dispatch(cluster, { caller, service, op: "put", key: item.pk, writes: true, sk: item.sk, item, condition }, () =>
        table.put(item, condition),
      ),
    update: (key, edits, condition) =>
      dispatch(
        cluster,
        { caller, service, op: "update", key: key.pk, writes: true, sk: key.sk, edits, condition },
        () => table.update(key, edits, condition),
      ),
    delete: (key, condition) =>
      dispatch(cluster, { caller, service, op: "delete", key: key.pk, writes: true, sk: key.sk, condition }, () =>
        table.delete(key, condition),
      ),
    query: (query) =>
      dispatch(cluster, { caller, service, op: "query", key: query.pk, writes: false }, () => table.query(query)),
  };
}

function objectsOf(cluster: Cluster, caller: Invocation, broker: number, store: MemoryObjects): ObjectStore {
  const service = "objects";
  const read = <T>(op: string, key: string, effect: () => T) =>
    dispatch(cluster, { caller, service, op, key, writes: false, broker }, effect);
  return {
    put: (key, bytes) =>
      dispatch(cluster, { caller, service, op: "put", key, writes: true, broker, bytes }, () => store.put(key, bytes)),
    get: (key, range) =>
      dispatch(cluster, { caller, service, op: "get", key, writes: false, broker, range }, () => store.get(key, range)),
    list: (prefix, cursor) => read("list", prefix, () => store.list(prefix, cursor)),
    listFolders: (prefix, cursor) => read("listFolders", prefix, () => store.listFolders(prefix, cursor)),
    delete: (keys) =>
      dispatch(cluster, { caller, service, op: "delete", key: keys[0] ?? "", writes: true, broker, keys }, () =>
        store.delete(keys),
      ),
  };
}

function followersOf(cluster: Cluster, caller: Invocation): Followers {
  return {
    store: (request) =>
      callFunction(cluster, caller, `follower${request.broker}`, objectCallMsMax + followerCallSlackMs, (ctx) =>
        followerRole(ctx).store(request),
      ),
    catchUp: (request) =>
      callFunction(cluster, caller, `follower${request.broker}`, request.budgetMs + followerCallSlackMs, (ctx) =>
        followerRole(ctx).catchUp(request),
      ),
  };
}

/** One function calls another and waits for its answer. Every failure is a `StoreError`, as through Lambda. */
export function callFunction<T>(
  cluster: Cluster,
  caller: Invocation,
  role: string,
  waitMsMax: number,
  work: (ctx: Context, invocation: Invocation) => Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const giveUp = (cause?: unknown) =>
      reject(cause instanceof StoreError ? cause : new StoreError("unknown", `${role} gave no answer`, { cause }));
    const cancel = caller.clock.after(waitMsMax, giveUp);
    const begin = () => {
      const answer = cluster.invoke(role, work, caller);
      // The caller may be gone before it hears of a failure.
      answer.catch(() => {});
      return { answer };
    };
    dispatch(cluster, { caller, service: "lambda", op: role, key: "", writes: false }, begin)
      .then(({ answer }) => answer)
      .then(
        (value) => caller.resume(() => resolve(value)),
        (error) => caller.resume(() => giveUp(error)),
      )
      .then(cancel);
  });
}

function watcherOf(cluster: Cluster, caller: Invocation): Watcher {
  return {
    watch(keys) {
      let changed = false;
      let wake: (() => void) | undefined;
      const stop = cluster.table.onChange(({ key }) => {
        if (!keys.some(({ pk, sk }) => pk === key.pk && sk === key.sk)) return;
        if (!changed && wake) caller.clock.after(0, wake);
        changed = true;
      });
      const next = (waitMs: number) =>
        new Promise<undefined>((resolve) => {
          const cancel = caller.clock.after(changed ? 0 : waitMs, () => ring());
          const ring = () => {
            if (wake !== ring) return;
            cancel();
            changed = false;
            wake = undefined;
            resolve(undefined);
          };
          wake = ring;
        });
      return { next, close: stop };
    },
  };
}
