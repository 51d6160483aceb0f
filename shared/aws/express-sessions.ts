import { CreateSessionCommand, type S3Client } from "@aws-sdk/client-s3";
import { systemClock } from "../clock.ts";
import { Deadline } from "../waiting.ts";
import { callAws } from "./calls.ts";

type Identity = Readonly<{ accessKeyId: string; secretAccessKey: string; sessionToken?: string; expiration: Date }>;

type Session = { readonly openedBy: string; readonly identity: Promise<Identity>; usableUntil: number };

/** Leaves the call that needs the session time to ask again. */
const openMsMax = 3_000;

/** A session lasts five minutes. No call starts with one that could end under it. */
const renewEarlyMs = 60_000;

/**
 * One client's sessions with Express One Zone buckets. The SDK's own cache deadlocks when it renews the sessions of two
 * buckets, and keeps a failure for ever. Nothing is renewed in the background, where Lambda would freeze it.
 */
export class ExpressSessions {
  readonly #client: () => S3Client;
  readonly #byBucket = new Map<string, Session>();

  constructor(client: () => S3Client) {
    this.#client = client;
  }

  /** The SDK calls this before each request to a directory bucket. */
  getS3ExpressIdentity(caller: Readonly<{ accessKeyId: string }>, { Bucket = "" }: Record<string, string>) {
    const known = this.#byBucket.get(Bucket);
    if (known?.openedBy === caller.accessKeyId && systemClock.now() < known.usableUntil) return known.identity;

    // Calls that come while it is being opened wait for the same session.
    const usableUntil = systemClock.now() + openMsMax;
    const session = { openedBy: caller.accessKeyId, identity: this.#open(Bucket), usableUntil };
    this.#byBucket.set(Bucket, session);
    session.identity.then(
      ({ expiration }) => {
        session.usableUntil = expiration.getTime() - renewEarlyMs;
      },
      () => {
        session.usableUntil = 0;
      },
    );
    return session.identity;
  }

  /** Never resent here, since the call that needs the session is. */
  #open(Bucket: string): Promise<Identity> {
    const deadline = new Deadline(systemClock, openMsMax);
    return callAws({ what: "S3 CreateSession", deadline, resend: "never" }, async (options) => {
      const { Credentials } = await this.#client().send(new CreateSessionCommand({ Bucket }), options);
      const { AccessKeyId, SecretAccessKey, SessionToken, Expiration } = Credentials ?? {};
      if (!AccessKeyId || !SecretAccessKey || !Expiration) throw new Error("the answer has no credentials");
      return {
        accessKeyId: AccessKeyId,
        secretAccessKey: SecretAccessKey,
        sessionToken: SessionToken,
        expiration: Expiration,
      };
    });
  }
}
