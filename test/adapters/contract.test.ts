import { describe } from "vitest";
import { objectsContract } from "./objects-contract.ts";
import { queueContract } from "./queue-contract.ts";
import { useSubjects } from "./subjects.ts";
import { tableContract } from "./table-contract.ts";

describe.each(useSubjects())("%s", (_, subject) => {
  describe("table", () => tableContract(subject));
  describe("objects", () => objectsContract(subject));
  describe("queue", () => queueContract(subject));
});
