import type { Command } from "commander";
import type { Broker } from "../../client/types.ts";
import { examples, natural } from "../arguments.ts";
import type { Session } from "../session.ts";
import { table } from "../text.ts";

const brokerTable = (brokers: readonly Broker[]) =>
  table(brokers, {
    BROKER: (broker) => broker.id,
    STATE: (broker) => broker.state,
    HEALTHY: (broker) => (broker.healthy ? "yes" : "no"),
    "LAST-ERROR": (broker) => broker.lastError,
  });

export function addBrokers(program: Command, session: Session): void {
  const brokers = program
    .command("brokers")
    .description("list brokers, and take one out of service or back in")
    .addHelpText("after", examples("brokers list", "brokers offline 2", "brokers online 2"));

  brokers
    .command("list", { isDefault: true })
    .description("show what was asked of each broker, and what was seen")
    .action(async () => {
      const found = await (await session.admin()).listBrokers();
      await session.show(found, brokerTable(found));
    });

  const states = { offline: "move a broker's leaders away and stop using it; nothing is lost", online: "use it again" };
  for (const state of ["offline", "online"] as const) {
    brokers
      .command(state)
      .description(states[state])
      .argument("<id>", "the broker", natural)
      .action(async (id: number) => {
        const broker = await (await session.admin()).setBrokerState(id, state);
        await session.show(broker, brokerTable([broker]));
      });
  }
}
