// Python runs here, away from the page, so that Stop can end any program by ending the worker.
import { loadPyodide } from "./python/start.mjs";

const MOST_HELD = 200_000; // characters of output that wait for their turn
const BURST = 2_000; // messages that may go at once. After that, the page gets 20 a second

// A program from a link can reach this worker's globals. Leave it no way to the student's stored notebooks.
for (const name of ["indexedDB", "caches", "Worker", "BroadcastChannel"]) {
  for (let owner = self; owner; owner = Object.getPrototypeOf(owner)) delete owner[name];
}

let held = "";
let allowance = BURST;
let lastSent = 0;

function flush() {
  if (held) postMessage({ kind: "text", text: held });
  held = "";
  lastSent = performance.now();
}

function send(message) {
  flush();
  postMessage(message);
}

// Calls that pass through C, as a layer's do, fill the browser's stack before Python can object. Python then ends,
// and its last words are its innermost frames.
const LAST_WORDS = "Stack (most recent call first):";
let lastWords = null;

function crash(error) {
  if (lastWords !== null && /call stack|recursion/i.test(error.message)) {
    const text = "The calls went too deep. Does a function call itself for ever, as self(x) does inside forward?";
    const line = Number(lastWords.match(/"main\.py", line (\d+)/)?.[1]);
    send({ kind: "error", title: "RecursionError", text, line, details: lastWords });
    send({ kind: "crash" });
  } else send({ kind: "crash", text: String(error) });
}

function stream() {
  const decoder = new TextDecoder();
  return {
    write(bytes) {
      const text = decoder.decode(bytes, { stream: true });
      if (lastWords !== null || text.startsWith(LAST_WORDS)) lastWords = (lastWords ?? "") + text;
      else held += text;
      if (held.length > 2 * MOST_HELD) held = held.slice(-MOST_HELD);
      if (allowance-- > 0 || performance.now() - lastSent > 50) flush();
      return bytes.length;
    },
  };
}

async function start() {
  const plainFetch = fetch;
  let bytes = 0;
  const count = (chunk) => postMessage({ kind: "progress", bytes: (bytes += chunk.length) });
  const fail = (error) => send({ kind: "crash", text: String(error) });
  self.fetch = async (url, options) => {
    // Pyodide only logs a file that does not arrive, and may then wait for ever.
    const response = await plainFetch(url, options).catch(fail);
    if (!response.ok) fail(`${response.url} gave status ${response.status}`);
    response.clone().body.pipeTo(new WritableStream({ write: count })).catch(fail);
    return response;
  };
  const pyodide = await loadPyodide();
  self.fetch = plainFetch;
  pyodide.setStdout(stream());
  pyodide.setStderr(stream());
  pyodide.setStdin({ stdin: () => null });
  // The library is imported afresh for each run, so let Python keep what it compiles.
  pyodide.runPython("import sys; sys.stdout.reconfigure(line_buffering=True); sys.dont_write_bytecode = False");
  return pyodide;
}

try {
  const pyodide = await start();
  for (;;) {
    const playground = pyodide.pyimport("tinygrad_edu.site.playground");
    send({ kind: "ready" });
    const { data: code } = await new Promise((resolve) => (self.onmessage = resolve));
    allowance = BURST;
    lastWords = null;
    playground.run(code, send);
    send({ kind: "done" });
    playground.forget();
    playground.destroy();
  }
} catch (error) {
  crash(error);
}
