import os
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import pytest

from tinygrad_edu.compat import launcher

ROOT = Path(__file__).parents[2]


def python(folder, *arguments, typed=""):
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths, "MPLBACKEND": "Agg", "PYTHON_COLORS": "0"}
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, cwd=folder, env=environment, input=typed, capture_output=True, text=True, timeout=300
    )


def write(path, source):
    path.parent.mkdir(exist_ok=True)
    path.write_text(textwrap.dedent(source).lstrip(), encoding="utf-8")


def run(folder, source, *arguments):
    write(folder / "script.py", source)
    done = python(folder, "-m", "tinygrad_edu", "run", "script.py", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_a_script_sees_what_python_would_show_it(tmp_path):
    write(tmp_path / "week 1" / "utils.py", "VALUE = 'sibling'")
    write(
        tmp_path / "week 1" / "main.py",
        '''
        """Größe"""
        import atexit, pickle, sys, utils
        class Point: x: int
        print(__name__, __file__, ascii(__doc__), __spec__, sys.argv, sys.path[0], utils.VALUE)
        print(Point.__annotations__, sys.modules["__main__"].Point, "tinygrad_edu" in dir())
        atexit.register(lambda: print(type(pickle.loads(pickle.dumps(Point()))), sys.argv[-1]))
        sys.exit(7)
        ''',
    )
    command = [str(Path("week 1", "main.py")), "--help", "-m", "a b"]
    plain, launched = python(tmp_path, *command), python(tmp_path, "-m", "tinygrad_edu", "run", *command)
    assert (launched.returncode, launched.stdout, launched.stderr) == (7, plain.stdout, "")


@pytest.mark.parametrize("source", ["def f():\n    open('missing.csv')\nf()", "x = (", "exit('stopped')"])
def test_failures_read_as_they_do_under_python(tmp_path, source):
    write(tmp_path / "script.py", source)
    plain, launched = (
        python(tmp_path, "script.py"),
        python(tmp_path, "-m", "tinygrad_edu", "run", "script.py"),
    )
    assert (launched.returncode, launched.stderr) == (1, plain.stderr)


def test_every_torch_module_is_our_own_object(tmp_path):
    source = """
        import importlib, importlib.util, pkgutil, sys
        import torch.backends.cudnn as cudnn
        import torch.tensor, torchvision, tinygrad_edu
        from torch.autograd import Variable
        from torch.distributions.categorical import Categorical
        from torch.nn.functional import relu
        from torch.utils.data.dataloader import DataLoader
        from tinygrad_edu.compat.aliases import ALIASES

        assert torch is tinygrad_edu and torchvision is tinygrad_edu.vision and cudnn is torch.backends.cudnn
        assert relu is tinygrad_edu.nn.functional.relu and DataLoader is tinygrad_edu.utils.data.DataLoader
        for theirs, ours in ALIASES.items():
            assert importlib.import_module(theirs) is sys.modules[ours], theirs
        for top in ("nn", "optim", "utils", "distributions", "autograd", "cuda", "backends", "vision"):
            for found in pkgutil.walk_packages(getattr(torch, top).__path__, f"{top}."):
                alias = f"torch{found.name}" if top == "vision" else f"torch.{found.name}"
                module = importlib.import_module(alias)
                assert module is importlib.import_module(f"tinygrad_edu.{found.name}")
                assert module is sys.modules[module.__spec__.name] and module.__name__.startswith("tinygrad_edu.")
        for missing in ("torch.fx", "torch.nn.quantized.dynamic", "torchvision.nothing"):
            try:
                importlib.import_module(missing)
            except ModuleNotFoundError as error:
                print(error.name)
        assert importlib.util.find_spec("torch.fx") is None and callable(torch.tensor)
        assert callable(torch.autograd.gradcheck) and callable(torch.utils.data.default_collate)
        assert torch.__version__ >= "2.2" and torch.__version__ > (1, 13) and torch.__version__ < "3"
        assert "tinygrad" in torch.__version__
    """
    assert run(tmp_path, source).split() == [
        "torch.fx",
        "torch.nn.quantized",
        "torchvision.nothing",
    ]


def test_spawned_workers_get_the_aliases_too(tmp_path):
    source = """
        import torch.multiprocessing as mp
        from torch import nn

        def work(x):
            return nn.__name__, x * 2

        if __name__ == "__main__":
            import torch
            with mp.get_context("spawn").Pool(1) as pool:
                print(*pool.apply(work, [torch.ones(1)]))
    """
    assert run(tmp_path, source) == "tinygrad_edu.nn tensor([2.])"


@pytest.mark.skipif(
    not all(map(find_spec, ["sklearn", "matplotlib"])), reason="needs scikit-learn and matplotlib"
)
def test_libraries_that_look_for_torch_keep_working(tmp_path):
    source = """
        import torch
        import matplotlib.pyplot as plt, scipy.special, scipy.stats
        from sklearn.linear_model import LinearRegression
        from sklearn.metrics import accuracy_score

        x = torch.arange(4.0)
        plt.plot(x, x**2), plt.imshow(x.view(2, 2)), plt.hist(x), plt.savefig("figure.png")
        print(round(float(LinearRegression().fit(x[:, None], 3 * x).coef_[0]), 3), accuracy_score(x > 0, x > 1))
        print(scipy.stats.norm.cdf(x)[0], round(float(scipy.special.softmax(x).sum()), 3))
    """
    assert run(tmp_path, source).split() == ["3.0", "0.75", "0.5", "1.0"]


@pytest.mark.parametrize(
    "command", [("-m", "pdb", "-m", "tinygrad_edu", "run"), ("-m", "tinygrad_edu", "run", "-m", "pdb")]
)
def test_pdb_stops_in_the_script_and_after_its_error(tmp_path, command):
    write(tmp_path / "script.py", "import sys, torch\nx = torch.ones(2) * 3\nprint(sys.argv)\nx.view(5)\n")
    typed = f"b {tmp_path / 'script.py'}:3\nc\np torch.__name__, x\nc\nc\nc\np 'again', sys.argv\nq\nq\n"
    done = python(tmp_path, *command, "script.py", "now", typed=typed)
    assert "('tinygrad_edu', tensor([3., 3.]))" in done.stdout
    assert "post mortem" in done.stdout
    assert "script.py', 'now'])" in done.stdout.partition("('again'")[2]


def test_nothing_is_aliased_or_loaded_until_asked_for(tmp_path):
    source = """
        import sys, tinygrad_edu
        assert not {"torch", "tqdm", "tinygrad_edu.nn", "tinygrad_edu.compat"} & set(sys.modules)
        finders = list(sys.meta_path)
        import tinygrad_edu.cuda, tinygrad_edu.compat.launcher
        assert sys.meta_path == finders and "tinygrad" not in tinygrad_edu.__version__

        sys.modules["torch"] = sys
        try:
            tinygrad_edu.use_as_torch()
        except RuntimeError as error:
            print(error)
        del sys.modules["torch"]
        tinygrad_edu.use_as_torch()
        import torch.nn
        tinygrad_edu.use_as_torch()  # a notebook cell may be run twice
        assert torch.nn.Module is tinygrad_edu.nn.Module and torch.__version__.count("tinygrad") == 1
    """
    done = python(tmp_path, "-c", textwrap.dedent(source))
    assert done.returncode == 0, done.stderr
    assert "already imported" in done.stdout


@pytest.mark.parametrize("arguments", [[], ["-m"], ["missing.py"], ["--epochs", "3"], ["."], ["lab.ipynb"]])
def test_a_bad_command_line_gives_one_line(arguments, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "lab.ipynb", "{}")
    assert launcher.main(arguments) == 2
    assert capsys.readouterr().err.count("\n") == 1
