// The reference zstd library as WebAssembly, from @bokuweb/zstd-wasm. The package's own loader is asynchronous and
// trusts the size that a frame states, so the module is instantiated here. Its symbols are minified, which is why
// package.json pins the exact version.
import { existsSync, readFileSync } from "node:fs";
import nodeModule from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

type Memory = Readonly<{ buffer: ArrayBuffer; grow(pages: number): number }>;

/** Sizes are returned as they are, and errors as their code negated. */
export type Libzstd = Readonly<{
  memory: Memory;
  malloc(size: number): number;
  free(pointer: number): void;
  compressBound(size: number): number;
  compress(output: number, capacity: number, input: number, size: number, level: number): number;
  decompress(output: number, capacity: number, input: number, size: number): number;
}>;

type Exports = Readonly<{
  f: Memory;
  g(): void;
  i: Libzstd["compressBound"];
  m: Libzstd["compress"];
  r: Libzstd["decompress"];
  s: Libzstd["malloc"];
  t: Libzstd["free"];
}>;

// Node's types leave WebAssembly to the DOM's.
declare const WebAssembly: {
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: Exports };
};

const pageBytes = 64 * 1024;
export const zstdWasmName = "zstd.wasm";

/** Beside this code once it is bundled, and otherwise in the package. A bundler copies it from here. */
export function zstdWasmPath(): string {
  const beside = join(dirname(fileURLToPath(import.meta.url)), zstdWasmName);
  if (existsSync(beside)) return beside;
  return join(dirname(nodeModule.createRequire(import.meta.url).resolve("@bokuweb/zstd-wasm")), zstdWasmName);
}

export function loadLibzstd(): Libzstd {
  const abort = () => {
    throw new Error("The zstd library aborted");
  };
  const growHeapTo = (bytes: number) => {
    wasm.f.grow(Math.ceil((bytes - wasm.f.buffer.byteLength) / pageBytes));
    return true;
  };
  const compiled = new WebAssembly.Module(readFileSync(zstdWasmPath()));
  const imports = { a: abort, b: abort, c: abort, d: abort, e: growHeapTo };
  const wasm: Exports = new WebAssembly.Instance(compiled, { a: imports }).exports;
  wasm.g(); // Static constructors.
  return { memory: wasm.f, malloc: wasm.s, free: wasm.t, compressBound: wasm.i, compress: wasm.m, decompress: wasm.r };
}
