import { followerCallSlackMs } from "../../../shared/ports/followers.ts";
import { objectCallMsMax } from "../../../shared/ports/objects.ts";
import { tableCallMsMax } from "../../../shared/ports/table.ts";
import { StoreError, type StoreFailure } from "../../../shared/store-error.ts";
import { type Call, describeCall, type Fate } from "./call.ts";
import type { Cluster } from "./cluster.ts";

/** Carries one call to its service and the reply back, as its fate allows. */
export function dispatch<T>(cluster: Cluster, call: Call, effect: () => T): Promise<T> {
  return new Promise((resolve, reject) => {
    const flight = new Flight(cluster, call, effect, resolve, reject);
    call.caller.resume(() => flight.depart());
  });
}

class Flight<T> {
  readonly #cluster: Cluster;
  readonly #call: Call;
  readonly #effect: () => T;
  readonly #resolve: (value: T) => void;
  readonly #reject: (error: StoreError) => void;

  constructor(cluster: Cluster, call: Call, effect: () => T, resolve: (value: T) => void, reject: (e: Error) => void) {
    this.#cluster = cluster;
    this.#call = call;
    this.#effect = effect;
    this.#resolve = resolve;
    this.#reject = reject;
  }

  depart(): void {
    const fate = this.#cluster.fateOf(this.#call);
    if (fate) this.#meet(fate);
    else this.#deliver();
  }

  #meet(fate: Fate): void {
    const { caller } = this.#call;
    this.#cluster.trace?.(`${this.#label} meets: ${fate.kind}`);
    switch (fate.kind) {
      case "fail":
        this.#travel(() => this.#fail(fate.failure));
        break;
      case "loseReply":
        this.#travel(() => {
          this.#land();
          this.#fail("unknown");
        });
        break;
      case "landLate":
        fate.until.then(() => this.#travel(() => this.#land()));
        this.#travel(() => this.#fail("unknown"));
        break;
      case "delay":
        fate.until.then(() => this.#deliver());
        this.#failAtDeadline();
        break;
      case "delayReply":
        this.#travel(() => {
          const value = this.#land();
          fate.until.then(() => this.#reply(value));
        });
        this.#failAtDeadline();
        break;
      case "hang":
        this.#failAtDeadline();
        break;
      case "freeze":
        caller.freeze(fate.until, fate.stopClock ?? false);
        caller.resume(() => this.depart());
        break;
      case "kill":
        if (fate.sent) this.#travel(() => this.#land());
        caller.kill();
    }
  }

  get #label(): string {
    return `${this.#call.caller.name} ${describeCall(this.#call)}`;
  }

  #travel(arrive: () => void): void {
    this.#cluster.scheduler.after(this.#cluster.options.latencyMs(this.#call), arrive);
  }

  #deliver(): void {
    this.#travel(() => this.#reply(this.#land()));
  }

  #land(): T {
    this.#cluster.trace?.(this.#label);
    const value = this.#effect();
    for (const observe of this.#cluster.callObservers) observe(this.#call, value);
    return value;
  }

  #reply(value: T): void {
    this.#call.caller.resume(() => this.#resolve(value));
  }

  #fail(failure: StoreFailure): void {
    this.#call.caller.resume(() => {
      this.#cluster.scheduler.takeFullTurn();
      this.#reject(new StoreError(failure, `simulated ${this.#call.service} failure: ${failure}`));
    });
  }

  #failAtDeadline(): void {
    const { service } = this.#call;
    const deadlineMs =
      service === "objects" ? objectCallMsMax : service === "lambda" ? followerCallSlackMs : tableCallMsMax;
    this.#cluster.scheduler.after(deadlineMs, () => this.#fail("unknown"));
  }
}
