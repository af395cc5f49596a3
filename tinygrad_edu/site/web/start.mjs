// Pyodide's `loadPyodide`, with tinygrad_edu ready to use. The playground and the notebooks both start here.
import { loadPyodide as loadPlainPyodide } from "./pyodide.mjs";

export async function loadPyodide(options = {}) {
  const packages = ["tinygrad-edu", ...(options.packages ?? [])];
  const [pyodide, graphviz] = await Promise.all([
    loadPlainPyodide({ ...options, packages }),
    import("./viz.mjs").then((viz) => viz.instance()),
  ]);
  freeLongChainsInALoop(pyodide);
  pyodide.registerJsModule("viz_js", { to_svg: (dot) => graphviz.renderString(dot, { format: "svg" }) });
  pyodide.pyimport("tinygrad_edu.site.startup").prepare();
  return pyodide;
}

// Freeing a graph recurses once for each node. Python 3.14 breaks that recursion off when its stack runs low, but
// WebAssembly has a second stack that Python cannot see, and a chain of under 2,000 objects overflows it for good.
// That holds for a student's own engine too. So wrap the one C function that frees the instances of every class.
function freeLongChainsInALoop(pyodide) {
  const DEEPEST = 50;
  const TP_DEALLOC = 52; // Py_tp_dealloc, in Python's stable interface
  const c = pyodide._module;
  const slot = c._PyType_GetSlot(pyodide.runPython("import abc; id(abc.ABC)", { globals: pyodide.toPy({}) }), TP_DEALLOC);
  const free = c.wasmTable.get(slot);
  const waiting = [];
  let depth = 0;

  function freeOrPutOff(object) {
    if (depth >= DEEPEST && c._PyObject_IS_GC(object)) {
      c._PyObject_GC_UnTrack(object); // the collector must not meet it meanwhile
      waiting.push(object);
      return;
    }
    depth += 1;
    free(object);
    while (depth === 1 && waiting.length) free(waiting.pop());
    depth -= 1;
  }
  c.wasmTable.set(slot, c.wasmTable.get(c.addFunction(freeOrPutOff, "vi")));
}
