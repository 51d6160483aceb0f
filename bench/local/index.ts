import type { Part } from "../part.ts";
import { comparison } from "./comparison.ts";
import { failover } from "./failover.ts";
import { gatewayGrowth } from "./gateway-growth.ts";
import { rounds } from "./rounds.ts";
import { search } from "./search.ts";
import { soak } from "./soak.ts";
import { toolComparison } from "./tool-comparison.ts";

/** These run the real local server in real time. */
export const parts: Part[] = [
  {
    name: "kafka",
    about: "beside three Kafka brokers, by Kafka's own tools (needs Linux, Maven and JDK 17)",
    run: toolComparison,
  },
  { name: "kafka-http", about: "the HTTP API beside the same brokers, and failover", run: comparison },
  { name: "tenfold", about: "the gateway's CPU and memory at ten times the clients (needs Linux)", run: gatewayGrowth },
  { name: "search", about: "a search by key through a million compacted records, beside reading them", run: search },
  { name: "rounds", about: "what a produce and a fetch wait for when every store is slow", run: rounds },
  { name: "failover", about: "how long an election and a rejoin take locally", run: failover },
  {
    name: "soak",
    about: "memory and records through 20 minutes of faults, or SOAK_MINUTES (needs Maven and JDK 17)",
    run: soak,
  },
];
