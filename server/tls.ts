import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import type { FrontSettings } from "./options.ts";
import { StartupError } from "./startup-error.ts";

export type Certificate = Readonly<{ cert: Buffer; key: Buffer }>;

function read(flag: string, path: string): Promise<Buffer> {
  return readFile(path).catch((error: NodeJS.ErrnoException) => {
    throw new StartupError(`${flag} ${path} cannot be read: ${error.code}`, { cause: error });
  });
}

/** For both HTTP and Kafka. */
export async function loadCertificate({ tlsCert, tlsKey }: FrontSettings): Promise<Certificate | undefined> {
  if (tlsCert === undefined && tlsKey === undefined) return undefined;
  if (tlsCert === undefined) throw new StartupError("--tls-key needs --tls-cert");
  if (tlsKey === undefined) throw new StartupError("--tls-cert needs --tls-key");
  const certificate = { cert: await read("--tls-cert", tlsCert), key: await read("--tls-key", tlsKey) };
  try {
    createSecureContext(certificate);
  } catch (error) {
    const needed = "--tls-cert and --tls-key must be a PEM certificate and its unencrypted key";
    throw new StartupError(`${needed}: ${(error as Error).message}`, { cause: error });
  }
  return certificate;
}
