import type { Context } from "../../shared/ports/context.ts";
import type { BrokerId, Head } from "../../shared/protocol/head.ts";
import { Deadline } from "../../shared/waiting.ts";
import { holdersOf, isUsable, startUpload, type Upload } from "./upload.ts";
import { dropFailedFollowers, replaceFailedLeader } from "./upload-failures.ts";

export type UploadOutcome = Readonly<
  | { kind: "stored"; upload: Upload; holders: readonly BrokerId[] }
  /** A store failed, and an election or a smaller ISR gave this head. */
  | { kind: "newHead"; head: Head }
  /** The head is likely to have changed during the upload. */
  | { kind: "readAgain" }
>;

/** An upload, and how many of its copies have been waited for so far. */
type Progress = Readonly<{ upload: Upload; waitedFor: "none" | "allButOne" | "all" }>;

/** Without an append for this long, a partition is unlikely to spill during one upload. */
const quietAfterMs = 1_000;
/** About what a spill takes, so one that began after a read this recent is unlikely to have ended. */
const headIsFreshMs = 30;

/**
 * Stores one request's bytes on the replicas, and reuses the objects for as long as an append of them could succeed.
 * It also decides when the head is worth reading again. That only saves time: the append's conditions make it safe.
 */
export class Uploader {
  readonly #ctx: Context;
  readonly #deadline: Deadline;
  readonly #start: (head: Head) => Upload;
  #progress: Progress | undefined;
  /** The log's end when this process last saw the partition, before this request. */
  #rememberedEnd: number | undefined;

  constructor(ctx: Context, bytes: Uint8Array, toIsr: boolean, deadline: Deadline) {
    this.#ctx = ctx;
    this.#deadline = deadline;
    this.#start = (head) => startUpload(ctx, { head, bytes, followers: toIsr ? "all" : "none", deadline });
  }

  /** Begins before the head has been read. If the guess was wrong, the object is garbage and nothing more. */
  startEarly(guess: Head, upload = this.#start(guess)): void {
    this.#rememberedEnd = guess.logEnd;
    this.#progress = { upload, waitedFor: "none" };
  }

  /** Waits for copies that `head` can use. Unless the outcome is `stored`, call it again with a newer head. */
  async storeFor(head: Head, leader: BrokerId): Promise<UploadOutcome> {
    const { upload, waitedFor } = this.#progressFor(head);
    if (waitedFor === "all") return { kind: "stored", upload, holders: holdersOf(await upload.copies) };

    // On a busy partition the head changes during the upload, and an append based on the old one would be refused. So
    // the head is read again while the last replica is still storing its copy.
    if (waitedFor === "none" && upload.allButOne && this.#isBusy(head)) {
      this.#progress = { upload, waitedFor: "allButOne" };
      await upload.allButOne;
      return { kind: "readAgain" };
    }

    const headGoesStale = new Deadline(this.#ctx.clock, headIsFreshMs);
    this.#progress = undefined;
    const copies = await upload.copies;
    const holders = holdersOf(copies);
    if (!holders.includes(leader)) {
      return { kind: "newHead", head: await replaceFailedLeader(this.#ctx, head, copies, this.#deadline) };
    }
    this.#progress = { upload, waitedFor: "all" };
    // Before the append, so that a request which leaves too few replicas is refused with nothing written.
    const shrunk = await dropFailedFollowers(this.#ctx, head, copies);
    if (shrunk !== head) return { kind: "newHead", head: shrunk };
    return headGoesStale.passed && this.#isBusy(head) ? { kind: "readAgain" } : { kind: "stored", upload, holders };
  }

  #progressFor(head: Head): Progress {
    if (this.#progress && isUsable(this.#progress.upload, head)) return this.#progress;
    return { upload: this.#start(head), waitedFor: "none" };
  }

  #isBusy(head: Head): boolean {
    const newest = head.tail.at(-1);
    return head.logEnd !== this.#rememberedEnd && (!newest || this.#ctx.clock.now() - newest.time < quietAfterMs);
  }
}
