// The front page: it joins the menu, the editor, the worker that runs Python, and the results.
import { downloadSize } from "./built.json";
import { Editor } from "./editor.js";
import { Output, element } from "./output.js";
import { codeIn, codeOf, isOurs, keepCode, lastOpened, linkTo, noteOpened, programs, receive } from "./programs.js";

const $ = (id) => document.getElementById(id);
const editor = new Editor($("editor"), (code) => {
  if (!keepCode(program, code)) notify("This browser refuses to store your code. Press Share, and keep the link.");
});
const output = new Output($("output"), (line) => editor.goTo(line));

let program; // the menu's entry that is open
let worker = null;
let ready = false; // the worker is waiting for a program
let job = null; // the run that was asked for: { code, problems, startedAt }

function notify(...content) {
  $("notice").replaceChildren(...content);
}

function setStatus(text) {
  if ($("status").textContent !== text) $("status").textContent = text;
  if (!job && document.activeElement === $("stop")) $("run").focus();
  $("stop").disabled = !job;
}

function showPage({ html, count, text }) {
  $("pass").textContent = count > 1 ? `the last of ${count.toLocaleString("en")}` : "";
  // Without allow-same-origin, the frame can reach nothing of this page's.
  const frame = { sandbox: "allow-scripts", title: "Step through the backward pass", srcdoc: html };
  $("page").replaceChildren(html ? element("iframe", frame) : element("p", {}, text));
}

function clearResults() {
  output.clear();
  editor.mark([]);
  showPage({ text: "After a run, you can step through its last backward pass here." });
}

function startWorker() {
  endWorker();
  worker = new Worker("worker.js", { type: "module" });
  worker.onmessage = ({ data }) => handlers[data.kind]?.(data);
  worker.onerror = (event) => handlers.crash({ text: event.message ?? "A file of the site did not arrive." });
  Object.assign($("progress"), { hidden: false, max: downloadSize, value: 0 });
}

function endWorker() {
  if (worker) worker.onmessage = worker.onerror = null;
  worker?.terminate();
  worker = null;
  ready = false;
}

function sendJob() {
  if (!ready || !job) return;
  ready = false;
  job.startedAt = performance.now();
  worker.postMessage(job.code);
  setStatus("Running…");
}

function showProblem(problem) {
  if (!output.problem(problem) || !problem.line || editor.code !== job?.code) return;
  job.problems.push(problem);
  editor.mark(job.problems);
}

const handlers = {
  progress({ bytes }) {
    if ($("progress").hidden) return;
    $("progress").value = bytes;
    const [got, all] = [bytes, downloadSize].map((size) => Math.round(size / 1e6));
    setStatus(bytes < downloadSize ? `Loading Python: ${got} of ${all} MB` : "Starting Python…");
    if (bytes >= downloadSize) $("progress").removeAttribute("value");
  },
  ready() {
    if (!$("progress").hidden) setStatus("Ready");
    $("progress").hidden = ready = true;
    sendJob();
  },
  text: ({ text }) => output.print(text),
  warning: showProblem,
  error: showProblem,
  plot: ({ png }) => output.plot(png),
  page: showPage,
  done() {
    const seconds = (performance.now() - job.startedAt) / 1000;
    job = null;
    setStatus(`Finished in ${seconds.toFixed(1)} s`);
  },
  crash({ text }) {
    const title = $("progress").hidden ? "Python stopped" : "Python could not be loaded";
    const advice = "Press Run to try again. Your code is kept.";
    if (text) output.problem({ kind: "error", title, text: advice, details: text });
    endWorker();
    job = null;
    $("progress").hidden = true;
    setStatus(title);
  },
};

function stop() {
  if (!job) return;
  if (job.startedAt) {
    output.print("\n[Stopped]\n");
    startWorker();
  }
  job = null;
  setStatus("Stopped");
}

function run() {
  stop();
  clearResults();
  job = { code: editor.code, problems: [] };
  if (!worker) startWorker();
  setStatus("Starting Python…");
  sendJob();
}

function runAndShow() {
  notify();
  run();
  $("results").scrollIntoView({ block: "nearest" }); // on a phone they are below the editor
}

function open(chosen) {
  stop();
  noteOpened((program = chosen));
  const groups = new Map(programs().map(({ group }) => [group, element("optgroup", { label: group })]));
  for (const { group, title } of programs()) groups.get(group).append(new Option(title));
  $("menu").replaceChildren(...groups.values());
  $("menu").value = program.title;
  editor.open(codeOf(program));
  clearResults();
  notify();
}

async function openLink() {
  const { hash } = location;
  if (!hash.startsWith("#code=")) return;
  history.replaceState(null, "", location.pathname); // a reload then shows the student's edits
  try {
    open(receive(await codeIn(hash)));
    notify("This code came from a link. Read it, and press Run if you trust it. Your own is still in the menu.");
  } catch {
    notify("This link is cut short or damaged, so its code cannot be read. Ask for the whole link.");
  }
}

async function share() {
  try {
    const field = element("input", { value: await linkTo(editor.code), readOnly: true, ariaLabel: "Link" });
    const copied = await navigator.clipboard?.writeText(field.value).then(() => true, () => false);
    notify(copied ? "Link copied:" : "Copy this link:", field);
    field.focus();
    field.select();
  } catch (error) {
    notify(error.message);
  }
}

$("run").onclick = runAndShow;
$("stop").onclick = stop;
$("share").onclick = share;
$("reset").onclick = () => {
  editor.replace(program.code);
  notify("The program is as it came. Undo, in the editor, brings your changes back.");
};
$("menu").onchange = () => open(programs().find(({ title }) => title === $("menu").value));
addEventListener("hashchange", openLink);
addEventListener(
  "keydown",
  (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    runAndShow();
  },
  { capture: true },
);

open(lastOpened());
if (location.protocol === "file:") {
  notify("This page needs a web server. Run: python -m tinygrad_edu site DIR --serve");
} else {
  startWorker();
  if (location.hash.startsWith("#code=")) openLink();
  else if (isOurs(editor.code)) run(); // any other code may be a stranger's, or an endless loop
}
