import { expect, test } from "vitest";
import { groupPath } from "../../client/admin.ts";
import { groupPath as pathSchema } from "../../functions/api/routes/groups-schemas.ts";
import { groupKey } from "../../shared/store/table/groups.ts";

test.each(["eu-1/billing", "svc:worker", "..", "a~2Fb", "100%2F", "ü 😀?#", "a*"])(
  "the group name %s survives a path that is decoded before it is routed",
  (name) => {
    const [, , , segment, ...rest] = decodeURIComponent(new URL(groupPath(name), "http://log.test").pathname).split(
      "/",
    );
    expect([pathSchema.parse({ group: segment }).group, ...rest]).toEqual([name]);
  },
);

test("a name of the first release keeps its path and its key", () => {
  const name = `a.b_C-${"9".repeat(243)}`;
  expect([groupPath(name), groupKey(name).pk]).toEqual([`/v1/groups/${name}`, `group#${name}`]);
});
