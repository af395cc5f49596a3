"""The one progress bar that the library shows."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


class _Bar(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # tqdm's watcher is a thread, which a browser lacks and a fork does not survive


def progress_bar(items: Iterable[Any] | None = None, *, shown: bool = True, **options: Any) -> Any:
    """A tqdm bar, with tqdm's options. `shown=False` hides this one, and TQDM_DISABLE=1 hides them all."""
    if not shown:
        options["disable"] = True  # to pass False would overrule TQDM_DISABLE
    seconds = 0.1 if sys.stderr and sys.stderr.isatty() else 2.0  # in a log, every redraw stays
    return _Bar(items, **{"mininterval": seconds, "miniters": 1, **options})
