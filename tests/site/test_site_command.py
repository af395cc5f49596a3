"""What `site` decides before it fetches anything. `make test-browser` builds a whole site and uses it."""

import json
import re
import shutil
import threading
import urllib.request
from pathlib import Path

import pytest

from tinygrad_edu.__main__ import main
from tinygrad_edu.errors import InputError
from tinygrad_edu.site import command, notebooks, runtime

TEACHERS_OWN = Path(__file__).parents[1] / "browser" / "teachers_own"


def tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in files}


@pytest.fixture
def sources(tmp_path):
    return shutil.copytree(TEACHERS_OWN, tmp_path / "sources")


def test_only_what_is_meant_for_students_is_published(sources, tmp_path, capsys):
    private = ["marks.csv", "_week01_answers.ipynb", "drafts/week02_next.md", "public/.env"]
    tree(sources, dict.fromkeys(private, "secret_file"))
    notebooks.write_contents(tmp_path / "course", sources, [1])
    published = contents(tmp_path / "course")
    assert {"week01z_double.py", "checks/week01z_double.py", "points.csv"} <= published.keys()
    assert "(week01_tools.ipynb)" in published["start.ipynb"]
    assert not re.search("secret_(solution|hidden|file)", str(published))
    assert re.findall(r"Left out: (\S+)", capsys.readouterr().out) == ["drafts", "marks.csv"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lab_solutions.ipynb", ""),
        ("Lab 1 ANSWERS.ipynb", ""),
        ("lab.ipynb", "### BEGIN HIDDEN TESTS"),
        ("lab.ipynb", "x = 1  # SOLUTION"),
        ("week03_mine.md", "# BEGIN SOLUTION"),
    ],
)
def test_a_notebook_with_answers_stops_the_build(name, text, sources, tmp_path, capsys):
    tree(sources, {name: text})
    assert main(["site", str(tmp_path / "site"), "--add", str(sources)]) == 2
    assert f"{name} seems to hold solutions" in capsys.readouterr().err
    assert not (tmp_path / "site").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("sources", "holds other files"),
        ("sources/week01_tools.md", "is a file"),
        (". --add sources", "would be published"),
        ("site --add absent", "absent"),
        ("site --weeks 99", "99"),
        ("site --serve --port 70000", "from 0 to 65535"),
    ],
)
def test_bad_arguments_change_nothing(arguments, words, sources, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    before = contents(tmp_path)
    assert main(["site", *arguments.split()]) == 2
    assert words in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_without_npm_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="needs npm. Install Node.js"):
        runtime.fetch_from_npm(tmp_path / "workshop")


def test_a_rebuild_removes_its_own_old_files_and_no_others(tmp_path):
    folder = tmp_path / "site"
    command.replace_site(tree(tmp_path / "first", {"index.html": "1", "old/exam.py": "1"}), folder)
    tree(folder, {"CNAME": "mine", ".git/HEAD": "mine"})
    command.replace_site(tree(tmp_path / "second", {"index.html": "2"}), folder)
    kept = {"CNAME": "mine", ".git/HEAD": "mine"}
    assert contents(folder) == {**kept, "index.html": "2", command.RECORD: "index.html"}


def test_it_is_served_on_loopback_with_the_types_that_a_browser_insists_on(tmp_path):
    with command.make_server(tree(tmp_path, {"start.mjs": "1"}), 0) as server:
        assert server.server_address[0] == "127.0.0.1"
        threading.Thread(target=server.handle_request, daemon=True).start()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{server.server_port}/start.mjs", timeout=30) as response:
            assert response.headers["Content-Type"] == "text/javascript"
        with pytest.raises(InputError, match="Choose another with --port"):
            command.make_server(tmp_path, server.server_port)


def test_each_npm_package_is_pinned_by_its_hash_and_to_no_registry():
    packages = json.loads((runtime.WEB / "package-lock.json").read_bytes())["packages"]
    wanted = json.loads((runtime.WEB / "package.json").read_bytes())["dependencies"]
    assert packages.pop("")["dependencies"] == wanted
    assert all("integrity" in entry and "resolved" not in entry for entry in packages.values())
