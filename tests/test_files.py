import subprocess
import sys
from pathlib import Path

import pytest

from tinygrad_edu.files import atomic_write, write_text

KILLED = """
import os, sys
from tinygrad_edu.files import atomic_write
with atomic_write(sys.argv[1]) as file:
    os._exit(0)
"""


def test_a_read_only_file_is_left_alone(tmp_path):
    write_text(path := tmp_path / "best.pt", "old")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only.*best.pt"):
        write_text(path, "new")
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


@pytest.mark.skipif(sys.platform == "win32", reason="drafts are swept by their age there")
def test_drafts_of_killed_writers_are_swept_and_those_of_live_ones_kept(tmp_path):
    with atomic_write(tmp_path / "slow") as file:
        for name in "ab":
            subprocess.run(
                [sys.executable, "-c", KILLED, tmp_path / name], check=True, cwd=Path(__file__).parents[1]
            )
            assert len(list(tmp_path.iterdir())) == 2
        write_text(tmp_path / "quick", "done")
        file.write(b"done")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"slow": "done", "quick": "done"}
