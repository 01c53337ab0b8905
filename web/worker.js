// Runs the C library on one model. Its files are held in memory, since a browser is slow at many small reads.
/* global createOnnxfold */
importScripts("onnxfold.js");

/**
 * @typedef {import("./messages").Order} Order
 * @typedef {import("./messages").News} News
 */

const TEXT_HTML = 5, FILE_LIMIT = 2 ** 31, MILLISECONDS_BETWEEN_REPORTS = 50;

/** @param {News} news */
const tell = news => postMessage(news);

class Library {
  /** @param {Emscripten} module */
  constructor(module) {
    this.module = module;
    this.context = this.call("context_new");
    this.place = module._malloc(4);
  }

  /**
   * @param {string} name without its prefix
   * @param {...(string | number)} values
   */
  call(name, ...values) {
    return this.module.ccall(`onnxfold_${name}`, "number", values.map(value => typeof value), values);
  }

  /** @type {(name: string, ...values: (string | number)[]) => string} */
  text(name, ...values) {
    return this.module.UTF8ToString(this.call(name, ...values));
  }

  /**
   * For a function that returns a status.
   * @type {(name: string, ...values: (string | number)[]) => void}
   */
  must(name, ...values) {
    if (this.call(name, ...values)) throw new Error(this.text("error", this.context));
  }

  /**
   * For one that also gives a pointer through its last argument.
   * @type {(name: string, ...values: (string | number)[]) => number}
   */
  get(name, ...values) {
    this.must(name, ...values, this.place);
    return this.module.getValue(this.place, "*");
  }

  /**
   * For one that takes an index last, and gives NULL past the end.
   * @type {(name: string, ...values: number[]) => string[]}
   */
  list(name, ...values) {
    const names = [];
    while (this.call(name, ...values, names.length)) names.push(this.text(name, ...values, names.length));
    return names;
  }
}

/** @param {string} text */
const withoutFolders = text => text.replace(/(^|\s)\/(in|out)\//g, "$1");

/** @param {Library} library */
function reportAlongTheWay(library) {
  const { module, context } = library;
  let last = -Infinity;
  library.call("on_log", context, module.addFunction((_data, _level, text) =>
    tell({ kind: "log", text: withoutFolders(module.UTF8ToString(text)) }), "viii"), 0);
  library.call("on_progress", context, module.addFunction((_data, step, done) => {
    if (performance.now() - last < MILLISECONDS_BETWEEN_REPORTS) return;
    last = performance.now();
    tell({ kind: "progress", step: module.UTF8ToString(step), done });
  }, "viid"), 0);
}

/**
 * @param {Library} library
 * @param {number} model
 */
function namedDimensions(library, model) {
  const names = library.list("model_input_name", model).flatMap(input => {
    const value = library.get("model_value", model, input);
    const length = Math.max(0, library.call("value_rank", value));
    return Array.from({ length }, (_, axis) => library.text("value_dim_name", value, axis));
  });
  return [...new Set(names)].filter(Boolean);
}

/**
 * @param {Library} library
 * @param {Order} order
 */
async function simplify(library, { model: source, data, options }) {
  const { module, context } = library, { FS } = module;
  FS.mkdir("/in");
  FS.mkdir("/out");
  const large = [source, ...data].find(file => file.size >= FILE_LIMIT);
  if (large) throw new Error(`${large.name} has 2 GiB or more, which is too much for a browser; use the command`);
  tell({ kind: "progress", step: "reading", done: -1 });
  for (const file of [source, ...data])
    FS.writeFile(`/in/${file.name}`, new Uint8Array(await file.arrayBuffer()), { canOwn: true });
  reportAlongTheWay(library);
  const model = library.get("load_file", context, `/in/${source.name}`);
  tell({ kind: "loaded", dimensions: namedDimensions(library, model) });
  for (const [key, value] of options) library.must("set_option", context, key, value);
  library.must("optimize", model);
  library.must("save_file", model, `/out/${source.name.replace(/\.onnx$/i, "")}.folded.onnx`);
  const page = module.UTF8ToString(library.get("model_text", model, TEXT_HTML));
  const files = FS.readdir("/out").filter(name => name !== "." && name !== "..").sort().map(name => {
    const { contents, usedBytes } = FS.lookupPath(`/out/${name}`).node; // readFile would make one more copy
    return new File([contents.subarray(0, usedBytes)], name);
  });
  tell({ kind: "done", files, page });
}

/** @param {Error} error */
const fail = error => tell({ kind: "failed", text: withoutFolders(error.message || String(error)) });

const started = createOnnxfold().then(module => new Library(module));
started.then(library => tell({ kind: "ready", targets: library.list("target_name") })).catch(fail);
onmessage = ({ data }) => started.then(library => simplify(library, data)).catch(fail);
