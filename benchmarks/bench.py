"""Time tinygrad_edu beside PyTorch and others, and print Markdown tables.

usage: python benchmarks/bench.py [--threads N] [--only TEXT] [--fashion DIR] [SUITE ...]

A ratio is the other's time over ours, so above 1 we are faster. Run it on a quiet machine.
"""

import argparse
import contextlib
import importlib
import inspect
import math
import multiprocessing
import os
import statistics
import tempfile
import time

import processes

CAPTURED_SUITES = ("course", "models")
STEP_SUITES = (*CAPTURED_SUITES, "parts", "inputs", "transfer")
SUITES = (*STEP_SUITES, "rivals", "scaling", "processes", "train")
ROUNDS, SECONDS_PER_TURN = 5, 0.1
FIRST_STEPS = 5  # enough to be past recording or compiling


def workloads(suite):
    """A suite's WORKLOADS, or else all its public functions."""
    module = importlib.import_module(suite)
    own = {name: item for name, item in vars(module).items() if getattr(item, "__module__", None) == suite}
    return getattr(module, "WORKLOADS", {name: item for name, item in own.items() if name[0] != "_"})


def make_step(torch, suite, name, captured):
    """A workload that takes `capture` applies it itself. Any other is captured whole."""
    make, capture = workloads(suite)[name], torch.capture if captured else lambda step: step
    step = make(torch, capture) if "capture" in inspect.signature(make).parameters else capture(make(torch))
    return lambda: 0.0 if (result := step()) is None else float(result)


def serve(framework, captured, pipe):
    """Answer (suite, name) with the first results and their seconds, and None with the seconds per step."""
    torch = importlib.import_module(framework)
    while (request := pipe.recv()) != "stop":
        if request:
            torch.manual_seed(0)
            try:
                step = make_step(torch, *request, captured)
            except ImportError:  # an optional rival is not installed
                pipe.send(((), None))
            else:
                start = time.perf_counter()
                pipe.send(([step() for _ in range(FIRST_STEPS)], time.perf_counter() - start))
            continue
        count, start = 0, time.perf_counter()
        while (spent := time.perf_counter() - start) < SECONDS_PER_TURN:
            step()
            count += 1
        pipe.send(spent / count)


class Contender:
    """A framework in a process of its own."""

    def __init__(self, framework, captured=False):
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        context.Process(target=serve, args=(framework, captured, far_end)).start()  # a daemon has no workers
        far_end.close()

    def ask(self, request=None):
        if os.environ["OMP_NUM_THREADS"] != "1":
            time.sleep(0.15)  # idle BLAS threads spin for a moment, and would slow the other side
        self.pipe.send(request)
        return self.pipe.recv()

    def prepare(self, request):
        results, self.first_seconds = self.ask(request)
        return results

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.pipe.send("stop")


def race(*entries):
    """Seconds per step of each (contender, request), taking turns so that drift cancels. None if it cannot run."""
    results = [contender.prepare(request) for contender, request in entries]
    for (_, request), result in zip(entries, results, strict=True):
        pairs = zip(result, results[0], strict=False)
        if not all(math.isclose(a, b, rel_tol=5e-3, abs_tol=1e-5) for a, b in pairs):
            raise SystemExit(f"{request}: the results differ, {result} against {results[0]}")
    running = [contender for (contender, _), result in zip(entries, results, strict=True) if result]
    turns = [{contender: contender.ask() for contender in running} for _ in range(ROUNDS)]
    return [
        statistics.median(turn[each] for turn in turns) if each in running else None for each, _ in entries
    ]


def step_suite(suite, theirs, ours, only):
    """`ours` has a contender for each column of ratios."""
    print("| Workload | Theirs, µs |", " | ".join(ours), "|\n|---|--:|" + "--:|" * len(ours))
    rows = []
    for name in filter(lambda name: only in name, workloads(suite)):
        *mine, peer = race(*[(each, (suite, name)) for each in (*ours.values(), theirs)])
        if peer:
            rows.append([peer / seconds for seconds in mine])
            print(f"| {name} | {peer * 1e6:,.0f} |", *(f"{ratio:.2f} |" for ratio in rows[-1]))
        else:
            print(f"| {name} | not installed |")
    means = map(statistics.geometric_mean, zip(*rows, strict=True))
    print("| **Geometric mean** | |", *(f"**{mean:.2f}** |" for mean in means))


def rivals_suite():
    """Every entry has a new process and an empty compiler cache, so that its first steps pay their whole cost."""
    import rivals

    entries = {"Eager": ("tinygrad_edu", False, "PyTorch"), "Captured": ("tinygrad_edu", True, "PyTorch")}
    entries |= {rival: ("torch", False, rival) for rival in rivals.RIVALS}
    cells = {label: [] for label in entries}
    for size in rivals.SIZES:
        with tempfile.TemporaryDirectory() as cache, contextlib.ExitStack() as stack:
            os.environ["TORCHINDUCTOR_CACHE_DIR"] = cache
            field = [
                (stack.enter_context(Contender(framework, captured)), ("rivals", f"{rival} {size}"))
                for framework, captured, rival in entries.values()
            ]
            for label, (each, _), seconds in zip(entries, field, race(*field), strict=True):
                cells[label].append(f"{seconds * 1e6:,.0f} ({each.first_seconds:.2f})" if seconds else "-")
    print(f"| µs a step (seconds for the first {FIRST_STEPS}) |", " | ".join(rivals.SIZES), "|")
    print("|---|" + "--:|" * len(rivals.SIZES))
    for label, row in cells.items():
        print(f"| {label} |", " | ".join(row), "|")


def scaling_suite(ours):
    import scaling

    print("| Made ten times larger | From | Costs, times |\n|---|--:|--:|")
    for name, size in scaling.SMALLER.items():
        small, large = (race((ours, ("scaling", f"{name} {n}")))[0] for n in (size, 10 * size))
        print(f"| {name} | {size:,} | {large / small:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)} (default: all)")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--only", default="", help="run the workloads whose names hold this text")
    parser.add_argument("--fashion", help="a folder with Fashion-MNIST, to measure the memory of an epoch")
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"there is no suite {unknown.pop()}")
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # they force a slow kernel, on NumPy alone
        os.environ.pop(variable, None)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    os.environ.update({f"{library}_NUM_THREADS": str(args.threads) for library in ("OMP", "OPENBLAS", "MKL")})

    with (
        Contender("torch") as theirs,
        Contender("tinygrad_edu") as eager,
        Contender("tinygrad_edu", True) as captured,
    ):
        for suite in args.suites or SUITES:
            print(f"\n## {suite}\n")
            if suite in CAPTURED_SUITES:
                step_suite(suite, theirs, {"Eager": eager, "Captured": captured}, args.only)
            elif suite in STEP_SUITES:
                step_suite(suite, theirs, {"Ratio": eager}, args.only)
            elif suite == "rivals":
                rivals_suite()
            elif suite == "scaling":
                scaling_suite(eager)
            elif suite == "processes":
                processes.whole_processes(args.fashion)
            else:
                processes.train_commands(args.only)


if __name__ == "__main__":
    main()
