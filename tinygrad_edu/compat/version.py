"""The version that a program is told when it imports this package as `torch`."""

from __future__ import annotations

import re
from typing import Any

PYTORCH_VERSION = "2.13.0"  # the release whose behaviour we follow


def _numbers(version: Any) -> tuple[int, ...]:
    text = ".".join(map(str, version)) if isinstance(version, tuple) else str(version)
    numbers = [int(part) for part in re.findall(r"\d+", text.partition("+")[0])]
    return tuple([*numbers, 0, 0, 0][:3])


class Version(str):
    """Text that is ordered as a version, so that "2.13.0" comes after "2.2" and after (2, 2)."""

    def __lt__(self, other: Any) -> bool:
        return _numbers(self) < _numbers(other)

    def __le__(self, other: Any) -> bool:
        return _numbers(self) <= _numbers(other)

    def __gt__(self, other: Any) -> bool:
        return _numbers(self) > _numbers(other)

    def __ge__(self, other: Any) -> bool:
        return _numbers(self) >= _numbers(other)
