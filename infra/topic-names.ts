import { Annotations, Aspects } from "aws-cdk-lib";
import type { Construct } from "constructs";
import { closest } from "fastest-levenshtein";

/** Warns at synthesis of a topic that is used but not declared, since a misspelt one would deploy and do nothing. */
export class TopicNames {
  readonly #declared = new Set<string>();
  readonly #uses: (readonly [name: string, user: string])[] = [];

  constructor(log: Construct) {
    // An aspect runs once the app is built, so the order of the calls does not matter.
    Aspects.of(log).add({ visit: (node) => node === log && this.#warn(log) });
  }

  declare(name: string): void {
    this.#declared.add(name);
  }

  /** A name may end in `*`. `user` begins the warning. */
  use(user: string, ...names: readonly (string | undefined)[]): void {
    for (const name of names) if (name !== undefined) this.#uses.push([name, user]);
  }

  #warn(log: Construct): void {
    const declared = [...this.#declared];
    for (const [name, user] of this.#uses) {
      const stem = name.replace(/\*$/, "");
      if (name === "*" || declared.some((topic) => (stem === name ? topic === name : topic.startsWith(stem)))) continue;
      const advice = declared.length > 0 ? `The nearest is "${closest(stem, declared)}".` : "It declares none.";
      Annotations.of(log).addWarningV2(
        `cairnlog:undeclaredTopic:${name}`,
        `${user} names the topic "${name}", which this app does not declare with addTopic. ${advice}`,
      );
    }
  }
}
