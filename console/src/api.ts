import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { Admin } from "../../client/admin.ts";
import { Transport } from "../../client/transport.ts";
import type { Problem } from "../../client/types.ts";

export type Api = Readonly<{ admin: Admin; transport: Transport; hasKey: boolean }>;

/** The page is at `/console` under the API's root, whatever comes before that. */
export const apiUrl = new URL(".", location.href).href.replace(/\/$/, "");

export function connect(key: string | undefined, onUnauthenticated?: (detail?: string) => void): Api {
  const transport = new Transport({
    url: apiUrl,
    key,
    // A failure is shown at once; polling, or the user, tries again.
    retryMs: 0,
    async fetch(url, init) {
      // Without credentials the browser answers a 401 with no password box of its own.
      const response = await fetch(url, { ...init, credentials: "omit", cache: "no-store" });
      if (response.status === 401) {
        // A proxy's refusal may not be JSON.
        const problem: Partial<Problem> = await response
          .clone()
          .json()
          .catch(() => ({}));
        onUnauthenticated?.(problem.detail);
      }
      return response;
    },
  });
  return { transport, admin: new Admin(transport), hasKey: key !== undefined };
}

export const ApiContext = createContext(connect(undefined));

export const useApi = (): Api => useContext(ApiContext);
