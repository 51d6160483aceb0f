import {
  DeleteObjectsCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
  type S3ClientConfig,
} from "@aws-sdk/client-s3";
import { systemClock } from "../clock.ts";
import { type ByteRange, type KeyPage, keysPerCallMax, type ObjectStore, objectCallMsMax } from "../ports/objects.ts";
import { StoreError } from "../store-error.ts";
import { Deadline } from "../waiting.ts";
import { callAws, type Send } from "./calls.ts";
import { clientSettings } from "./connections.ts";
import { ExpressSessions } from "./express-sessions.ts";

/** The client also opens and renews the sessions of Express One Zone buckets, which it knows by their names. */
export function createS3Client(config: S3ClientConfig = {}): S3Client {
  const endpoint = config.endpoint || process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL;
  const client: S3Client = new S3Client({
    ...clientSettings(),
    // An emulator has no host name for each bucket.
    forcePathStyle: Boolean(endpoint),
    // Leave checksums to the reader, which repairs the one corrupt object. An error from the SDK would count against
    // the whole store.
    responseChecksumValidation: "WHEN_REQUIRED",
    s3ExpressIdentityProvider: new ExpressSessions(() => client),
    ...config,
  });
  return client;
}

export type S3Location = Readonly<{
  bucket: string;
  /** Empty, or ends in a slash. */
  prefix: string;
  /** How many keys to ask for in one page of a listing. */
  pageKeysMax?: number;
}>;

/** A broker in a general purpose or an Express One Zone bucket: it uses only what both offer. */
export class S3Objects implements ObjectStore {
  readonly #client: S3Client;
  readonly #location: S3Location;

  /** `client` must not retry by itself; see `createS3Client`. */
  constructor(client: S3Client, location: S3Location) {
    checkPrefix(location.prefix);
    this.#client = client;
    this.#location = location;
  }

  async put(key: string, bytes: Uint8Array): Promise<void> {
    const input = { ...this.#address(key), Body: bytes };
    await this.#call("PutObject", (options) => this.#client.send(new PutObjectCommand(input), options));
  }

  get(key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    const input = { ...this.#address(key), Range: range && `bytes=${range.start}-${range.end - 1}` };
    return this.#call("GetObject", async (options) => {
      try {
        const { Body, ContentRange } = await this.#client.send(new GetObjectCommand(input), options);
        if (!Body) throw new Error("the answer has no body");
        const bytes = await Body.transformToByteArray();
        // HTTP lets a server ignore a range.
        return range && ContentRange === undefined ? bytes.subarray(range.start, range.end) : bytes;
      } catch (error) {
        // By name and not by status: a missing bucket is a 404 too, and says nothing of the object.
        if (error instanceof Error && error.name === "NoSuchKey") return undefined;
        if (error instanceof Error && error.name === "InvalidRange") return new Uint8Array();
        throw error;
      }
    });
  }

  async list(prefix: string, cursor?: string): Promise<KeyPage> {
    const { Contents = [], NextContinuationToken } = await this.#list(prefix, cursor);
    const keys = Contents.map((object) => object.Key);
    return this.#page(keys, NextContinuationToken);
  }

  async listFolders(prefix: string, cursor?: string): Promise<KeyPage> {
    const { CommonPrefixes = [], NextContinuationToken } = await this.#list(prefix, cursor, "/");
    const folders = CommonPrefixes.map((folder) => folder.Prefix);
    return this.#page(folders, NextContinuationToken);
  }

  async delete(keys: readonly string[]): Promise<void> {
    if (keys.length > keysPerCallMax) throw new RangeError(`${keys.length} keys in one delete`);
    if (keys.length === 0) return;
    const { bucket, prefix } = this.#location;
    const input = { Bucket: bucket, Delete: { Objects: keys.map((key) => ({ Key: prefix + key })), Quiet: true } };
    await this.#call("DeleteObjects", async (options) => {
      const { Errors = [] } = await this.#client.send(new DeleteObjectsCommand(input), options);
      const failed = Errors.filter((error) => error.Code !== "NoSuchKey");
      const [first] = failed;
      if (!first) return;
      const reason = `${failed.length} of ${keys.length} keys remain, such as ${first.Key}: ${first.Code}`;
      // The others are gone, so this is no refusal.
      throw new StoreError("unknown", reason);
    });
  }

  #list(prefix: string, cursor: string | undefined, delimiter?: "/") {
    checkPrefix(prefix);
    const { bucket, prefix: root, pageKeysMax = keysPerCallMax } = this.#location;
    const input = {
      Bucket: bucket,
      Prefix: root + prefix || undefined,
      Delimiter: delimiter,
      ContinuationToken: cursor,
      MaxKeys: pageKeysMax,
    };
    return this.#call("ListObjectsV2", (options) => this.#client.send(new ListObjectsV2Command(input), options));
  }

  #page(found: readonly (string | undefined)[], cursor: string | undefined): KeyPage {
    // The S3 console stores an empty object for a folder, and the root's own has no name here.
    const keys = found.map((key = "") => key.slice(this.#location.prefix.length)).filter((key) => key !== "");
    return cursor ? { keys, cursor } : { keys };
  }

  #address(key: string) {
    return { Bucket: this.#location.bucket, Key: this.#location.prefix + key };
  }

  /** Every call may be resent: a put writes the same bytes again, and a delete finds nothing. */
  #call<T>(action: string, send: Send<T>): Promise<T> {
    const deadline = new Deadline(systemClock, objectCallMsMax);
    return callAws({ what: `S3 ${action} on ${this.#location.bucket}`, deadline, resend: "whenUnsure" }, send);
  }
}

/** Express One Zone lists by no other kind of prefix. */
function checkPrefix(prefix: string): void {
  if (prefix !== "" && !prefix.endsWith("/")) throw new RangeError(`The prefix ${prefix} does not end in a slash`);
}
