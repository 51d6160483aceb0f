/** A promise that the log broke. `rule` is a property such as `P3`, or an anomaly such as `lost write`. */
export class Violation extends Error {
  override readonly name = "Violation";
  readonly rule: string;

  constructor(rule: string, detail: string) {
    super(`${rule}: ${detail}`);
    this.rule = rule;
  }
}
