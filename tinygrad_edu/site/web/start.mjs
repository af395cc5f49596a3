// Pyodide's `loadPyodide`, with tinygrad_edu ready to use. The playground and the notebooks both start here.
import { loadPyodide as loadPlainPyodide } from "./pyodide.mjs";

export async function loadPyodide(options = {}) {
  const packages = ["tinygrad-edu", ...(options.packages ?? [])];
  const [pyodide, graphviz] = await Promise.all([
    loadPlainPyodide({ ...options, packages }),
    import("./viz.mjs").then((viz) => viz.instance()),
  ]);
  pyodide.registerJsModule("viz_js", { to_svg: (dot) => graphviz.renderString(dot, { format: "svg" }) });
  pyodide.pyimport("tinygrad_edu.site.startup").prepare();
  return pyodide;
}
