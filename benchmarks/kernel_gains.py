"""How much each tuned kernel gains on its definition. One whose best gain is under about 1.3 should be deleted.

`laid_out_like` is the exception: it costs a copy, and gains in the steps that follow it.
"""

import copy
import functools
import sys
import timeit
from pathlib import Path

from tinygrad_edu import kernels

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from kernels.kernel_cases import CASES


def seconds(kernel, arguments):
    def call():
        return kernel(*(copy.copy(x) if isinstance(x, dict) else x for x in arguments))

    timed = call if any(isinstance(x, dict) for x in arguments) else functools.partial(kernel, *arguments)
    count = max(1, int(0.002 / timeit.timeit(timed, number=1)))
    return min(timeit.repeat(timed, number=count, repeat=5)) / count


if __name__ == "__main__":
    print(f"{'kernel':22}{'worst':>7}{'best':>7}{'last':>7}")
    for name in kernels.TUNED:
        gains = [
            seconds(kernels.DEFINITIONS[name], case) / seconds(kernels.TUNED[name], case)
            for case in CASES[name]
        ]
        print(f"{name:22}{min(gains):7.1f}{max(gains):7.1f}{gains[-1]:7.1f}")
