import { describe } from "vitest";
import { Api, type Target } from "./api.ts";
import { groupAccessTests } from "./groups/access.ts";
import { groupAdminTests } from "./groups/admin.ts";
import { memberTests } from "./groups/members.ts";

/** Declares the tests of consumer groups that hold for any service, local or deployed. */
export function groupSuite(target: () => Target): void {
  const api = new Api(target);
  describe("group members", () => memberTests(api));
  describe("group administration", () => groupAdminTests(api));
  describe("group access and bad input", () => groupAccessTests(api));
}
