"""The source of randomness: a Mersenne Twister, whose 32-bit words are used exactly as PyTorch uses them."""

from __future__ import annotations

import functools
import math
import operator
import os
import struct
from typing import TYPE_CHECKING, Any

import numpy as np

from tinygrad_edu.autograd.op import Array
from tinygrad_edu.autograd.support import door
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.devices import CPU, require_cpu

if TYPE_CHECKING:
    from tinygrad_edu.tensor import Tensor

_FLOAT64 = np.dtype(np.float64)
# PyTorch's layout: the seed, the words left plus 1, whether seeded, the position, the words, and a spare normal.
_STATE = struct.Struct("<QiiQ624Q8xd8xi12x")
_FIRST_STATE = struct.Struct("<Q624II?d")  # in checkpoints of the first release


class Generator:
    """A stream of random numbers of its own, for the `generator=` arguments."""

    device = CPU

    def __init__(self, device: Any = "cpu") -> None:
        require_cpu(device)
        self.manual_seed(67280421310721)  # PyTorch's seed for a new generator

    def manual_seed(self, seed: int) -> Generator:
        """Restart the stream from `seed`."""
        if not -(2**63) <= int(seed) < 2**64:
            raise ValueError(f"a seed must fit in 64 bits, and {seed} does not")
        door.write(self._restart, int(seed) % 2**64)
        return self

    def _restart(self, seed: int) -> None:
        self._seed = seed
        self._spare_normal: float | None = None
        self.__dict__.pop("_twister", None)

    def seed(self) -> int:
        """Restart the stream from an unpredictable seed, and return that."""
        return self.manual_seed(int.from_bytes(os.urandom(8))).initial_seed()

    def initial_seed(self) -> int:
        """The seed that the stream started from."""
        return self._seed

    @functools.cached_property
    def _twister(self) -> Any:  # made on first use, since importing np.random takes a while
        twister = np.random.MT19937(0)
        np.random.RandomState(twister).seed(self._seed % 2**32)
        return twister

    def get_state(self) -> Tensor:
        """Where the stream has got to, as bytes."""
        return door.compute(self._packed)

    def _packed(self) -> Array:
        state, spare = self._twister.state["state"], self._spare_normal
        position = state["pos"]
        packed = _STATE.pack(
            self._seed, 625 - position, 1, position, *state["key"], spare or 0, spare is not None
        )
        return np.frombuffer(packed, np.uint8).copy()

    def set_state(self, new_state: Tensor) -> Generator:
        """Go back to a state from `get_state`."""
        if not is_tensor(new_state) or new_state._array.dtype != np.uint8:
            raise TypeError("RNG state must be a uint8 tensor from get_state()")
        if new_state.numel() not in (_STATE.size, _FIRST_STATE.size):
            raise RuntimeError(f"RNG state must have {_STATE.size} bytes. One from a GPU does not fit.")
        door.write(self._unpack, new_state)
        return self

    def _unpack(self, state: Array) -> None:
        if state.size == _FIRST_STATE.size:
            seed, *key, position, has_spare, spare = _FIRST_STATE.unpack(state.tobytes())
        else:
            seed, left, _, _, *key, spare, has_spare = _STATE.unpack(state.tobytes())
            position = 625 - left
        if not 0 <= position <= len(key) or max(key) >= 2**32:
            raise RuntimeError("Invalid RNG state")
        self._twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": position}}
        self._seed, self._spare_normal = seed, spare if has_spare else None

    def words(self, count: int) -> Array:
        """The next 32-bit words, held as uint64."""
        return self._stream().random_raw(count)

    def _stream(self) -> Any:
        if door.onlookers:
            door.announce("draw", self, (), (), None)
        return self._twister

    def double_words(self, count: int) -> Array:
        """64-bit numbers from two words each, the first one high."""
        if count > 2048:  # NumPy joins words in the same way, and faster, but is slower to start
            return np.random.Generator(self._stream()).integers(0, 2**64, count, np.uint64)
        words = self.words(2 * count)
        return (words[::2] << np.uint64(32)) | words[1::2]

    def uniform(self, count: int, dtype: np.dtype[Any] = _FLOAT64) -> Array:
        """Floats in [0, 1), from as many low bits as the dtype holds."""
        if dtype.itemsize == 2:  # drawn as float32 and rounded, where 1 wraps round to 0
            return self.uniform(count, np.dtype(np.float32)).astype(dtype) % 1
        bits = 24 if dtype.itemsize == 4 else 53
        draws = self.double_words(count) if bits > 32 else self.words(count)
        draws &= np.uint64(2**bits - 1)
        values = draws.view(np.int64).astype(dtype)
        values *= 2.0**-bits
        return values

    def hits(self, count: int, chance: float) -> Array:
        """`uniform(count) < chance`, compared as integers."""
        draws = self.double_words(count)
        draws &= np.uint64(2**53 - 1)
        return draws < math.ceil(chance * 2**53)

    def integers(self, count: int, low: int, high: int) -> Array:
        """Integers in [low, high): a word modulo the range."""
        low, high = operator.index(low), operator.index(high)
        if low >= high:
            raise RuntimeError(
                f"random_ expects 'from' to be less than 'to', but got from={low} >= to={high}"
            )
        draws = self.double_words(count) if high - low >= 2**28 else self.words(count)
        return (draws % np.uint64(high - low)).view(np.int64) + low

    def permutation(self, n: int) -> list[int]:
        """A Fisher-Yates shuffle of range(n)."""
        order, positions = list(range(n)), np.arange(max(n - 1, 0))
        partners = positions + self.words(len(positions)).view(np.int64) % (n - positions)
        for i, j in enumerate(partners.tolist()):
            order[i], order[j] = order[j], order[i]
        return order

    def exponential(self, count: int) -> Array:
        """Waiting times at rate 1, as float64."""
        return -np.log1p(-self.uniform(count))

    def poisson(self, rate: float) -> int:
        """One count of events: by multiplying uniforms at a low rate, and by Hoermann's rejection at a high one."""
        if rate < 10:
            count, product = 0, 1.0
            while rate and (product := product * self.uniform(1).item()) > math.exp(-rate):
                count += 1
            return count
        b = 0.931 + 2.53 * math.sqrt(rate)
        a = -0.059 + 0.02483 * b
        while True:
            u, v = (self.uniform(2) - (0.5, 0)).tolist()
            margin = 0.5 - abs(u)
            count = math.floor((2 * a / margin + b) * u + rate + 0.43)
            height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / margin**2 + b)
            if count >= 0 and math.log(height) <= count * math.log(rate) - rate - math.lgamma(count + 1):
                return int(count)

    def normal(self, count: int, dtype: np.dtype[Any], in_blocks: bool = True) -> Array:
        """Standard normals by the Box-Muller transform, which turns two uniforms into two normals."""
        if count < 16 or not in_blocks:
            return np.array([self._one_normal() for _ in range(count)], dtype)
        if dtype.itemsize == 2:
            return self.normal(count, np.dtype(np.float32)).astype(dtype)
        values, whole = self.uniform(count, dtype), count - count % 16
        _box_muller(values[:whole])
        if whole < count:  # a ragged end is covered by drawing the last 16 again
            values[-16:] = _box_muller(self.uniform(16, dtype))
        return values

    def _one_normal(self) -> float:
        if self._spare_normal is not None:
            value, self._spare_normal = self._spare_normal, None
            return value
        a, b, c, d = self.words(4).tolist()
        angle = 2 * math.pi * ((a << 32 | b) % 2**53 / 2**53)
        radius = math.sqrt(-2 * math.log1p(-((c << 32 | d) % 2**53 / 2**53)))
        self._spare_normal = radius * math.sin(angle)
        return radius * math.cos(angle)


def _box_muller(values: Array) -> Array:
    """Turn uniforms into normals in place. In each block of 16, eight give radii and eight give angles."""
    halves = values.reshape(-1, 2, 8).swapaxes(0, 1)
    u, angle = halves.copy()  # NumPy is slow over runs of eight
    radius, angle = np.sqrt(-2 * np.log(1 - u)), 2 * math.pi * angle
    halves[0], halves[1] = radius * np.cos(angle), radius * np.sin(angle)
    return values


default_generator = Generator()
default_generator.seed()


def manual_seed(seed: int) -> Generator:
    """Seed the default generator, so that a run can be repeated."""
    return default_generator.manual_seed(seed)


def seed() -> int:
    """Seed the default generator unpredictably, and return the seed."""
    return default_generator.seed()


def initial_seed() -> int:
    """The seed of the default generator."""
    return default_generator.initial_seed()
