import json
import os
import re
import shutil
import subprocess
import sys
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest

import tinygrad_edu as tg
from tinygrad_edu import debug, nn
from tinygrad_edu.errors import InputError

HOSTILE = '</script><img src=x onerror="window.ran=1">&amp; \\N \' @STORY@ é <!--'


@pytest.fixture
def graphviz():
    pytest.importorskip("pygraphviz")


def texts(drawing):
    return [
        each.text for each in ElementTree.fromstring(drawing.svg).iter("{http://www.w3.org/2000/svg}text")
    ]


def boxes(drawing):
    return len(re.findall(r'id="box\d+"', drawing.dot))


def small_loss():
    model = nn.Sequential(nn.Linear(2, 3), nn.ReLU(), nn.Linear(3, 1))
    out = model(tg.ones(1, 2))
    return model, (out * 2).sum()  # </script><script>window.ran = 1</script>


def test_the_three_formats(graphviz, tmp_path):
    model, loss = small_loss()
    drawing = debug.draw(loss)
    for name in ("graph.svg", "graph.dot", "graph.HTML"):
        drawing.save(tmp_path / name)
    assert (tmp_path / "graph.dot").read_text("utf-8").startswith("digraph")
    assert (tmp_path / "graph.svg").read_text("utf-8") == drawing._repr_svg_()
    assert {*dict(model.named_parameters()), "Linear", "Relu", "Sum"} <= set(texts(drawing))
    page = (tmp_path / "graph.HTML").read_text("utf-8")
    assert not re.search(r"\b(src|href)=|@import|url\(", page)
    assert os.path.dirname(__file__) not in page
    with pytest.raises(InputError, match="must end in .svg, .dot or .html"):
        drawing.save(tmp_path / "graph.txt")


def test_without_graphviz_dot_is_saved_and_svg_gives_the_install_line(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    drawing = debug.draw(small_loss()[1])
    drawing.save(tmp_path / "graph.dot")
    with pytest.raises(ImportError, match="pip install pygraphviz"):
        drawing.save(tmp_path / "graph.svg")
    assert os.listdir(tmp_path) == ["graph.dot"]


def test_names_stay_text(graphviz):
    w = tg.ones(1, requires_grad=True)
    model = nn.ModuleDict({'<b>"&\\': nn.Linear(1, 1)})
    drawing = debug.draw(model['<b>"&\\'](w).sum(), names={HOSTILE: w})
    assert {HOSTILE, '<b>"&\\.weight', '<b>"&\\ (Linear)'} <= set(texts(drawing))
    assert "a?b" in texts(debug.draw(w.sum(), names={"a\0b": w}))
    assert "<img" not in drawing.html and "<img" not in drawing.interactive()._repr_html_()


def test_a_big_model_folds_from_its_innermost_modules(graphviz):
    model = nn.Sequential(*[nn.Sequential(nn.Linear(2, 2), nn.Tanh(), nn.Linear(2, 2)) for _ in range(10)])
    loss = model(tg.ones(1, 2)).sum()
    assert "9.2.weight" in texts(debug.draw(loss, max_boxes=100))
    assert {"9.2", "1 op, 6 parameters"} <= set(texts(debug.draw(loss)))
    assert {"9", "Sequential", "3 ops, 12 parameters"} <= set(texts(debug.draw(loss, max_boxes=20)))
    assert {"0 to 2", "9 ops, 36 parameters"} <= set(texts(debug.draw(loss, max_boxes=4)))
    assert [boxes(debug.draw(loss, max_boxes=most)) for most in (1, 4)] == [1, 4]


def test_a_long_loop_folds_by_line(graphviz):
    w, h = tg.ones(2, requires_grad=True), tg.ones(2)
    for _ in range(300):
        h = (h * w).tanh()
    assert {"Mul and Tanh", "600 ops", "w"} <= set(texts(debug.draw(h.sum())))


def test_huge_graphs_are_refused():
    h = w = tg.ones(1, requires_grad=True)
    for length in range(20_000):
        h = h + w
        if length in (100, 1500):  # too tangled, and then too many arrows as well
            with pytest.raises(InputError, match="Lower max_boxes"):
                debug.draw(h, max_boxes=10_000)
    with pytest.raises(InputError, match="more than 20,000 nodes"):
        debug.draw(h)


# Appended to the page: it acts as a reader would, and writes down what the page shows after each action.
READER = """<pre id="seen"></pre><script>
const seen = [], get = (id) => document.getElementById(id);
const look = () => seen.push({
  position: get("position").textContent, slider: get("slider").value,
  panel: document.querySelector("main").innerText,
  lit: [...document.querySelectorAll(".node.current text")].map((text) => text.textContent)[0],
  fill: getComputedStyle(document.querySelector(".node.current path")).fill,
  done: document.querySelectorAll(".done").length, ran: Boolean(window.ran),
});
const press = (key) => { document.dispatchEvent(new KeyboardEvent("keydown", {key})); look(); };
look();
["ArrowLeft", "ArrowRight", "ArrowRight", "ArrowLeft", "End", "ArrowRight"].forEach(press);
get("slider").value = 3; get("slider").dispatchEvent(new Event("input")); look();
get("next").click(); look(); get("back").click(); look(); press("Home");
get("box0").dispatchEvent(new MouseEvent("click")); look();
get("seen").textContent = encodeURIComponent(JSON.stringify(seen));
</script>"""


def test_stepping_through_the_page_in_a_browser(graphviz, tmp_path):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if browser is None:
        pytest.skip("Chromium is not on PATH")
    model, loss = small_loss()
    drawing = debug.draw(loss, names=model)
    loss.backward()  # the drawing must not depend on what this frees
    page = tmp_path / "graph.html"
    page.write_text(drawing.html.replace("</body>", READER + "</body>"), encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --dump-dom"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    offline = "--host-resolver-rules=MAP * ~NOTFOUND"
    command = [browser, *flags.split(), offline, f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=180, check=True).stdout
    seen = json.loads(unquote(re.search(r'<pre id="seen">([^<]*)', dom)[1]))

    numbers = [1, 1, 2, 3, 2, 9, 9, 4, 5, 4, 1, 9]
    assert [look["position"] for look in seen] == [f"Step {number} of 9" for number in numbers]
    assert [(int(look["slider"]), look["done"]) for look in seen] == [(n - 1, n - 1) for n in numbers]
    assert [look["lit"] for look in seen[:8]] == [
        "Sum",
        "Sum",
        "Mul",
        "Linear",
        "Mul",
        "0.weight",
        "0.weight",
        "Relu",
    ]
    assert {look["fill"] for look in seen} == {"rgb(254, 215, 170)"}
    for text in ("test_drawing.py:", "</script><script>window.ran", "grad_a = grad * b", "grad_a = [[2]]"):
        assert text in seen[2]["panel"]
    assert not any(look["ran"] for look in seen)
