import type { Context } from "../../shared/ports/context.ts";
import { onEverything } from "../../shared/protocol/scopes.ts";
import { allowedFormat, newestFormat, upgradeFormat } from "../../shared/store/table/cluster-format.ts";
import { refuseIfFrozen } from "../../shared/store/table/restore-guard.ts";
import { operation } from "./call.ts";

const formatOf = async (ctx: Context) => ({ format: await allowedFormat(ctx), newest: newestFormat });

export const describeFormat = operation(
  (_cluster: object) => onEverything("describe"),
  ({ ctx }) => formatOf(ctx),
);

export const upgradeLog = operation(
  (_cluster: object) => onEverything("admin"),
  async ({ ctx }) => {
    await refuseIfFrozen(ctx);
    await upgradeFormat(ctx);
    return formatOf(ctx);
  },
);
