import { describe } from "vitest";
import { Api, type Target } from "./api.ts";
import { accessTests } from "./suite/access.ts";
import { badInputTests } from "./suite/bad-input.ts";
import { fetchTests } from "./suite/fetch.ts";
import { formatTests } from "./suite/formats.ts";
import { limitTests } from "./suite/limits.ts";
import { operationTests } from "./suite/operations.ts";
import { produceTests } from "./suite/produce.ts";
import { rawTests } from "./suite/raw.ts";
import { storageTests } from "./suite/storage.ts";
import { topicTests } from "./suite/topics.ts";

/**
 * Declares the tests that hold for any service with brokers 1 to 3 and an admin key, local or deployed. They use only
 * public routes and topics of their own. One takes a broker offline, so nothing else may run beside them.
 */
export function httpSuite(target: () => Target): void {
  const api = new Api(target);
  describe("topics", () => topicTests(api));
  describe("produce", () => produceTests(api));
  describe("bodies and encodings", () => formatTests(api));
  describe("the raw route", () => rawTests(api));
  describe("fetch", () => fetchTests(api));
  describe("bad input", () => badInputTests(api));
  describe("limits", () => limitTests(api));
  describe("access", () => accessTests(api));
  describe("storage", () => storageTests(api));
  describe("operations", () => operationTests(api));
}
