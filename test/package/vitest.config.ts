import { defineConfig } from "vitest/config";

export default defineConfig({
  test: { include: ["test/package/*.check.ts"], reporters: ["verbose"], testTimeout: 600_000, hookTimeout: 1_200_000 },
});
