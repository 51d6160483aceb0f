import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { allows, type Principal, type Scope } from "../../shared/protocol/scopes.ts";

export const CallerContext = createContext<Principal>({ id: "", scopes: [] });

export const useCaller = (): Principal => useContext(CallerContext);

/** Why the caller cannot do what needs `scope`, if it cannot. The API decides; this only explains beforehand. */
export const lacking = (caller: Principal, scope: Scope): string | undefined =>
  allows(caller, scope) ? undefined : `This key lacks ${scope.action} on ${scope.resource}.`;

export const useLacking = (scope: Scope): string | undefined => lacking(useCaller(), scope);
