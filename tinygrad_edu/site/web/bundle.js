// Run at build time: joins playground.js and the editor into one file, and gathers the licences beside it.
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";

const outfile = process.argv[2];
const options = { entryPoints: ["playground.js"], outfile, bundle: true, minify: true, metafile: true };
const { metafile } = await build(options);

const folders = Object.keys(metafile.inputs).map((path) => path.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0]);
const licences = [...new Set(folders)]
  .filter(Boolean)
  .map((folder) => `${folder.replace("node_modules/", "")}\n\n${readFileSync(join(folder, "LICENSE"), "utf8")}`);
const others = `Pyodide (MPL-2.0): https://github.com/pyodide/pyodide
Viz.js (MIT), with Graphviz (EPL): https://github.com/mdaines/viz-js
JupyterLite (BSD-3-Clause): https://github.com/jupyterlite/jupyterlite
Each wheel in python/ holds its own licence.\n`;
writeFileSync(join(dirname(outfile), "licences.txt"), [others, ...licences].join("\n\n"));
