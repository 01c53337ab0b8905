// The page: takes files and options, has a worker simplify the model, and shows and offers the result.

/** @typedef {import("./messages").News} News */

/** @type {(id: string) => HTMLElement} */
const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));
/** @type {(name: string) => HTMLInputElement} */
const field = name => /** @type {HTMLInputElement} */ (document.querySelector(`[name=${name}]`));

const form = /** @type {HTMLFormElement} */ (byId("options"));
const chooser = /** @type {HTMLInputElement} */ (byId("files"));
const view = /** @type {HTMLIFrameElement} */ (byId("view"));
const bar = /** @type {HTMLProgressElement} */ (document.querySelector("progress"));

/** @type {File | undefined} */
let model;
/** @type {Map<string, File>} */
const dataFiles = new Map();
/** @type {Map<string, HTMLInputElement>} */
const dimensionFields = new Map();
let worker = startWorker();

function startWorker() {
  const started = new Worker("worker.js");
  started.onmessage = ({ data }) => started === worker && hear(data);
  started.onerror = ({ message }) => hear({ kind: "failed", text: message || "The worker could not be loaded." });
  return started;
}

/** Each run has a worker of its own, since only ending one stops its work and frees its memory. */
function stop() {
  worker.terminate();
  worker = startWorker();
  byId("working").hidden = true;
}

function clearResult() {
  for (const link of byId("downloads").querySelectorAll("a")) URL.revokeObjectURL(link.href);
  byId("downloads").replaceChildren();
  byId("messages").replaceChildren();
  byId("messages").className = "";
  view.hidden = true;
  byId("welcome").hidden = false;
}

/** @returns {[string, string][]} */
function chosenOptions() {
  const pins = [...dimensionFields].filter(([, input]) => input.value)
    .map(([name, input]) => ["dim", `${name}=${input.value}`]);
  // As on the command line, spaces part the items of a list. One after a comma or a colon does not.
  const others = [...new FormData(form)].flatMap(([key, value]) =>
    String(value).replace(/([,:])\s+/g, "$1").split(/\s+/).filter(Boolean).map(item => [key, item]));
  return /** @type {[string, string][]} */ ([...pins, ...others]);
}

function run() {
  if (!model) return;
  if (!byId("working").hidden) stop();
  clearResult();
  showProgress("starting", -1);
  byId("working").hidden = false;
  /** @type {import("./messages").Order} */
  const order = { model, data: [...dataFiles.values()], options: chosenOptions() };
  worker.postMessage(order);
}

/**
 * @param {string} step
 * @param {number} done negative if that cannot be told
 */
function showProgress(step, done) {
  byId("step").textContent = `${step}…`;
  if (done < 0) bar.removeAttribute("value");
  else bar.value = done;
}

/** @param {string[]} names */
function offerDimensions(names) {
  for (const name of names.filter(each => !dimensionFields.has(each))) {
    const input = document.createElement("input"), label = document.createElement("label");
    Object.assign(input, { type: "number", min: "0", placeholder: "open", className: "short" });
    label.append(name, input);
    byId("dimensions").append(label);
    dimensionFields.set(name, input);
  }
}

/** @param {string[]} names */
function offerTargets(names) {
  if (field("target").children.length === 1) field("target").append(...names.map(name => new Option(name)));
}

/**
 * @param {File[]} files
 * @param {string} page
 */
function showResult(files, page) {
  const pageFile = new File([page], files[0].name.replace(/onnx$/, "html"));
  for (const file of [...files, pageFile]) {
    byId("downloads").append(Object.assign(document.createElement("a"), {
      href: URL.createObjectURL(file),
      download: file.name,
      className: file === pageFile ? "" : "model",
      textContent: file === pageFile ? "Save this view" : `Download ${file.name}`,
    }));
  }
  if (files.length > 1) byId("downloads").append("Keep the model and its data in one folder, under these names.");
  byId("welcome").hidden = true;
  view.hidden = false;
  view.srcdoc = `${page}<script>(${forwardDrops})(parent)</script>`;
}

/** @param {string} text */
function showFailure(text) {
  byId("messages").prepend(text + "\n");
  byId("messages").className = "failed";
}

/** @param {News} news */
function hear(news) {
  if (news.kind === "ready") offerTargets(news.targets);
  if (news.kind === "loaded") offerDimensions(news.dimensions);
  if (news.kind === "progress") showProgress(news.step, news.done);
  if (news.kind === "log") byId("messages").append(news.text + "\n");
  if (news.kind === "failed") showFailure(news.text);
  if (news.kind === "done") showResult(news.files, news.page);
  if ((news.kind === "failed" || news.kind === "done") && !byId("working").hidden) stop();
}

/**
 * Any other file is data: for the model that comes with it, or else for the one that is there.
 * @param {File[]} files
 */
function take(files) {
  const models = files.filter(file => /\.onnx$/i.test(file.name));
  if (models.length > 1) {
    clearResult();
    return showFailure(`Drop one model at a time, not ${models.map(file => file.name).join(" and ")}.`);
  }
  if (models.length) {
    if (model) dataFiles.clear();
    model = models[0];
    dimensionFields.clear();
    byId("dimensions").replaceChildren();
    field("input_shape").value = "";
    byId("simplify").removeAttribute("disabled");
  }
  for (const file of files) if (file !== model) dataFiles.set(file.name, file);
  if (model) return run();
  clearResult();
  showFailure("Now drop the model, whose name must end in .onnx.");
}

/**
 * Runs in the view too, since a drop on a frame is seen by that frame alone.
 * @param {Window} receiver
 */
function forwardDrops(receiver) {
  addEventListener("dragover", event => event.preventDefault());
  addEventListener("drop", event => {
    event.preventDefault();
    if (event.dataTransfer && event.dataTransfer.files.length) receiver.postMessage([...event.dataTransfer.files], "*");
  });
}

byId("choose").addEventListener("click", () => chooser.click());
chooser.addEventListener("change", () => {
  take([...(chooser.files || [])]);
  chooser.value = "";
});
forwardDrops(window);
addEventListener("message", ({ source, data }) => {
  // Extensions post messages too.
  if ((source === window || source === view.contentWindow) && data && data[0] instanceof File) take(data);
});
field("dtype").addEventListener("change", () => (field("keep_io_types").disabled = !field("dtype").value));
form.addEventListener("submit", event => {
  event.preventDefault();
  run();
});
byId("cancel").addEventListener("click", stop);

export {};
