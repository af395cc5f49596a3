"""Finding a student's work, in the shapes in which it is really handed in."""

import io
import os
import zipfile

import pytest

from tinygrad_edu.exercises import submissions
from tinygrad_edu.exercises.syllabus import built_in, find_exercises

EXERCISES = find_exercises()
FIRST, SECOND = built_in("week02a_broadcasting"), built_in("week02b_matmul")
A, B = FIRST.path.name, SECOND.path.name
WORK = {A: FIRST.solved(), B: SECOND.solved()}
BLANKS = {A: FIRST.unsolved(), B: SECOND.unsolved()}


def inside(prefix, files=WORK):
    return {prefix + name: text for name, text in files.items()}


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.fixture(params=["folder", "zip"])
def hand_in(request, tmp_path):
    def hand_in(files):
        path = tmp_path / "ann"
        if request.param == "zip":
            path.write_bytes(zipped(files))
        else:
            path.mkdir()
            for name, content in files.items():
                file = path / name.replace("\\", "/")
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        before = sorted(path.rglob("*"))
        (tmp_path / "scratch").mkdir()
        opened = submissions.open_submission("ann", path, EXERCISES, tmp_path / "scratch")
        assert sorted(path.rglob("*")) == before
        return opened

    return hand_in


LAYOUTS = {
    "flat": WORK,
    "nested": inside("Desktop/my course/élève (1)/"),
    "macos": inside("work/") | inside("__MACOSX/work/._", BLANKS) | {"work/.DS_Store": b"\0"},
    "windows": inside("work\\") | {"work\\desktop.ini": "", "work\\__pycache__\\x.pyc": b"\0"},
    "jupyter": WORK | inside(".ipynb_checkpoints/", {A: "older"}),
    "a zip in a zip": {"outer.ZIP": zipped({"inner.zip": zipped(inside("work/"))})},
    "a zip beside the blanks": BLANKS | {"mine.zip": zipped(WORK)},
    "a zip beside a broken one": {"a.zip": b"PK", "b.zip": zipped(WORK), "notes.py": ""},
    "the blanks too": inside("a/", BLANKS) | inside("b/"),
    "the same twice": inside("a/") | inside("b/"),
    "a folder for each": {f"a/{A}": WORK[A], f"b/{B}": WORK[B]},
    "downloaded again": BLANKS
    | {A.replace(".py", " (1).py"): WORK[A], B.replace(".py", " copy.py"): WORK[B]},
    "renamed by a course site": {"ann_17_" + name.replace(".py", "-2.py"): WORK[name] for name in WORK},
    "saved by Notepad": {A + ".txt": WORK[A], B.capitalize(): WORK[B]},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_work_is_found(layout, hand_in):
    opened = hand_in(LAYOUTS[layout])
    assert (opened.given, opened.problem) == ([FIRST, SECOND], "")
    assert {name: (opened.folder / name).read_text(encoding="utf-8") for name in WORK} == WORK


def test_a_students_own_modules_come_along_with_a_renamed_file(hand_in):
    opened = hand_in({A.upper(): WORK[A], "mine/tools.py": "x = 1"})
    assert (opened.folder / A).exists() and (opened.folder / "mine" / "tools.py").exists()


def test_a_renamed_file_of_the_release_gets_that_name_back(hand_in):
    assert os.listdir(hand_in({"08_linear.py.txt": "x = 1"}).folder).count("08_linear.py") == 1


def test_rival_versions_are_reported(hand_in):
    opened = hand_in(inside("final/") | {f"draft/{A}": "x = 1"})
    assert (
        opened.folder.name == "final" and f"several versions, these were marked: final/{A}" in opened.problem
    )


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({}, "no Python file with an exercise's name"),
        ({"homework.py": WORK[A], "week02a_broadcasting.pdf": ""}, "no Python file with an exercise's name"),
        ({"cut.zip": zipped(WORK)[:-30]}, "cut.zip is neither a folder nor a whole zip file"),
        ({"bad.zip": zipped(WORK)[:80] + bytes(40) + zipped(WORK)[120:]}, "bad.zip cannot be unpacked"),
        ({"big.zip": zipped({"zeros": bytes(10**6)})}, "big.zip unpacks to over"),
    ],
)
def test_what_cannot_be_marked_says_why(files, problem, hand_in, monkeypatch):
    monkeypatch.setattr(submissions, "MAX_BYTES", 10**5)
    opened = hand_in(files)
    assert problem in opened.problem and not opened.given and not os.listdir(opened.folder)


def test_a_zip_writes_nothing_outside_the_scratch_folder(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    (path := tmp_path / "a.zip").write_bytes(zipped(WORK | {"../../../up.py": "", f"{tmp_path}/root.py": ""}))
    assert submissions.open_submission("a", path, EXERCISES, scratch).given == [FIRST, SECOND]
    assert sorted(os.listdir(tmp_path)) == ["a.zip", "scratch"]


def test_a_name_and_an_editors_changes_do_not_start_a_file(tmp_path):
    (path := tmp_path / A).write_bytes(f"# by Zoë\n\n{BLANKS[A]}".replace("\n", " \r\n").encode("utf-8-sig"))
    assert FIRST.is_untouched(path)
    path.write_text(BLANKS[A].replace("raise NotImplementedError", "return grad", 1), encoding="utf-8")
    assert not FIRST.is_untouched(path)
