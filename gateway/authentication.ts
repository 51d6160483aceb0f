import type { Clock } from "../shared/clock.ts";
import { quote } from "../shared/errors.ts";
import { SaslAuthenticate, SaslHandshake } from "../shared/kafka/wire/apis.ts";
import { errorCodes } from "../shared/kafka/wire/error-codes.ts";
import { encodeResponse, framed, type RequestHeader, readRequestBody } from "../shared/kafka/wire/frames.ts";
import type { Reader } from "../shared/kafka/wire/reader.ts";
import type { Limits } from "./limits.ts";
import type { Reply } from "./pipeline.ts";

export type Access<Principal> = Readonly<{
  /** Gives `undefined` for a password that is no valid key, and throws if it cannot tell. Asked again periodically. */
  authenticate(password: string): Promise<Principal | undefined>;
  /** Who a client is without SASL. If this is not given, SASL is required. */
  anonymous?: Principal;
}>;

type Settings<Principal> = Access<Principal> & Readonly<{ clock: Clock; limits: Limits }>;

const mechanisms = ["PLAIN"];
const refusal = "Authentication failed: the password must be a valid API key";

/** One connection's SASL PLAIN exchange, and the checks that end the connection when its key is deleted. */
export class Authentication<Principal> {
  readonly #settings: Settings<Principal>;
  readonly #close: (reason: string) => void;
  #principal: Principal | undefined;
  /** After version 0 of the handshake, the token comes as a frame with no header. */
  #expects: "handshake" | "request" | "bareToken" | "nothing" = "handshake";
  #stopped = false;
  #cancelDeadline = () => {};
  #cancelRecheck = () => {};

  constructor(settings: Settings<Principal>, close: (reason: string) => void) {
    this.#settings = settings;
    this.#close = close;
    this.#principal = settings.anonymous;
    if (this.#principal === undefined) this.#requireLogin();
  }

  get principal(): Principal | undefined {
    return this.#principal;
  }

  get expectsBareToken(): boolean {
    return this.#expects === "bareToken";
  }

  stop(): void {
    this.#stopped = true;
    this.#cancelDeadline();
    this.#cancelRecheck();
  }

  handshake(header: RequestHeader, reader: Reader): Reply {
    const { mechanism } = readRequestBody(reader, SaslHandshake, header.version);
    const answer = (errorCode: number) => encodeResponse(SaslHandshake, header, { errorCode, mechanisms });
    if (this.#expects !== "handshake") {
      return { frame: answer(errorCodes.ILLEGAL_SASL_STATE), closeBecause: "it sent a second SaslHandshake" };
    }
    if (!mechanisms.includes(mechanism)) {
      const closeBecause = `it asked for the SASL mechanism ${quote(mechanism)}; only PLAIN is supported`;
      return { frame: answer(errorCodes.UNSUPPORTED_SASL_MECHANISM), closeBecause };
    }
    this.#expects = header.version === 0 ? "bareToken" : "request";
    if (this.#principal !== undefined) this.#requireLogin();
    return { frame: answer(errorCodes.NONE) };
  }

  async authenticate(header: RequestHeader, reader: Reader): Promise<Reply> {
    const { authBytes } = readRequestBody(reader, SaslAuthenticate, header.version);
    const refuse = (errorCode: number, errorMessage: string): Reply => ({
      frame: encodeResponse(SaslAuthenticate, header, { errorCode, errorMessage }),
      closeBecause: errorMessage,
    });
    if (this.#expects !== "request") {
      return refuse(errorCodes.ILLEGAL_SASL_STATE, "SaslAuthenticate must directly follow SaslHandshake");
    }
    const accepted = await this.#logIn(authBytes);
    if (accepted === undefined) return { frame: [] };
    if (!accepted) return refuse(errorCodes.SASL_AUTHENTICATION_FAILED, refusal);
    return { frame: encodeResponse(SaslAuthenticate, header, { errorMessage: null }) };
  }

  async bareToken(token: Uint8Array): Promise<Reply> {
    return (await this.#logIn(token)) ? { frame: framed([]) } : { frame: [], closeBecause: refusal };
  }

  #requireLogin(): void {
    const { authenticationMsMax } = this.#settings.limits;
    this.#principal = undefined;
    this.#closeAfter(authenticationMsMax, `it did not authenticate within ${authenticationMsMax} ms`);
  }

  /** Gives `undefined` if the keys cannot be read. Clients treat a refusal as final, but retry a closed connection. */
  async #logIn(token: Uint8Array): Promise<boolean | undefined> {
    this.#expects = "nothing";
    // RFC 4616: an identity to act as, a user name and a password. The key alone says who the client is.
    const [, , password, ...extra] = Buffer.from(token).toString().split("\0");
    if (!password || extra.length > 0) return false;
    try {
      return await this.#confirm(password);
    } catch (error) {
      this.#close(`its key could not be checked: ${error}`);
      return undefined;
    }
  }

  async #confirm(password: string): Promise<boolean> {
    const principal = await this.#settings.authenticate(password);
    if (principal === undefined) return false;
    this.#principal = principal;
    const { unconfirmedMsMax } = this.#settings.limits;
    this.#closeAfter(unconfirmedMsMax, `its key could not be checked for ${unconfirmedMsMax} ms`);
    this.#scheduleRecheck(password);
    return true;
  }

  #scheduleRecheck(password: string): void {
    if (this.#stopped) return;
    this.#cancelRecheck = this.#settings.clock.after(this.#settings.limits.recheckMs, async () => {
      try {
        if (!(await this.#confirm(password))) this.#close("its key was deleted or has expired");
      } catch {
        // A short outage of the table should not disconnect every client. The deadline bounds a long one.
        this.#scheduleRecheck(password);
      }
    });
  }

  #closeAfter(delayMs: number, reason: string): void {
    this.#cancelDeadline();
    if (!this.#stopped) this.#cancelDeadline = this.#settings.clock.after(delayMs, () => this.#close(reason));
  }
}
