import { spawn } from "node:child_process";
import { fstatSync, writeSync } from "node:fs";
import type { Io } from "../session.ts";
import { systemCodeOf } from "../user-error.ts";

const lookEveryMs = 250;

/**
 * Calls `onClose` once nobody reads standard output, even if nothing is being written. Gives the function that ends
 * the watch.
 */
export function watchForClose({ fd }: Io["stdout"], onClose: () => void): () => void {
  if (fd === undefined) return () => {};
  const stats = fstatSync(fd);
  if (stats.isFIFO() && process.platform === "linux") return watchThroughTail(fd, onClose);
  if (!stats.isFIFO() && !stats.isSocket()) return () => {};
  const timer = setInterval(() => {
    try {
      writeSync(fd, "");
    } catch (error) {
      if (systemCodeOf(error) === "EPIPE") onClose();
    }
  }, lookEveryMs);
  return () => clearInterval(timer);
}

/**
 * On Linux an empty write to a closed pipe succeeds, and only poll(2) tells, which Node does not offer. GNU tail polls
 * its output and dies of SIGPIPE. With `--pid` it cannot outlive this process and hold the pipe open.
 */
function watchThroughTail(fd: number, onClose: () => void): () => void {
  const args = ["-f", `--sleep-interval=${lookEveryMs / 1000}`, `--pid=${process.pid}`, "/dev/null"];
  const tail = spawn("tail", args, { stdio: ["ignore", fd, "ignore"] });
  // Without it, the next record finds the pipe closed.
  tail.on("error", () => {});
  tail.on("exit", (_, signal) => signal === "SIGPIPE" && onClose());
  return () => void tail.kill();
}
