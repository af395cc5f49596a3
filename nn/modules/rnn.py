"""Recurrent layers: cells that take one step, and stacked layers that take a whole sequence.

The formulas are in `functional/rnn.py`.
"""

from __future__ import annotations

import functools
import itertools
import math
import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from tinygrad_edu.nn import functional as F, init
from tinygrad_edu.nn.functional.dropout import check_probability
from tinygrad_edu.nn.functional.rnn import Gru, Lstm, ReluRnn, TanhRnn
from tinygrad_edu.nn.functional.through_time import Recurrence
from tinygrad_edu.nn.modules.module import Module
from tinygrad_edu.nn.modules.support.printing import changed
from tinygrad_edu.nn.parameter import Parameter, new_parameter
from tinygrad_edu.nn.utils.rnn import PackedSequence
from tinygrad_edu.ops.join import cat, stack
from tinygrad_edu.ops.operands import same_dtype, tensor_only
from tinygrad_edu.tensor import Tensor

__all__ = ["GRU", "LSTM", "RNN", "GRUCell", "LSTMCell", "RNNBase", "RNNCell", "RNNCellBase"]

_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
_NONLINEARITIES: dict[str, type[Recurrence]] = {"tanh": TanhRnn, "relu": ReluRnn}


@functools.cache
def _weights_getter(suffix: str) -> Callable[[Module], Any]:
    return operator.attrgetter(*(name + suffix for name in _WEIGHTS))


