import { expect, test } from "vitest";
import { isolatedEnvironment, loopbackOrigin } from "../stack/environment.ts";

test("the stack tests take only a loopback endpoint", () => {
  expect(loopbackOrigin("http://LOCALHOST:4566/")).toBe("http://127.0.0.1:4566");
  expect(loopbackOrigin("https://[::1]:4566")).toBe("https://[::1]:4566");
  for (const other of ["https://example.com", "http://127.0.0.1.example.com", "http://127.0.0.1@example.com", "4566"]) {
    expect(() => loopbackOrigin(other)).toThrow(/must be a loopback URL/);
  }
});

test("the stack tests inherit none of the caller's AWS settings", () => {
  const names = [
    "AWS_PROFILE",
    "AWS_ACCESS_KEY_ID",
    "AWS_SESSION_TOKEN",
    "AWS_ENDPOINT_URL_STS",
    "HTTPS_PROXY",
    "CDK_ROLE",
  ];
  const caller = { ...Object.fromEntries(names.map((name) => [name, "theirs"])), PATH: "/bin" };
  const env = isolatedEnvironment(caller, "http://127.0.0.1:4566", "scratch");
  expect(Object.values(env)).not.toContain("theirs");
  expect(env).toMatchObject({ PATH: "/bin", AWS_ACCESS_KEY_ID: "test" });
});
