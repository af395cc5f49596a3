import os
import re
import sys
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


@pytest.mark.parametrize("length", [30, 45, 400])
@pytest.mark.parametrize("stacked", [False, True])
def test_a_cell_loop_folds_into_a_box_that_opens(graphviz, length, stacked):
    cell, h, states, rows = nn.RNNCell(2, 3), tg.zeros(2, 3), [], tg.randn(length, 2, 2)
    for row in rows:
        states.append(h := cell(row, h))
    drawing = debug.draw(tg.stack(states).sum() if stacked else h.sum())
    assert boxes(drawing) <= 6 and f"{length} ops, 21 parameters" in texts(drawing)
    assert drawing.html.count("<template>") > 1


def test_a_tangle_folds_further_by_itself_and_a_huge_graph_is_refused():
    h = w = tg.ones(1, requires_grad=True)
    for length in range(20_000):
        h = h + w
        if length in (100, 1500):
            assert boxes(debug.draw(h, max_boxes=10_000)) == 2
    with pytest.raises(InputError, match="more than 20,000 nodes"):
        debug.draw(h)


def test_small_values_and_gradients_stand_in_the_boxes(graphviz):
    w, x = tg.tensor([0.5, -1.0], requires_grad=True), tg.tensor([2.0, 3.0])
    h = w * x
    drawing = debug.draw(h.sum())
    assert {"[2, 3]", "h = [1, -3]", "grad [2, 3]", "loss = -2"} <= set(texts(drawing))


def test_an_unfolded_loop_has_whole_turns_in_each_box():
    w, h = tg.ones(2, 2, requires_grad=True), tg.zeros(2)
    for x in tg.ones(40, 2):
        h = (w @ h + w @ x).tanh()
    sizes = [len(group["nodes"]) for group in debug.draw(h.sum())._data["groups"] if group["home"] == 1]
    assert sizes == [4] * 40
