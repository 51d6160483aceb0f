import { describe } from "vitest";
import { objectsContract } from "../adapters/objects-contract.ts";
import { queueContract } from "../adapters/queue-contract.ts";
import { useAws } from "../adapters/subjects.ts";
import { tableContract } from "../adapters/table-contract.ts";

// With no address of its own, each client takes its service's variable.
const aws = useAws(async () => ({ url: undefined, faults: [], requests: [], close() {} }));

describe("dynalite's table", () => tableContract(aws));
describe("LocalStack's S3", () => objectsContract(aws));
describe("LocalStack's SQS", () => queueContract(aws));
