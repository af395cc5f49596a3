"""The parts of the site that run in a browser, tried on this Python."""

import base64
import hashlib
import io
import re
import sys
import zipfile

import pytest

import tinygrad_edu as tg
from tinygrad_edu import debug, nn, optim
from tinygrad_edu.errors import InputError
from tinygrad_edu.extras import MissingExtraError
from tinygrad_edu.site import hand_in
from tinygrad_edu.site.last_pass import Passes
from tinygrad_edu.site.on_demand import OnDemand


def test_the_last_pass_is_drawn_as_it_was_before_the_update():
    model, x = nn.Sequential(nn.Linear(2, 3), nn.Tanh(), nn.Linear(3, 1)), tg.randn(4, 2)
    optimizer = optim.SGD(model.parameters(), 0.5)
    with Passes() as passes:
        for _ in range(3):
            loss = model(x).square().mean()
            optimizer.zero_grad()
            loss.backward()
            gradients = [parameter.grad.tolist() for parameter in model.parameters()]
            optimizer.step()
    assert passes.count == 3 and isinstance(passes.last.draw(), debug.Drawing)
    loss.backward()
    assert [parameter.grad.tolist() for parameter in model.parameters()] == gradients


def test_a_wheel_that_is_not_the_one_expected_is_not_installed(tmp_path):
    with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
        archive.writestr("PIL/__init__.py", "")
    entry = {"file_name": "http://127.0.0.1/a.whl", "sha256": hashlib.sha256(wheel.getvalue()).hexdigest()}
    packages = {"pillow": {**entry, "depends": ["zlib"]}, "zlib": {**entry, "sha256": "0", "depends": []}}
    finder = OnDemand(packages, lambda url: wheel.getvalue())
    finder.folder = tmp_path
    with pytest.raises(MissingExtraError, match="another file than the one expected"):
        finder.find_spec("PIL")
    assert list(tmp_path.iterdir()) == []


PLOTTING = """
import matplotlib as mpl
import matplotlib.pyplot as plt
from matplotlib.colors import ListedColormap

mpl.rcParams["figure.dpi"] = 100
plt.rcParams.update({"font.size": 9})
figure, axes = plt.subplots(2, 3, figsize=(6, 4))
(line,) = axes[1, 2].plot([1, 2])
counts, edges, bars = axes[0][0].hist([1, 2], color=plt.cm.viridis(0.5))
visited = [panel.imshow([[1]], cmap=ListedColormap(["red"])) for panel in axes.flat]
low, high = plt.ylim()
with plt.style.context("ggplot"):
    plt.show()
"""


def test_a_program_that_plots_goes_on_without_matplotlib(monkeypatch, capsys):
    def download(url):
        raise OSError("it is out of reach")

    names = ["matplotlib", "matplotlib.pyplot", "matplotlib.colors"]
    for name in names:
        monkeypatch.setitem(sys.modules, name, None)  # so that what was there comes back
        del sys.modules[name]
    packages = {"matplotlib": {"file_name": "http://127.0.0.1/a.whl"}}
    monkeypatch.setattr(sys, "meta_path", [OnDemand(packages, download)])
    exec(PLOTTING, variables := {})
    assert len(variables["visited"]) == 6
    assert capsys.readouterr().err.count("Plots are left out") == 1


def test_the_zip_to_hand_in_has_the_work_and_its_name_stays_text(tmp_path, monkeypatch):
    for name in ("a.py", "checks/b.py", "start.ipynb", "runs/cnn/model.pt", "__pycache__/a.pyc"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    link = hand_in.hand_in('"><b>', tmp_path)._repr_html_()
    assert "<b>" not in link
    archive = zipfile.ZipFile(io.BytesIO(base64.b64decode(re.search('base64,(.*?)"', link)[1])))
    assert archive.namelist() == ["a.py", "checks/b.py"]
    monkeypatch.setattr(hand_in, "LARGEST", 10)
    with pytest.raises(InputError, match="the largest is .*b.py"):
        hand_in.hand_in(folder=tmp_path)
