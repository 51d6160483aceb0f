export type TableAction = "GetItem" | "PutItem" | "UpdateItem" | "DeleteItem" | "Query";
export type ObjectAction = "GetObject" | "PutObject" | "DeleteObject";

export type RoleNeeds = Readonly<{
  table: readonly TableAction[];
  readsIndex: boolean;
  /** On every broker. A follower also writes to its own. */
  objects: readonly ObjectAction[];
}>;

const wholeTable = ["GetItem", "PutItem", "UpdateItem", "DeleteItem", "Query"] as const;
const noDeleting = ["GetItem", "PutItem", "UpdateItem", "Query"] as const;
const allObjects = ["GetObject", "PutObject", "DeleteObject"] as const;
const readAndRepair = ["GetObject", "PutObject"] as const;

/** Past a request's longest `timeoutMs`, and the most that an HTTP API waits. */
const requestSeconds = 30;
/** A maintenance run's time budget, plus a minute. */
const backgroundSeconds = 300;

/** One entry for each bundle: `functions/<role>/lambda.ts`. */
export const roles = {
  api: { timeoutSeconds: requestSeconds, table: wholeTable, readsIndex: true, objects: readAndRepair },
  worker: { timeoutSeconds: requestSeconds, table: wholeTable, readsIndex: false, objects: readAndRepair },
  follower: { timeoutSeconds: backgroundSeconds, table: noDeleting, readsIndex: false, objects: ["GetObject"] },
  controller: { timeoutSeconds: backgroundSeconds, table: wholeTable, readsIndex: true, objects: allObjects },
  push: { timeoutSeconds: 900, table: wholeTable, readsIndex: false, objects: readAndRepair },
  deploy: { timeoutSeconds: backgroundSeconds, table: wholeTable, readsIndex: false, objects: ["PutObject"] },
} as const satisfies Record<string, RoleNeeds & Readonly<{ timeoutSeconds: number }>>;

/** The gateway serves what the API's function does. */
export const gatewayNeeds: RoleNeeds = roles.api;

export type RoleName = keyof typeof roles;
