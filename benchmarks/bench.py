"""Time tinygrad_edu beside PyTorch and others, and print Markdown tables.

usage: python benchmarks/bench.py [--threads N] [--only TEXT] [--fashion DIR] [SUITE ...]

A ratio is the other's time over ours, so above 1 we are faster. Run it on a quiet machine.
"""

import argparse
import importlib
import math
import multiprocessing
import os
import statistics
import time

import processes

STEP_SUITES = ("course", "models", "parts", "inputs")
SUITES = (*STEP_SUITES, "rivals", "scaling", "processes", "train")
ROUNDS, SECONDS_PER_TURN = 5, 0.1


def workloads(suite):
    """A suite's WORKLOADS, or else all its public functions."""
    module = importlib.import_module(suite)
    own = {name: item for name, item in vars(module).items() if getattr(item, "__module__", None) == suite}
    return getattr(module, "WORKLOADS", {name: item for name, item in own.items() if name[0] != "_"})


def serve(framework, pipe):
    """Answer (suite, name) with the workload's first results, and None with its seconds per step."""
    torch = importlib.import_module(framework)
    while (request := pipe.recv()) != "stop":
        if request:
            torch.manual_seed(0)
            try:
                step = workloads(request[0])[request[1]](torch)
            except ImportError:  # an optional rival is not installed
                pipe.send(None)
            else:
                pipe.send([step() for _ in range(3)])
            continue
        count, start = 0, time.perf_counter()
        while (spent := time.perf_counter() - start) < SECONDS_PER_TURN:
            step()
            count += 1
        pipe.send(spent / count)


class Contender:
    """A framework in a process of its own."""

    def __init__(self, framework, pause):
        context, self.pause = multiprocessing.get_context("spawn"), pause
        self.pipe, far_end = context.Pipe()
        context.Process(target=serve, args=(framework, far_end), daemon=True).start()
        far_end.close()

    def ask(self, request=None):
        time.sleep(self.pause)  # idle BLAS threads spin for a moment, and would slow the other side
        self.pipe.send(request)
        return self.pipe.recv()


def race(*entries):
    """Seconds per step of each (contender, request), taking turns so that drift cancels. None if it cannot run."""
    results = [contender.ask(request) for contender, request in entries]
    for (_, request), result in zip(entries, results, strict=True):
        pairs = zip(result or (), results[0], strict=False)
        if not all(a is None or math.isclose(a, b, rel_tol=5e-3, abs_tol=1e-5) for a, b in pairs):
            raise SystemExit(f"{request}: the results differ, {result} against {results[0]}")
    running = [contender for (contender, _), result in zip(entries, results, strict=True) if result]
    turns = [{contender: contender.ask() for contender in running} for _ in range(ROUNDS)]
    return [
        statistics.median(turn[each] for turn in turns) if each in running else None for each, _ in entries
    ]


def step_suite(suite, ours, theirs, only):
    print("| Workload | Ours, µs | Theirs, µs | Ratio |\n|---|--:|--:|--:|")
    ratios = []
    for name in filter(lambda name: only in name, workloads(suite)):
        mine, peer = race((ours, (suite, name)), (theirs, (suite, name)))
        ratios += [peer / mine] if peer else []
        print(
            f"| {name} | {mine * 1e6:,.0f} |", f"{peer * 1e6:,.0f} | {peer / mine:.2f} |" if peer else "| |"
        )
    if ratios:
        print(f"| **Geometric mean** | | | **{statistics.geometric_mean(ratios):.2f}** |")


def rivals_suite(ours, theirs):
    import rivals

    print(
        "| MLP step with Adam, µs | Ours |",
        " | ".join(rivals.RIVALS),
        "|\n|---|" + "--:|" * (1 + len(rivals.RIVALS)),
    )
    for size in rivals.SIZES:
        cells = []
        for rival in rivals.RIVALS:
            mine, peer = race((ours, ("rivals", f"PyTorch {size}")), (theirs, ("rivals", f"{rival} {size}")))
            cells.append(f"{peer * 1e6:,.0f} ({peer / mine:.2f})" if peer else "not installed")
        print(f"| {size} | {mine * 1e6:,.0f} |", " | ".join(cells), "|")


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

    ours, theirs = (Contender(name, 0.15 * (args.threads > 1)) for name in ("tinygrad_edu", "torch"))
    for suite in args.suites or SUITES:
        print(f"\n## {suite}\n")
        if suite in STEP_SUITES:
            step_suite(suite, ours, theirs, args.only)
        elif suite == "rivals":
            rivals_suite(ours, theirs)
        elif suite == "scaling":
            scaling_suite(ours)
        elif suite == "processes":
            processes.whole_processes(args.fashion)
        else:
            processes.train_commands(args.only)
    for contender in (ours, theirs):
        contender.pipe.send("stop")


if __name__ == "__main__":
    main()
