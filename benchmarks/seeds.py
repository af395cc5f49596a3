"""Train a zoo model once for each seed of a range, and print the metrics as a Markdown table.

    python benchmarks/seeds.py dqn --seeds 0 9
    python benchmarks/seeds.py dqn --seeds 0 2 --env Acrobot-v1

Other options go to the `train` command. Each run is a process of its own, timed from start to exit.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable

from tinygrad_edu.training.record import read_record


def measure(model: str, seed: int, options: list[str]) -> dict[str, float]:
    """One run's metrics and times."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["train", model, "--seed", str(seed), "--out", folder, "--no-plots", *options]
        started, cpu_before = time.perf_counter(), children_cpu_seconds()
        result = subprocess.run([sys.executable, "-m", "tinygrad_edu", *command], capture_output=True)
        times = {"seconds": time.perf_counter() - started}
        if result.returncode:
            sys.exit(f"seed {seed}: {result.stderr.decode(errors='replace').strip().splitlines()[-1]}")
        if cpu := children_cpu_seconds() - cpu_before:  # Windows does not count it
            times["cpu_seconds"] = cpu
        return {**read_record(folder)["metrics"], **times}


def children_cpu_seconds() -> float:
    """The processor time of all the runs so far."""
    return os.times().children_user + os.times().children_system


def print_row(label: object, cells: Iterable[object]) -> None:
    """Print one line of the table at once, since the next may be minutes away."""
    texts = [f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in (label, *cells)]
    print("|", " | ".join(texts), "|", flush=True)


def main() -> None:
    """Run every seed, and end with the lowest, median and highest of each column."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("model")
    parser.add_argument("--seeds", type=int, nargs=2, default=(0, 9), metavar=("FIRST", "LAST"))
    arguments, options = parser.parse_known_args()
    first, last = arguments.seeds
    if last < first:
        parser.error("the last seed comes before the first")
    rows: list[dict[str, float]] = []
    for seed in range(first, last + 1):
        rows.append(measure(arguments.model, seed, options))
        if seed == first:
            print_row("seed", rows[0])
            print_row("---", ["---:"] * len(rows[0]))
        print_row(seed, rows[-1].values())
    columns = [[row[name] for row in rows if isinstance(row[name], int | float)] for name in rows[0]]
    for label, summary in ("lowest", min), ("median", statistics.median), ("highest", max):
        print_row(label, [summary(column) if column else "" for column in columns])


if __name__ == "__main__":
    main()
