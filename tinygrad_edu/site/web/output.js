// The output pane. What a program prints or raises is only ever set as text, never as markup.
const MOST_SHOWN = 100_000; // characters in one stretch of printing
const MOST_ITEMS = 200; // warnings, errors and plots

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class Output {
  constructor(pane, goToLine) {
    Object.assign(this, { pane, goToLine });
    this.clear();
  }

  clear() {
    this.pane.replaceChildren();
    this.printed = this.firstProblem = null;
    this.items = 0;
  }

  print(text) {
    this.printed ??= { text: "", node: this.pane.appendChild(element("pre")), waiting: false };
    const printed = this.printed;
    printed.text += text;
    if (printed.waiting) return;
    printed.waiting = true;
    setTimeout(() => {
      // A progress bar redraws its line after a carriage return.
      printed.text = printed.text.split("\n").map((line) => line.slice(line.slice(0, -1).lastIndexOf("\r") + 1)).join("\n");
      if (printed.text.length > MOST_SHOWN) {
        printed.text = `[Earlier output is left out.]\n${printed.text.slice(-MOST_SHOWN)}`;
      }
      printed.node.textContent = printed.text;
      printed.waiting = false;
      this.scroll();
    }, 30);
  }

  /** Returns whether there was room for it. */
  problem({ kind, title, text, line, details }) {
    if (this.items >= MOST_ITEMS && kind !== "error") return false;
    const heading = element("p", {}, element("strong", {}, title));
    if (line) heading.append(" at ", element("button", { onclick: () => this.goToLine(line) }, `line ${line}`));
    const card = element("div", { className: `problem ${kind}` }, heading, element("p", {}, text));
    if (details) card.append(element("details", {}, element("summary", {}, "Traceback"), element("pre", {}, details)));
    if (kind === "error" || !this.firstProblem) this.firstProblem = card;
    this.add(card);
    return true;
  }

  plot(png) {
    this.add(element("img", { src: `data:image/png;base64,${png}`, alt: "A plot that the program drew" }));
  }

  add(node) {
    this.items += 1;
    this.printed = null;
    this.pane.append(node);
    this.scroll();
  }

  /** Follow the printing, unless there is a mistake to read. */
  scroll() {
    this.pane.scrollTop = this.firstProblem ? this.firstProblem.offsetTop - 8 : this.pane.scrollHeight;
  }
}
