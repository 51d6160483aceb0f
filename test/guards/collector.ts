// Stands in for Vitest in a mutant's bundle, which would take longer to start than the stories take to run.
export const stories: { title: string; guards: readonly string[]; tell(): Promise<void> }[] = [];

export function test(title: string, { meta }: { meta: { guards: readonly string[] } }, tell: () => Promise<void>) {
  stories.push({ title, guards: meta.guards, tell });
}
