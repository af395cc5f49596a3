"""Writes a random program one line at a time, looking at the tensors that it has made so far."""

import math
import re

import numpy as np
from pytorch.fuzz.statements import FAMILIES, WRITES

DTYPES = ["float32", "float64"] * 4 + ["int64", "int64", "int32", "uint8", "bool"]
FIRST = ["matrix", "square", "x"]  # filled in first, since the other blanks must suit them


class Writer:
    """`random` makes the choices, and `run` (an `oracle.Run`) carries out each line."""

    def __init__(self, random, run):
        self.random, self.run, self.pick = random, run, random.choice

    def write_program(self):
        self.new(self.any_shape(), self.pick(DTYPES))
        for _ in range(self.random.randint(1, 6)):
            names = self.run.names
            self.subject(names[-1] if self.chance(0.6) else self.pick(names))
            self.write_statement()
        self.run.differentiate()

    def write_statement(self):
        family = self.pick(FAMILIES)
        if family is WRITES and self.has_overlapping_windows():
            return  # PyTorch does not say what such a write does
        if family is WRITES and self.tensor.is_leaf and self.tensor.requires_grad and self.chance(0.8):
            self.subject(self.run.assign(f"{self.name}.clone()"))
        line = self.fill_in(self.pick(family))
        self.run.write(line) if family is WRITES else self.run.assign(line)

    def has_overlapping_windows(self):
        """Whether elements share memory after `unfold`. A stride of 0, from `expand`, does not count."""
        places = np.zeros(1, int)
        for size, stride in zip(self.shape, self.tensor.stride(), strict=True):
            places = np.add.outer(places, np.arange(size if stride else 1) * stride)
        return np.unique(places).size < places.size

    def fill_in(self, template):
        first = {name: getattr(self, name)() for name in FIRST if f"{{{name}}}" in template}
        self.axis = self.random.randrange(max(self.rank, 1))
        self.length, self.row_count = (self.shape or [1])[self.axis], self.pick([1, 2, 3, 0])
        return re.sub(
            r"{(\w+)}", lambda blank: first.get(blank[1]) or str(getattr(self, blank[1])()), template
        )

    def subject(self, name):
        self.name, self.tensor = name, self.run.theirs[name]
        self.shape, self.rank = list(self.tensor.shape), self.tensor.ndim
        self.type = str(self.tensor.dtype).removeprefix("torch.")
        return name

    def chance(self, probability):
        return self.random.randrange(100) >= 100 * (1 - probability)

    # ---- New tensors

    def any_shape(self):
        if self.chance(0.04):  # large enough for the code that is chosen for speed
            return self.pick([[16, 9], [6, 16, 8], [40, 16]])[:: self.pick([1, -1])]
        return [self.pick([2, 3, 1] * 4 + [4, 5, 0]) for _ in range(self.pick([2, 1, 2, 3, 0, 1, 2, 3, 4]))]

    def numpy_random(self):
        return np.random.default_rng(self.random.randrange(2**16))

    def new(self, shape, dtype, values=None):
        if values is None:
            values = self.values(shape, dtype)
        options = f"dtype=torch.{dtype}" + ", requires_grad=True" * ("float" in dtype and self.chance(0.75))
        if not math.prod(shape):
            return self.run.assign(f"torch.zeros({list(shape)}, {options})")
        return self.run.assign(f"torch.tensor({np.asarray(values).tolist()}, {options})")

    def values(self, shape, dtype, finite=False):
        rng = self.numpy_random()
        if "float" not in dtype:
            return rng.integers(-3 * dtype.startswith("int"), 2 if dtype == "bool" else 5, shape)
        kind = self.pick(["any", "any", "positive", "ties"] * 5 + ["any" if finite else "not finite"])
        if kind == "ties":
            return rng.choice([-1, 0, 0, 0.5, 1, 1, 2], shape)
        if kind == "not finite":
            return rng.choice([-1, 0, 0.5, 2, np.inf, -np.inf, np.nan], shape)
        return rng.uniform(0.1 if kind == "positive" else -2, 2, shape).round(6)

    def partner(self, shape, dtype):
        """A tensor of this form: often one that the program has already."""
        known = [n for n in self.run.names if self.run.form(n) == (list(shape), f"torch.{dtype}")]
        return self.pick(known) if known and self.chance(0.4) else self.new(shape, dtype)

    def narrowed(self, shape):
        """A shape that broadcasts to `shape`."""
        if self.chance(0.5):
            return shape
        return [1 if self.chance(0.3) else n for n in shape[self.random.randint(0, len(shape)) :]]

    def mixed_type(self):
        return self.pick(DTYPES) if self.chance(0.25) else self.type

    def copied(self):
        """For a result that PyTorch lays out in columns, where ours is in rows."""
        return ".clone(memory_format=torch.contiguous_format)"

    def x(self):
        return self.name

    def y(self):
        shape = self.any_shape() if self.chance(0.1) else self.narrowed(self.shape)
        return self.partner(
            [2, *shape] if len(shape) == self.rank and self.chance(0.1) else shape, self.mixed_type()
        )

    def like(self):
        return self.partner(self.shape, self.type)

    def operand(self):
        return self.number() if self.chance(0.35) else self.y()

    def smaller(self):
        return (
            self.number() if self.chance(0.35) else self.partner(self.narrowed(self.shape), self.mixed_type())
        )

    def fill(self):
        return self.partner([], self.type) if self.chance(0.3) else self.number()

    def mask(self):
        return self.new(self.narrowed(self.shape), "bool")

    def vector(self):
        return self.partner(self.shape[-1:] or [2], self.type)

    def slab(self):
        return self.partner(
            [self.row_count if i == self.axis else n for i, n in enumerate(self.shape)], self.type
        )

    def matrix(self):
        return self.name if self.rank == 2 else self.subject(self.new([self.pick([2, 3, 1]), 3], self.type))

    def square(self):
        """A matrix that is far from singular."""
        n = self.pick([2, 3, 1])
        shape = self.pick([[], [], [2]]) + [n, n]
        values = self.values(shape, "int64") / 4 + 3 * np.eye(n)
        return self.subject(self.new(shape, self.pick(["float32", "float64"]), values))

    def right(self):
        inner, columns = (self.shape or [1])[-1], self.pick([2, 1, 3, 0])
        batch = self.pick([[], self.shape[:-2], self.narrowed(self.shape[:-2]), [1, 1]])
        return self.partner([inner] if self.chance(0.25) else [*batch, inner, columns], self.type)

    def einsum(self):
        sizes, terms, names = {letter: self.pick([2, 3, 1]) for letter in "ijkl"}, [], []
        for _ in range(self.pick([2, 1, 2, 3])):
            labels = [self.pick("ijkl") for _ in range(self.pick([2, 1, 3, 0]))]
            batch = self.pick([[], [], [], [2], [1]])
            terms.append("..." * len(batch) + "".join(labels))
            names.append(self.new(batch + [sizes[label] for label in labels], "float64"))
        kept = [label for label in self.shuffled("ijkl") if label in "".join(terms) and self.chance(0.5)]
        return f"'{','.join(terms)}{self.pick(['->...' + ''.join(kept), ''])}', {', '.join(names)}"

    # ---- Numbers and dimensions

    def number(self):
        return f"({self.pick([2, 0.5, 1, 0, -1, 3, -1.5, 2.0, 0.0, True])})"

    def power(self):
        return self.pick([2, 3, 0, 1, 4, 0.5, 1.5, -1, -2, -0.5, 2.0])

    def order(self):
        return self.pick([2, 1, 3, 0, 0.5, 1.5, "inf", "-inf"])

    def count(self):
        return self.pick([1, 2, 1, 2, 3, 0])

    def counts(self):
        return [self.count() for _ in range(max(self.rank + self.pick([0, 0, 1, -1]), 1))]

    def offset(self):
        return self.pick([0, 1, -1, 2, -3])

    def flag(self):
        return self.chance(0.5)

    def dtype(self):
        return f"torch.{self.pick(DTYPES)}"

    def dim(self):
        if self.chance(0.03):
            return self.rank + 1
        return self.axis - max(self.rank, 1) * self.chance(0.4)

    def any_dim(self):
        return self.random.randint(-max(self.rank, 1), max(self.rank - 1, 0))

    def new_dim(self):
        return self.random.randint(-self.rank - 1, self.rank + self.chance(0.05))

    def dims(self):
        return self.dim() if self.chance(0.6) else tuple(self.any_dim() for _ in range(self.pick([2, 1])))

    def shuffled(self, items):
        return self.numpy_random().permutation(list(items)).tolist()

    def permutation(self):
        return [axis - self.rank * self.chance(0.2) for axis in self.shuffled(range(self.rank))]

    def new_shape(self):
        sizes = self.shuffled(self.shape) if self.chance(0.5) else list(self.shape)
        cut = self.random.randint(0, self.rank)
        sizes = self.pick([sizes, [math.prod(sizes[:cut]), *sizes[cut:]], [*sizes[:cut], 1, *sizes[cut:]]])
        return self.pick([sizes, sizes, [*sizes[:cut], -1], [-1], [*sizes, 2]])

    def larger_shape(self):
        sizes = [self.count() if n == 1 or self.chance(0.03) else self.pick([n, -1]) for n in self.shape]
        return self.pick([[], [2], [1]]) + sizes

    def sections(self):
        cut = self.random.randint(0, self.length)
        return [cut, self.length - cut + self.chance(0.05)]

    # ---- Indices

    def position(self, length=None):
        length = self.length if length is None else length
        return length if self.chance(0.03) or not length else self.random.randrange(-length, length)

    def position_0(self):
        return self.position((self.shape or [1])[0])

    def integers(self, shape, length):
        return self.numpy_random().integers(0, max(length, 1) + self.chance(0.05), shape)

    def rows(self):
        return self.new([self.row_count], "int64", self.integers(self.row_count, self.length))

    def flat_rows(self):
        return self.new([2, 2], "int64", self.integers([2, 2], math.prod(self.shape)))

    def positions(self):
        shape = [self.random.randint(min(n, 1), n) if self.chance(0.3) else n for n in self.shape]
        self.index_shape = shape
        return self.new(shape, "int64", self.integers(shape, self.length))

    def source(self):
        return self.partner(self.index_shape, self.type)

    def distinct(self):
        """Positions without repeats: PyTorch does not say which of two writes to one place wins."""
        order = self.numpy_random().random(self.shape or [1]).argsort(self.axis)
        chosen = order.take(range(min(self.row_count, self.length)), self.axis) if self.rank else 0
        self.index_shape = list(np.shape(chosen))
        return self.new(self.index_shape, "int64", chosen)

    def basic_index(self):
        return self.index(kinds=["integer", "slice", "slice", "all"])

    def index(self, kinds=("integer", "slice", "all", "list", "tensor", "mask")):
        count = self.random.randint(min(self.rank, 1), self.rank) + self.chance(0.02)
        from_end = self.chance(0.2)
        lengths = ([1] + self.shape)[self.rank + 1 - count :] if from_end else (self.shape + [1])[:count]
        parts = ["..."] * from_end + [self.index_part(self.pick(kinds), length) for length in lengths]
        if self.chance(0.2):
            parts.insert(self.random.randint(0, len(parts)), "None")
        self.last_index = ", ".join(parts) + "," * (len(parts) == 1 and self.chance(0.2)) or "()"
        return self.last_index

    def index_part(self, kind, length):
        if kind == "integer":
            return str(self.position(length))
        if kind == "slice":
            start, stop = (self.pick(["", "", 0, 1, 2, -1, -2, 7]) for _ in range(2))
            return f"{start}:{stop}{self.pick([''] * 12 + [':2'] * 3 + [':-1'])}"
        if kind == "list":
            return str([self.position(length) for _ in range(self.pick([2, 1, 2, 0]))])
        if kind == "tensor":
            shape = self.pick([[2], [2, 1], [], [1], [2, 2]])
            return self.new(shape, "int64", self.integers(shape, length))
        return self.new([length], "bool") if kind == "mask" else ":"

    def part(self):
        """Something to assign to the elements at the last index."""
        shape, repeats = self.run.reach(self.name, self.last_index)
        if shape is None or self.chance(0.3):
            return self.number()
        return self.partner([] if repeats else self.narrowed(shape), self.mixed_type())
