// The programs in the menu, the student's edits to each, and links. Opening one never overwrites another.
import { examples } from "./built.json";

const LONGEST = 200_000; // bytes of a program in a link
const PREFIX = `tinygrad_edu ${new URL(".", location).pathname} `; // several sites may share one host
const memory = new Map(); // all that there is, where the browser refuses to store

function recall(key) {
  try {
    return memory.get(key) ?? localStorage.getItem(PREFIX + key);
  } catch {
    return null;
  }
}

/** Returns whether the value will outlast a reload. */
function keep(key, value) {
  try {
    localStorage.setItem(PREFIX + key, value);
    memory.delete(key);
    return true;
  } catch {
    memory.set(key, value);
    return false;
  }
}

const received = () => JSON.parse(recall("received") ?? "[]");

export const programs = () => [...examples, ...received()];
export const lastOpened = () => programs().find(({ title }) => title === recall("open")) ?? examples[0];
export const noteOpened = (program) => keep("open", program.title);
export const codeOf = (program) => recall(`code ${program.title}`) ?? program.code;
export const keepCode = (program, code) => keep(`code ${program.title}`, code);
export const isOurs = (code) => examples.some((example) => example.code === code);

/** The menu's entry for a program that came in a link. */
export function receive(code) {
  const known = received().find((program) => codeOf(program) === code);
  if (known) return known;
  const program = { group: "From links", title: `Shared program ${received().length + 1}`, code };
  keep("received", JSON.stringify([...received(), program]));
  return program;
}

/** The code goes after the #, which a browser sends to no server. */
export async function linkTo(code) {
  const text = new Blob([code]);
  if (text.size > LONGEST) throw new Error("This program is too long for a link. The limit is 200 kB.");
  const packed = await new Response(text.stream().pipeThrough(new CompressionStream("deflate"))).arrayBuffer();
  const letters = btoa(Array.from(new Uint8Array(packed), (byte) => String.fromCharCode(byte)).join(""));
  return new URL(`#code=${letters.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`, location).href;
}

export async function codeIn(hash) {
  const letters = hash.slice("#code=".length).replaceAll("-", "+").replaceAll("_", "/");
  const packed = new Blob([Uint8Array.from(atob(letters), (letter) => letter.charCodeAt(0))]);
  let size = 0;
  const limit = new TransformStream({
    transform(chunk, next) {
      if ((size += chunk.length) > LONGEST) throw new Error("too long");
      next.enqueue(chunk);
    },
  });
  return new Response(packed.stream().pipeThrough(new DecompressionStream("deflate")).pipeThrough(limit)).text();
}
