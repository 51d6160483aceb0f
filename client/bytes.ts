const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
/** Well under the number of arguments that a call can take. */
const spreadMax = 8192;
const beyondAscii = /[\u0080-\uffff]/;

export const loneSurrogate = /\p{Surrogate}/u;

export const bytesOf = (data: string | Uint8Array): Uint8Array =>
  typeof data === "string" ? encoder.encode(data) : data;

/** Throws a `TypeError` on bytes that are not UTF-8. */
export const textOf = (data: string | Uint8Array): string => (typeof data === "string" ? data : decoder.decode(data));

export function byteLength(data: string | Uint8Array | null): number {
  if (data === null) return 0;
  return typeof data === "string" && beyondAscii.test(data) ? encoder.encode(data).length : data.length;
}

export function toBase64(bytes: Uint8Array): string {
  let binary = "";
  for (let at = 0; at < bytes.length; at += spreadMax) {
    binary += Reflect.apply(String.fromCharCode, null, bytes.subarray(at, at + spreadMax));
  }
  return btoa(binary);
}

export function fromBase64(text: string): Uint8Array {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes;
}

export async function gzip(text: string): Promise<Uint8Array> {
  const packed = new Blob([text]).stream().pipeThrough(new CompressionStream("gzip"));
  return new Uint8Array(await new Response(packed).arrayBuffer());
}
