"""Whole processes, from start to exit: importing, a training script, and each `train` command."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPT = str(Path(__file__).with_name("train_cnn.py"))


def measure(*arguments):
    """The seconds and, where the system can tell, the peak megabytes of a Python process."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0) if hasattr(os, "wait4") else (0, child.wait(), None)
    if status:
        raise SystemExit(f"python {' '.join(arguments)} failed")
    unit = 2**20 if sys.platform == "darwin" else 2**10
    return time.perf_counter() - start, usage.ru_maxrss / unit if usage else float("nan")


def _row(label, ours, theirs, repeats):
    runs = [(*measure(*ours), *measure(*theirs)) for _ in range(repeats)]
    seconds, megabytes, peer_seconds, peer_megabytes = map(statistics.median, zip(*runs, strict=True))
    times = f"{seconds:.3f} | {peer_seconds:.3f} | {peer_seconds / seconds:.2f}"
    print(f"| {label} | {times} | {megabytes:.0f} | {peer_megabytes:.0f} |")


def whole_processes(fashion):
    print("| Process | Ours, s | Theirs, s | Ratio | Ours, MB | Theirs, MB |\n|---|--:|--:|--:|--:|--:|")
    _row(
        "`import tinygrad_edu` against `import numpy`",
        ["-c", "import tinygrad_edu"],
        ["-c", "import numpy"],
        21,
    )
    launched = ["-m", "tinygrad_edu", "run", SCRIPT]
    _row("`train_cnn.py`, ten epochs of digits", launched, [SCRIPT], 5)
    if fashion:
        _row("`train_cnn.py`, one epoch of Fashion-MNIST", [*launched, fashion], [SCRIPT, fashion], 1)


def train_commands(only):
    from tinygrad_edu.training.catalog import MODELS

    print("| `train NAME --no-plots` | Seconds | Peak MB |\n|---|--:|--:|")
    for name in filter(lambda name: only in name, MODELS):
        with tempfile.TemporaryDirectory() as folder:
            seconds, megabytes = measure("-m", "tinygrad_edu", "train", name, "--no-plots", "--out", folder)
        print(f"| {name} | {seconds:.1f} | {megabytes:.0f} |")
