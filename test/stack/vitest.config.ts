import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/stack/*.check.ts"],
    setupFiles: ["test/stack/setup.ts"],
    // The emulator is one Python process.
    fileParallelism: false,
    reporters: ["verbose"],
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
