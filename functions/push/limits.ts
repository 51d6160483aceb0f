/** Lambda takes 6 MiB in a synchronous call. */
export const eventBytesMax = 6_000_000;
