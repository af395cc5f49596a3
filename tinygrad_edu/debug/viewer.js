"use strict";
const element = (id) => document.getElementById(id);
const { nodes, groups, views, trouble, notice } = JSON.parse(element("story").textContent);
const pictures = document.querySelectorAll("template");
const pane = element("picture");

// The steps of the forward pass, which has none for leaves, and then those of the backward pass.
// Nodes are numbered in the backward pass's order, so forward they count down.
const ops = nodes.map((_, node) => node).filter((node) => nodes[node].parents.length).reverse();
const steps = [
  ...ops.map((node, at) => ({ node, forward: true, number: at + 1, address: `#f${at + 1}` })),
  ...nodes.map((_, node) => ({ node, forward: false, number: node + 1, address: `#${node + 1}` })),
];
const firstBackward = ops.length;
const stepOf = (node, forward) => (forward && ops.includes(node) ? ops.indexOf(node) : firstBackward + node);
const opening = trouble ? stepOf(trouble.node, trouble.forward) : firstBackward;
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

let current = opening;
let view, boxOf; // the picture on show, and the box that each node has in it
let zoom = 1, zoomWasChosen = false;
let hasTabbed = false;

// Text from the user's program is only ever set as textContent, so it cannot become markup.
function make(tag, text, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent: text }, properties);
}

// ---- Stepping, and the address

function go(index, { remember = false } = {}) {
  show(index);
  if (location.hash === steps[current].address) return;
  try {
    history[remember ? "pushState" : "replaceState"](null, "", steps[current].address);
  } catch {
    // A page in a notebook's frame has no address of its own.
  }
}

// A jump can be undone with the browser's Back button. In a frame, that button belongs to the outer page.
const jump = (index) => go(index, { remember: window === window.top });

function followAddress() {
  const [, forward, number] = /^#(f?)(\d+)$/.exec(location.hash) ?? [];
  if (!location.hash) show(opening);
  else if (!number) go(current);
  else go(forward ? clamp(number - 1, 0, firstBackward - 1) : firstBackward + Math.max(number - 1, 0));
}

function show(index) {
  current = clamp(index, 0, steps.length - 1);
  const step = steps[current], total = step.forward ? ops.length : nodes.length;
  const position = `Step ${step.number} of ${total}`;
  Object.assign(element("slider"), { max: total - 1, value: step.number - 1, ariaValueText: position });
  element("position").textContent = position;
  element("forward").ariaPressed = step.forward;
  element("backward").ariaPressed = !step.forward;
  element("back").ariaDisabled = current === 0;
  element("next").ariaDisabled = current === steps.length - 1;
  element("flow").textContent = step.forward ? "Values flow along the arrows." : "Gradients flow against the arrows.";
  while (!boxOf.has(step.node)) mount(outerView());
  describe(step);
  paint(step);
  reveal();
}

// ---- The panel

function describe({ node, forward }) {
  const { title, place, line, sections, computes } = nodes[node];
  const { formula, values, note } = sections;
  const shown = Object.entries(forward ? { formula, computes, values, note } : sections).filter(([, rows]) => rows?.length);
  for (const [id, text] of Object.entries({ title, place })) element(id).textContent = text;
  element("line").replaceChildren(line[0], make("mark", line[1]), line[2]);
  element("notice").textContent = forward ? "" : notice;
  element("sections").replaceChildren(
    ...shown.flatMap(([heading, rows]) => {
      const body = make("dd", "", { className: heading });
      body.append(...rows.map(rowOf));
      return [make("dt", heading), body];
    }),
  );
  fitType();
}

function rowOf(blocks) {
  const row = make("div", "", { className: "row" });
  row.append(...blocks.filter(Boolean).map((text) => make("span", text, { className: text.includes("\n") ? "matrix" : "" })));
  return row;
}

// The largest type in which the step fits without scrolling, within limits that suit the screen.
function fitType() {
  const panel = element("panel");
  let size = clamp(panel.clientWidth / 28, 15, 44);
  const smallest = Math.max(14, size * 0.58);
  do panel.style.fontSize = `${size}px`;
  while (panel.scrollHeight > panel.clientHeight && (size *= 0.95) >= smallest);
  panel.scrollTop = 0;
}

// ---- The picture

const outerView = () => groups[views[view].inside]?.home ?? 0;
const boxesOnShow = () => views[view].boxes.map((group, at) => [element(`box${at}`), groups[group]]);

