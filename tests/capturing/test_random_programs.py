"""On fresh inputs, a captured random program gives eager mode's result or refuses.

For a longer run: `cd tests; python -m capturing.test_random_programs 20000`.
"""

import collections
import re
import sys
import warnings
from random import Random

import numpy as np
import pytest

import tinygrad_edu
from tinygrad_edu.capturing.replay import Replay

torch = pytest.importorskip("torch")  # the writers look at PyTorch's tensors to choose their next line

from pytorch.fuzz.layers import LayerWriter  # noqa: E402
from pytorch.fuzz.oracle import Disagreement, Run  # noqa: E402
from pytorch.fuzz.writer import Writer  # noqa: E402

NEW_TENSOR = re.compile(r"(t\d+) = torch\.tensor\(")


def as_function(lines):
    """The program with its literal tensors as arguments, and what makes them. Layers are made once, outside."""
    literals = [line for line in lines if NEW_TENSOR.match(line)]
    layers = [line for line in lines if " = nn." in line or "manual_seed" in line]
    body = [line for line in lines if line not in literals + layers]
    arguments = ", ".join(NEW_TENSOR.match(line)[1] for line in literals)
    source = "\n    ".join([f"def step({arguments}):", *body, "return seen(list(locals().values()))"])
    names = {
        "torch": tinygrad_edu,
        "nn": tinygrad_edu.nn,
        "F": tinygrad_edu.nn.functional,
        "inf": np.inf,
        "nan": np.nan,
        "seen": seen,
    }
    tinygrad_edu.manual_seed(0)
    exec("\n".join([*literals, *layers]), names)
    exec(source, names)
    return names["step"], [names.pop(NEW_TENSOR.match(line)[1]) for line in literals]


def seen(values):
    if isinstance(values, tuple | list):
        return [seen(value) for value in values]
    return values.detach() if tinygrad_edu.is_tensor(values) else None


def fresh(model, rng):
    """Other values that are as likely to be valid: floats scaled, and integers shuffled."""
    values = rng.permutation(model.detach().numpy().ravel())
    if model.is_floating_point():
        values = values * rng.choice([1, 0.5, 0.25], values.shape).astype(values.dtype)
    return tinygrad_edu.tensor(values.reshape(model.shape), requires_grad=model.requires_grad)


def text(value):
    if isinstance(value, list):
        return [text(item) for item in value]
    return value is not None and (
        value.dtype,
        tuple(value.shape),
        repr(value.tolist()),
        value.is_contiguous(),
    )


def history(lines, wrap):
    step, models = as_function(lines)
    step, rng, outcomes = wrap(step), np.random.default_rng(0), []
    for call in range(7):
        # The recordings see one set of inputs, so that comparing them cannot hide a value that was baked in.
        arguments = [fresh(x, rng if call > 2 else np.random.default_rng(1)) for x in models]
        try:
            outcomes.append([step(*arguments), arguments, [x._grad for x in arguments]])
        except tinygrad_edu.CaptureError:
            return text(outcomes), "refused"
        except Exception:
            return text(outcomes), "failed"
    return text(outcomes), "finished"


def ending(writer, seed):
    run = Run(torch)
    try:
        run.follow(writer(Random(f"capture {seed}"), run).write_program)
    except Disagreement:
        return "not written"
    replays, original = [], Replay.run
    with warnings.catch_warnings(), pytest.MonkeyPatch.context() as patch:
        warnings.simplefilter("ignore")
        patch.setattr(Replay, "run", lambda self, tensors: replays.append(1) or original(self, tensors))
        try:
            wanted, eager_end = history(run.lines, lambda step: step)
        except Exception:  # its layers cannot be made apart from the rest
            return "not written"
        got, end = history(run.lines, tinygrad_edu.capture)
    program = "\n".join([f"# seed {seed}", *run.lines])
    assert got == wanted[: len(got)], program
    assert end == "refused" or (end, len(got)) == (eager_end, len(wanted)), program
    return "replayed" if end == "finished" and replays else "ran eagerly" if end == "finished" else end


@pytest.mark.parametrize("writer, count", [(Writer, 200), (LayerWriter, 50)])
def test_a_captured_program_is_right_or_refused(writer, count):
    endings = collections.Counter(ending(writer, seed) for seed in range(count))
    assert endings["replayed"] > count / 3, endings


if __name__ == "__main__":
    tally = collections.Counter()
    for seed in range(1000, 1000 + int(sys.argv[1])):
        try:
            tally[ending(LayerWriter if seed % 7 == 0 else Writer, seed)] += 1
        except AssertionError as error:
            tally["WRONG"] += 1
            print(error, end="\n\n")
    print(tally)
