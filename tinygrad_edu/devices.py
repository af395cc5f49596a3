"""Where tensors live. The answer is always the CPU; this exists so that PyTorch programs can ask."""

from __future__ import annotations

from typing import Any

_KNOWN = ("cpu", "cuda", "mps", "xpu", "xla", "hpu", "mtia", "meta")


class device:
    """The name of a device. Any can be named, but only the CPU can be used."""

    type: str
    index: int | None

    def __init__(self, type: Any = None, index: int | None = None) -> None:
        if not isinstance(type, str | int | device):
            raise TypeError(f"device() takes a name such as 'cpu', not {type!r}")
        kind, _, number = (f"cuda:{type}" if isinstance(type, int) else str(type)).partition(":")
        if kind not in _KNOWN or (number and not number.isdigit()):
            raise RuntimeError(f"Expected one of {', '.join(_KNOWN)} as the device type, but got {type!r}")
        self.type, self.index = kind, int(number) if number else index

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        return f"device(type={self.type!r}{'' if self.index is None else f', index={self.index}'})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __enter__(self) -> device:
        require_cpu(self)
        return self

    def __exit__(self, *exception: object) -> None:
        pass


CPU = device("cpu")


def require_cpu(requested: Any) -> None:
    """Accept a `device=` argument only if it is None or the CPU."""
    if (
        requested is None
        or (asked := requested if type(requested) is device else device(requested)).type == "cpu"
    ):
        return
    # The types of error that a CPU-only PyTorch raises.
    raise (AssertionError if asked.type == "cuda" else RuntimeError)(
        f"tinygrad_edu runs on the CPU only, so '{asked}' is not available. Use 'cpu', or choose with "
        "device = 'cuda' if torch.cuda.is_available() else 'cpu'."
    )
