"""Runs many random programs here and in PyTorch: `cd tests; python -m pytorch.fuzz.campaign 100000`."""

import argparse
import collections
from random import Random

import hypothesis
import torch
from pytorch.fuzz.layers import LayerWriter
from pytorch.fuzz.oracle import Disagreement, Run
from pytorch.fuzz.writer import Writer


def for_random_programs(check, count, seed, shrinkable):
    """Call `check(random)`. Hypothesis can shrink a failure if it makes each choice, but then it repeats itself."""
    settings = hypothesis.settings(
        max_examples=count, deadline=None, database=None, suppress_health_check=list(hypothesis.HealthCheck)
    )
    randoms = hypothesis.strategies.randoms(use_true_random=not shrinkable)
    if not shrinkable:  # Hypothesis favours a few small seeds, which would give each batch the same programs
        randoms = randoms.map(lambda random: Random(f"{seed} {random.random()}"))
    hypothesis.seed(seed)(settings(hypothesis.given(randoms)(check)))()


def ending(writer, random):
    """Write and run one program. Return how it ended, and its text."""
    run = Run(torch)
    return run.follow(writer(random, run).write_program), "\n".join(run.lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first-seed", type=int, default=1, help="each thousand programs has the next seed")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    endings, distinct = collections.Counter(), set()

    def record(writer, random):
        try:
            how, text = ending(writer, random)
        except Disagreement as disagreement:
            how, text = "DISAGREED", str(disagreement)
            print(f"# seed {seed}\n{text}", end="\n\n", flush=True)
        endings[how] += 1
        distinct.add(hash(text))

    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count // 1000):
        for_random_programs(lambda random: record(Writer, random), 850, seed, shrinkable=False)
        for_random_programs(lambda random: record(LayerWriter, random), 150, seed, shrinkable=False)
    print(f"{endings.total()} programs, {len(distinct)} of them distinct")
    for how, count in endings.most_common():
        print(f"{count:7} {how}")
    return "DISAGREED" in endings


if __name__ == "__main__":
    raise SystemExit(main())