function mount(number) {
  const hadFocus = pane.contains(document.activeElement);
  view = number;
  pane.replaceChildren(pictures[view].content.cloneNode(true));
  boxOf = new Map();
  boxesOnShow().forEach(([box, group], at) => {
    for (const node of group.nodes) boxOf.set(node, at);
    box.classList.toggle("around", group.home !== view);
    box.classList.toggle("opens", group.opens !== null);
    box.classList.toggle("first-bad", group.nodes.includes(trouble?.node));
    box.setAttribute("role", "button");
    box.setAttribute("tabindex", "0");
    box.addEventListener("click", () => choose(group));
    box.addEventListener("keydown", (event) => event.key === "Enter" && choose(group));
  });
  for (const box of pane.querySelectorAll(".node")) centreText(box);
  const trail = [];
  for (let at = view; at; at = groups[views[at].inside].home) trail.unshift([at, groups[views[at].inside].title]);
  element("trail").replaceChildren(
    ...(view ? [[0, "Whole graph"], ...trail] : []).map(([at, title]) =>
      at === view ? make("span", title) : make("button", title, { onclick: () => open(at) }),
    ),
  );
  if (hadFocus) pane.focus({ preventScroll: true });
  zoomWasChosen = false;
  setZoom(comfortableZoom());
}

// Graphviz placed the text by its own guess at the font.
function centreText(box) {
  const { x, width } = box.querySelector("path").getBBox(), texts = [...box.querySelectorAll("text")];
  const height = (text) => text.y.baseVal[0].value;
  const widths = new Map(texts.map((text) => [text, text.getComputedTextLength()]));
  for (const text of width ? texts : []) { // a frame that is hidden measures everything as 0
    const line = texts.filter((other) => Math.abs(height(other) - height(text)) < 4);
    const span = (parts) => parts.reduce((total, part) => total + widths.get(part), 0);
    text.setAttribute("text-anchor", "start");
    text.setAttribute("x", x + (width - span(line)) / 2 + span(line.slice(0, line.indexOf(text))));
  }
}

function open(number) {
  mount(number);
  show(current);
}

// Go to a box's first step in this pass, and unfold it if it is folded.
function choose(group) {
  const { forward, node } = steps[current];
  const first = forward ? (group.nodes.find((each) => nodes[each].parents.length) ?? group.nodes[0]) : group.nodes.at(-1);
  if (group.opens !== null) mount(group.opens);
  jump(group.nodes.includes(node) ? current : stepOf(first, forward));
}

function paint({ node, forward }) {
  const isComputed = (each) => !forward || each >= node || !nodes[each].parents.length;
  const isVisited = (each) => !forward && each <= node;
  for (const lit of pane.querySelectorAll(".current")) lit.classList.remove("current");
  for (const [box, group] of boxesOnShow()) {
    const result = group.nodes.findLast((each) => nodes[each].parents.length) ?? group.nodes.at(-1);
    const isReached = trouble?.forward ? isComputed : isVisited;
    box.classList.toggle("no-value", !isComputed(result));
    box.classList.toggle("no-gradient", !isVisited(result));
    box.classList.toggle("done", forward ? result > node && nodes[result].parents.length > 0 : group.nodes[0] < node);
    box.classList.toggle("spoiled", group.nodes.some((each) => nodes[each].spoiled && isReached(each)));
  }
  for (const parent of nodes[node].parents) element(`arrow${boxOf.get(parent)}-${boxOf.get(node)}`)?.classList.add("current");
  element(`box${boxOf.get(node)}`).classList.add("current");
}

// scrollIntoView would also scroll a notebook that holds this page.
function reveal() {
  const outer = pane.getBoundingClientRect(), inner = pane.querySelector(".node.current").getBoundingClientRect();
  const shift = (start, end, margin) =>
    inner[start] < outer[start] + margin || inner[end] > outer[end] - margin
      ? (inner[start] + inner[end] - outer[start] - outer[end]) / 2
      : 0;
  pane.scrollBy(shift("left", "right", 10), shift("top", "bottom", outer.height / 6));
}

// At a zoom of 1, the picture's type is 12 pixels high.
function zoomsToFit() {
  const { width, height } = pane.querySelector("svg").viewBox.baseVal;
  return [(pane.offsetWidth - 30) / width, (pane.offsetHeight - 14) / height];
}

// All of the picture if that can be read, and otherwise as much of its width as can.
function comfortableZoom() {
  const [across, down] = zoomsToFit(), unit = parseFloat(getComputedStyle(document.body).fontSize) / 12;
  const whole = Math.min(across, down);
  return whole >= 0.68 * unit ? Math.min(whole, 1.6 * unit) : clamp(across, 0.75 * unit, unit);
}

function setZoom(wanted) {
  const svg = pane.querySelector("svg"), ratio = (wanted = clamp(wanted, 0.02, 6)) / zoom;
  const [x, y] = [pane.scrollLeft + pane.clientWidth / 2, pane.scrollTop + pane.clientHeight / 2];
  zoom = wanted;
  svg.style.width = `${svg.viewBox.baseVal.width * zoom}px`;
  pane.scrollTo(x * ratio - pane.clientWidth / 2, y * ratio - pane.clientHeight / 2);
}

