import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Suites that need an emulator, Java, Python or a browser end in `.check.ts` and have scripts of their own.
    include: ["test/**/*.test.ts"],
    // Only there to end a hang: no test measures speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    env: {
      AWS_ACCESS_KEY_ID: "test",
      AWS_SECRET_ACCESS_KEY: "testtest",
      AWS_REGION: "us-east-1",
      AWS_EC2_METADATA_DISABLED: "true",
      // They would win over the address of a test's own emulator.
      AWS_ENDPOINT_URL_DYNAMODB: "",
      AWS_ENDPOINT_URL_S3: "",
      CDK_DISABLE_CLI_TELEMETRY: "true",
    },
  },
});
