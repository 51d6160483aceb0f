import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { systemClock } from "../../shared/clock.ts";
import { timedOut, within } from "../../shared/waiting.ts";
import { kafkaClasspath } from "../../test/kafka/classpath.ts";

const answerMsMax = 5 * 60_000;
const source = fileURLToPath(new URL("ToolRunner.java", import.meta.url));
const javaOptions = ["-Xms1G", "-Xmx1G", "-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off"];

/** One command of ToolRunner.java. Gives what it printed, with tabs for line ends. */
export type Ask = (...words: readonly (string | number | boolean)[]) => Promise<string>;

export async function withTools<T>(work: (ask: Ask) => Promise<T>): Promise<T> {
  const child = spawn("java", [...javaOptions, "-cp", await kafkaClasspath(), source], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const kill = () => child.kill("SIGKILL");
  process.on("exit", kill);
  const closed = once(child, "close");
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  try {
    return await work(async (...words) => {
      child.stdin.write(`${words.join("\t")}\n`);
      const answer = await within(systemClock, answerMsMax, answers.next());
      if (answer === timedOut || answer.done) throw new Error(`Kafka's tools gave no answer to ${words.join(" ")}`);
      return answer.value;
    });
  } finally {
    kill();
    await closed;
    process.off("exit", kill);
  }
}
