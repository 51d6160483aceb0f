import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/clients/*.check.ts"],
    // Each part starts a server and several JVMs of its own.
    fileParallelism: false,
    reporters: ["verbose"],
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
