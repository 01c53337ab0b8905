// As much as the worker uses of onnxfold.js, which scripts/cross.d/web builds.

interface Emscripten {
  ccall(name: string, result: "number", types: string[], values: (string | number)[]): number;
  addFunction(callback: (...values: number[]) => void, signature: string): number;
  getValue(address: number, type: "*"): number;
  UTF8ToString(address: number): string;
  _malloc(size: number): number;
  FS: {
    writeFile(path: string, bytes: Uint8Array, options: { canOwn: boolean }): void;
    mkdir(path: string): void;
    readdir(path: string): string[];
    lookupPath(path: string): { node: { contents: Uint8Array; usedBytes: number } };
  };
}

declare function createOnnxfold(): Promise<Emscripten>;
declare function importScripts(...paths: string[]): void;
