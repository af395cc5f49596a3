// node in_node.mjs SITE FOLDER ARGS...: what `python ARGS...` does in FOLDER, but on the site's own Python.
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

process.on("uncaughtException", (error) => {
  console.error(error); // by default Node prints the line too, which in Pyodide is a megabyte long
  process.exit(1);
});
const [site, folder, ...argv] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(resolve(site, "python", "start.mjs")));
const pyodide = await loadPyodide({ packages: ["pygments"] }); // for pytest
pyodide.mountNodeFS("/work", resolve(folder));
pyodide.globals.set("argv", pyodide.toPy(argv));
process.exitCode = pyodide.runPython(`
import os, runpy, sys, traceback
from tinygrad_edu.site import startup

sys.path.remove(startup.SHIMS)  # a test must not take our own package for its oracle
os.chdir("/work")
sys.path.insert(0, "/work")
status = 0
try:
    sys.argv = argv[argv[0] == "-m" :]
    (runpy.run_module if argv[0] == "-m" else runpy.run_path)(sys.argv[0], run_name="__main__")
except SystemExit as end:
    status = int(end.code or 0)
except Exception:
    traceback.print_exc()
    status = 1
sys.stdout.flush()
status
`);
