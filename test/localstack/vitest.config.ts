import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

// The set-up gives these.
const { AWS_ENDPOINT_URL_DYNAMODB, AWS_ENDPOINT_URL_S3, ...env } = base.test?.env ?? {};

export default defineConfig({
  test: {
    ...base.test,
    include: ["test/localstack/*.check.ts"],
    globalSetup: ["test/localstack/setup.ts"],
    // Nothing of the caller's may lead the SDK anywhere else.
    env: { ...env, AWS_PROFILE: "", AWS_CONFIG_FILE: "none", AWS_IGNORE_CONFIGURED_ENDPOINT_URLS: "false" },
    // LocalStack is one Python process.
    fileParallelism: false,
    testTimeout: 300_000,
  },
});
