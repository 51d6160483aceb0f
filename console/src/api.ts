import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { Admin } from "../../client/admin.ts";
import { hasCode } from "../../client/errors.ts";
import { Transport } from "../../client/transport.ts";

export type Api = Readonly<{ admin: Admin; transport: Transport }>;

/** The page is at `/console` under the API's root, whatever comes before that. */
const apiUrl = new URL(".", location.href).href.replace(/\/$/, "");

export function connect(key: string | undefined, onUnauthenticated?: () => void): Api {
  const transport = new Transport({
    url: apiUrl,
    key,
    // A failure is shown at once; polling, or the user, tries again.
    retryMs: 0,
    async fetch(url, init) {
      // Without credentials the browser answers a 401 with no password box of its own.
      const response = await fetch(url, { ...init, credentials: "omit", cache: "no-store" });
      if (response.status === 401) onUnauthenticated?.();
      return response;
    },
  });
  return { transport, admin: new Admin(transport) };
}

/** For what a key with narrow scopes can do without. */
export async function unlessForbidden<T>(answer: Promise<T>): Promise<T | undefined> {
  try {
    return await answer;
  } catch (error) {
    if (hasCode(error, "FORBIDDEN")) return undefined;
    throw error;
  }
}

export const ApiContext = createContext(connect(undefined));

export const useApi = (): Api => useContext(ApiContext);