class _Recurrent(Module):
    """What cells and layers share: their weights, and the checks of input and state."""

    recurrence: type[Recurrence]

    def __init__(self, input_size: int, hidden_size: int, bias: bool) -> None:
        super().__init__()
        self.input_size, self.hidden_size, self.bias = input_size, hidden_size, bias

    def _choose_nonlinearity(self, nonlinearity: str) -> None:
        if nonlinearity not in _NONLINEARITIES:
            raise ValueError(f"Unknown nonlinearity {nonlinearity!r}. Select from 'tanh' or 'relu'.")
        self.nonlinearity, self.recurrence = nonlinearity, _NONLINEARITIES[nonlinearity]

    def _add_weights(self, suffix: str, inputs: int, device: Any, dtype: Any) -> None:
        rows = self.recurrence.gates * self.hidden_size
        for name, shape in zip(
            _WEIGHTS, ((rows, inputs), (rows, self.hidden_size), (rows,), (rows,)), strict=True
        ):
            wanted = self.bias or name.startswith("weight")
            self.register_parameter(
                name + suffix, new_parameter(*shape, device=device, dtype=dtype) if wanted else None
            )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A layer that PyTorch pickled lacks `recurrence`, and any biases that it does not use."""
        super().__setstate__(state)
        if state.get("proj_size"):
            raise NotImplementedError("proj_size is not supported")
        if "nonlinearity" in state:
            self._choose_nonlinearity(self.nonlinearity)
        for name in [name for name in self._parameters if name.startswith("weight_") and not self.bias]:
            self._parameters.setdefault(name.replace("weight", "bias"), None)

    def reset_parameters(self) -> None:
        """Draw new random weights."""
        bound = 1 / math.sqrt(self.hidden_size or 1)
        for parameter in self.parameters():
            init.uniform_(parameter, -bound, bound)

    def _start_state(self, x: Tensor, given: Any, shape: tuple[int, ...]) -> list[Tensor]:
        """[h], or for an LSTM [h, c]: as given, or zeros."""
        if x._array.shape[-1] != self.input_size:
            raise RuntimeError(
                f"input.size(-1) must be equal to input_size. Expected {self.input_size}, got {x.shape[-1]} "
                f"in an input of shape {list(x.shape)}."
            )
        count = 2 if self.recurrence is Lstm else 1
        if given is None:
            return [x.new_zeros(shape) for _ in range(count)]
        state = list(given) if count == 2 else [given]
        if len(state) != count or not tensor_only(state[0])._array.shape == state[-1]._array.shape == shape:
            raise RuntimeError(
                f"Expected {'(h, c), each of' if count == 2 else 'hidden'} size {shape}, got "
                f"{' and '.join(str(list(part.shape)) for part in state)}."
                + " A state never has the batch first."
                * (state[0].shape == (*shape[1::-1], *shape[2:]) != shape)
            )
        return state

    def _run(self, x: Tensor, state: Sequence[Tensor], suffix: str = "") -> Tensor:
        weights = _weights_getter(suffix)(self)
        same_dtype("a recurrent layer", x, weights[0], *state)
        return self.recurrence().apply(x, *weights, state[0], state[1] if len(state) == 2 else None)


class RNNCellBase(_Recurrent):
    """One step of a recurrent network."""

    def __init__(
        self, input_size: int, hidden_size: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(input_size, hidden_size, bias)
        self._add_weights("", input_size, device, dtype)
        self.reset_parameters()

    def forward(self, input: Tensor, hx: Any = None) -> Any:
        shape = tensor_only(input)._array.shape
        if len(shape) not in (1, 2):
            raise ValueError(
                f"{type(self).__name__}: Expected input to be 1D or 2D, got {len(shape)}D instead"
            )
        state = self._start_state(input, hx, (*shape[:-1], self.hidden_size))
        if len(shape) == 2:
            out = self._run(input, state)
        else:
            out = self._run(input.unsqueeze(0), [part.unsqueeze(0) for part in state]).squeeze(-2)
        return (out[0], out[1]) if len(state) == 2 else out

    def extra_repr(self) -> str:
        nonlinearity = changed(self, nonlinearity="tanh") if hasattr(self, "nonlinearity") else ""
        return f"{self.input_size}, {self.hidden_size}{changed(self, bias=True)}{nonlinearity}"


class RNNCell(RNNCellBase):
    """h = tanh(linear(input) + linear(h))"""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        nonlinearity: str = "tanh",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        self._choose_nonlinearity(nonlinearity)
        super().__init__(input_size, hidden_size, bias, device, dtype)


class LSTMCell(RNNCellBase):
    """One step of an LSTM. It takes and returns the pair (h, c)."""

    recurrence = Lstm


class GRUCell(RNNCellBase):
    """One step of a GRU."""

    recurrence = Gru


class RNNBase(_Recurrent):
    """Layers of cells, run over a sequence. It returns the last layer's outputs, and each layer's last state."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        for name, flag in (("bias", bias), ("batch_first", batch_first)):
            if not isinstance(flag, bool):
                raise TypeError(
                    f"{name} should be of type bool, got: {type(flag).__name__}. After num_layers come bias, "
                    "batch_first and dropout, so give these by name, as in dropout=0.5."
                )
        if proj_size:
            raise NotImplementedError("proj_size is not supported")
        if min(input_size, hidden_size, num_layers) <= 0:
            raise ValueError("input_size, hidden_size and num_layers must be greater than zero")
        if dropout and num_layers == 1:
            warnings.warn(
                "dropout acts between recurrent layers, so with num_layers=1 it does nothing", stacklevel=2
            )
        super().__init__(input_size, hidden_size, bias)
        self.num_layers, self.batch_first, self.bidirectional = num_layers, batch_first, bidirectional
        self.dropout, self.proj_size = float(check_probability(dropout)), 0
        for layer, direction in itertools.product(range(num_layers), self._directions()):
            self._add_weights(
                f"_l{layer}{direction}",
                hidden_size * len(self._directions()) if layer else input_size,
                device,
                dtype,
            )
        self.reset_parameters()

    def _directions(self) -> tuple[str, ...]:
        return ("", "_reverse") if self.bidirectional else ("",)

    @property
    def _flat_weights_names(self) -> list[str]:
        return [name for name, _ in self.named_parameters(recurse=False)]

    @property
    def all_weights(self) -> list[list[Parameter]]:
        """The parameters, in one list for each layer and direction."""
        weights, count = list(self.parameters(recurse=False)), 4 if self.bias else 2
        return [weights[start : start + count] for start in range(0, len(weights), count)]

    def flatten_parameters(self) -> None:
        """Does nothing. In PyTorch it arranges the weights for a GPU."""

    def forward(self, input: Any, hx: Any = None) -> tuple[Any, Any]:
        if isinstance(input, PackedSequence):
            return self._forward_packed(input, hx)
        if tensor_only(input).ndim not in (2, 3):
            raise ValueError(
                f"{type(self).__name__}: Expected input to be 2D or 3D, got {input.ndim}D instead"
            )
        if input.dtype is not self.weight_ih_l0.dtype:
            raise ValueError(
                f"the input is {input.dtype} and the weights are {self.weight_ih_l0.dtype}. "
                "Convert the input, for example with .float()."
            )
        batched = input.ndim == 3
        x = input.transpose(0, 1) if batched and self.batch_first else input
        if not len(x):
            raise RuntimeError("Expected sequence length to be larger than 0 in RNN")
        state = self._start_state(x, hx, self._state_shape(*x.shape[1:-1]))
        if not batched:
            x, state = x.unsqueeze(1), [part.unsqueeze(1) for part in state]
        (out,), state = self._layers([x], state)
        if not batched:
            out, state = out.squeeze(1), [part.squeeze(1) for part in state]
        return out.transpose(0, 1) if batched and self.batch_first else out, tuple(state) if len(
            state
        ) == 2 else state[0]

    def _state_shape(self, *batch: int) -> tuple[int, ...]:
        return (self.num_layers * len(self._directions()), *batch, self.hidden_size)

    def _forward_packed(self, packed: PackedSequence, hx: Any) -> tuple[PackedSequence, Any]:
        state = self._start_state(packed.data, hx, self._state_shape(int(packed.batch_sizes[0])))
        if packed.sorted_indices is not None:
            state = [part[:, packed.sorted_indices] for part in state]
        stretches, state = self._layers(packed.stretches(), state)
        if packed.unsorted_indices is not None:
            state = [part[:, packed.unsorted_indices] for part in state]
        data = cat([stretch.flatten(0, 1) for stretch in stretches])
        return packed._replace(data=data), tuple(state) if len(state) == 2 else state[0]

    def _layers(self, stretches: list[Tensor], start: list[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Run every layer. A stretch is a run of steps with one batch size; unless it is packed, a sequence has one."""
        ends: list[list[Tensor]] = []
        for layer in range(self.num_layers):
            if layer:
                stretches = [F.dropout(x, self.dropout, self.training) for x in stretches]
            outputs = []
            for direction in self._directions():
                turn = (lambda parts: [x.flip(0) for x in reversed(parts)]) if direction else list
                result, end = self._sweep(
                    turn(stretches), [part[len(ends)] for part in start], f"_l{layer}{direction}"
                )
                outputs.append(turn(result))
                ends.append(end)
            stretches = (
                [cat(pair, 2) for pair in zip(*outputs, strict=True)] if self.bidirectional else outputs[0]
            )
        return stretches, [stack(parts) for parts in zip(*ends, strict=True)]

    def _sweep(
        self, stretches: list[Tensor], state: list[Tensor], suffix: str
    ) -> tuple[list[Tensor], list[Tensor]]:
        outputs = []
        for x in stretches:
            steps, batch = x.shape[:2]
            everyone = batch == len(state[0])
            result = self._run(x, state if everyone else [part[:batch] for part in state], suffix)
            outputs.append(result[:steps] if len(state) == 2 else result)
            new = [result[steps - 1 + i] for i in range(len(state))]
            state = (
                new if everyone else [cat([part, old[batch:]]) for part, old in zip(new, state, strict=True)]
            )
        return outputs, state

    def extra_repr(self) -> str:
        settings = changed(self, num_layers=1, bias=True, batch_first=False, dropout=0, bidirectional=False)
        return f"{self.input_size}, {self.hidden_size}{settings}"


class RNN(RNNBase):
    """A plain recurrent network over a sequence of shape (steps, batch, features)."""

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        nonlinearity: str = "tanh",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        self._choose_nonlinearity(nonlinearity)
        super().__init__(input_size, hidden_size, num_layers, *args, **kwargs)


class LSTM(RNNBase):
    """Long short-term memory over a sequence. Its state is the pair (h, c)."""

    recurrence = Lstm


class GRU(RNNBase):
    """Gated recurrent units over a sequence."""

    recurrence = Gru
