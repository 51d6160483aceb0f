import { setFlagsFromString } from "node:v8";

/**
 * For a process that is only a server. Its heap is small and the records that pass through are large, so by default V8
 * collects the whole heap after every 20 MB of them. With more room, the cheap collections free them first.
 */
export function leaveRoomForBuffers(): void {
  setFlagsFromString("--heap-growing-percent=300");
}
