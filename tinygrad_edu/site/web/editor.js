// CodeMirror, set up for Python, with marks on the lines that have a mistake.
import { indentWithTab } from "@codemirror/commands";
import { python } from "@codemirror/lang-python";
import { indentUnit } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import { basicSetup } from "codemirror";

export class Editor {
  constructor(parent, onChange) {
    this.extensions = [
      basicSetup,
      python(),
      indentUnit.of("    "),
      keymap.of([indentWithTab]),
      lintGutter(),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "Python code", "aria-describedby": "keys" }),
      EditorView.updateListener.of((update) => update.docChanged && onChange(this.code)),
    ];
    this.view = new EditorView({ parent });
  }

  get code() {
    return this.view.state.doc.toString();
  }

  /** Show another program, with a history of its own. */
  open(code) {
    this.view.setState(EditorState.create({ doc: code, extensions: this.extensions }));
  }

  /** Change the whole text, in a way that Undo takes back. */
  replace(code) {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert: code } });
  }

  mark(problems) {
    const marks = problems.map(({ line, kind, text }) => ({ ...this.span(line), severity: kind, message: text }));
    this.view.dispatch(setDiagnostics(this.view.state, marks));
    if (marks.length) this.view.dispatch({ effects: EditorView.scrollIntoView(marks[0].from, { yMargin: 40 }) });
  }

  goTo(line) {
    this.view.dispatch({ selection: { anchor: this.span(line).from }, scrollIntoView: true });
    this.view.focus();
  }

  span(number) {
    const { doc } = this.view.state;
    const line = doc.line(Math.min(Math.max(number, 1), doc.lines));
    return { from: line.to - line.text.trimStart().length, to: line.to };
  }
}
