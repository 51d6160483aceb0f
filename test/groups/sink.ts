/** Collects a poll's records, each with the id of its partition. */
export class ListSink {
  readonly list = [];
  readonly #assignment;

  constructor(assignment) {
    this.#assignment = assignment;
  }

  static open = (assignment) => new ListSink(assignment);

  get count() {
    return this.list.length;
  }

  add(record, { topic, partition }) {
    this.list.push({ ...record, id: this.#assignment.find((id) => id.topic === topic && id.partition === partition) });
    return true;
  }
}

/** What a front passes to a poll. */
export const pollLimits = { maxBytes: 4_400_000, timeoutMs: 26_000, openSink: ListSink.open };
