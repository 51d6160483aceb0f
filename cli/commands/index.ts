import type { Command } from "commander";
import type { Session } from "../session.ts";
import { addBrokers } from "./brokers.ts";
import { addConsume } from "./consume.ts";
import { addCost } from "./cost.ts";
import { addDemo } from "./demo.ts";
import { addDoctor } from "./doctor.ts";
import { addDumpLog } from "./dump-log.ts";
import { addElect } from "./elect.ts";
import { addGateway } from "./gateway.ts";
import { addGet } from "./get.ts";
import { addGroups } from "./groups.ts";
import { addKeys } from "./keys.ts";
import { addPartitions } from "./partitions.ts";
import { addProduce } from "./produce.ts";
import { addReassign } from "./reassign.ts";
import { addRecover } from "./recover.ts";
import { addServe } from "./serve.ts";
import { addTopics } from "./topics.ts";
import { addTransactions } from "./transactions.ts";
import { addUpgrade } from "./upgrade.ts";
import { addUrl } from "./url.ts";

/** In the order of the help. All load at every start, so each imports the server or an SDK only inside its action. */
export const commands: readonly ((program: Command, session: Session) => void)[] = [
  addServe,
  addGateway,
  addDemo,
  addDoctor,
  addUrl,
  addTopics,
  addProduce,
  addConsume,
  addGet,
  addGroups,
  addTransactions,
  addPartitions,
  addBrokers,
  addKeys,
  addElect,
  addReassign,
  addUpgrade,
  addRecover,
  addDumpLog,
  addCost,
];
