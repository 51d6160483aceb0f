export type ConsoleAssets = Readonly<{ script: string; style: string }>;

export type LoadConsole = () => Promise<ConsoleAssets>;