function chooseZoom(wanted) {
  zoomWasChosen = true;
  setZoom(wanted);
}

// ---- The list of steps

function listSteps() {
  const words = element("search").value.toLowerCase().split(/\s+/);
  const entry = ({ node, forward, number }) => [
    `${forward ? "Forward" : "Backward"} ${number}: ${nodes[node].title}`,
    `${nodes[node].place}  ${nodes[node].line.join("")}`,
  ];
  const found = [...steps.keys()].filter((at) => {
    const text = entry(steps[at]).join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  });
  // Those of the pass that is on show come first, and a very long list is cut to the part around this step.
  found.sort((a, b) => (steps[b].forward === steps[current].forward) - (steps[a].forward === steps[current].forward));
  const start = Math.max(0, found.indexOf(current) - 200), listed = found.slice(start, start + 400);
  element("matches").replaceChildren(
    ...listed.map((at) => {
      const [heading, source] = entry(steps[at]), button = make("button", heading, { ariaCurrent: at === current });
      button.append(make("small", source));
      button.addEventListener("click", () => (element("steps").close(), jump(at)));
      return button;
    }),
    make("p", !found.length ? "No step matches." : found.length > listed.length ? "Search to find the other steps." : ""),
  );
}

function openList() {
  element("steps").showModal();
  element("search").select();
  listSteps();
  const here = element("matches").querySelector('[aria-current="true"]');
  element("matches").scrollTop = here ? here.offsetTop - element("matches").clientHeight / 2 : 0;
}

function keyInList(event) {
  const entries = [...element("matches").querySelectorAll("button")], at = entries.indexOf(event.target);
  if (event.key === "Enter" && event.target === element("search")) entries[0]?.click();
  else if (event.key === "ArrowDown") entries[at + 1]?.focus();
  else if (event.key === "ArrowUp") (entries[at - 1] ?? element("search")).focus();
  else if (event.key === "Escape") element("steps").close();
  else return;
  event.preventDefault();
}

// ---- Controls

function switchTheme() {
  const style = document.documentElement.style;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

const startOfPass = () => (steps[current].forward ? 0 : firstBackward);
const actions = {
  next: () => go(current + 1),
  back: () => go(current - 1),
  forward: () => jump(0),
  backward: () => jump(firstBackward),
  trouble: () => jump(opening),
  larger: () => chooseZoom(zoom * 1.25),
  smaller: () => chooseZoom(zoom / 1.25),
  fit: () => chooseZoom(Math.min(...zoomsToFit())),
  find: openList,
  close: () => element("steps").close(),
  theme: switchTheme,
};
const keys = {
  ArrowRight: actions.next, ArrowDown: actions.next, PageDown: actions.next, " ": actions.next,
  ArrowLeft: actions.back, ArrowUp: actions.back, PageUp: actions.back,
  Home: () => go(startOfPass()),
  End: () => go(steps[current].forward ? firstBackward - 1 : steps.length),
  Escape: () => view && open(outerView()),
  "+": actions.larger, "=": actions.larger, "-": actions.smaller, 0: actions.fit, "/": openList,
};

for (const [id, action] of Object.entries(actions)) element(id).addEventListener("click", action);
document.addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (element("steps").open) return keyInList(event);
  // Someone who has tabbed to a button or a pane keeps the keys that press or scroll it.
  const tabbedTo = hasTabbed && event.target.matches?.(event.key === " " ? "button" : "#picture, #panel");
  hasTabbed ||= event.key === "Tab";
  if (!keys[event.key] || (tabbedTo && [" ", "ArrowUp", "ArrowDown"].includes(event.key))) return;
  event.preventDefault(); // or a focused slider would take a second step
  keys[event.key]();
});
document.addEventListener("pointerdown", () => (hasTabbed = false));
element("slider").addEventListener("input", (event) => go(startOfPass() + Number(event.target.value)));
element("search").addEventListener("input", listSteps);
pane.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return; // which a pinch on a touchpad also sets
  event.preventDefault();
  chooseZoom(zoom * Math.exp(-clamp(event.deltaY, -25, 25) / 100));
}, { passive: false });
pane.addEventListener("pointermove", (event) => {
  if (event.pointerType === "mouse" && event.buttons === 1) pane.scrollBy(-event.movementX, -event.movementY);
});
window.addEventListener("hashchange", followAddress);
window.addEventListener("resize", () => {
  if (!zoomWasChosen) setZoom(comfortableZoom());
  show(current);
});

Object.assign(element("trouble"), { hidden: !trouble, textContent: trouble?.message });
element("legend").querySelector(".is-spoiled").hidden = !trouble;
element("legend").querySelector(".is-fold").hidden = views.length === 1;
element("forward").hidden = !ops.length;
mount(0);
followAddress();
