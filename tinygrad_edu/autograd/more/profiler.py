"""Where the time goes, op by op. This is both `autograd.profiler` and `profiler`."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from typing import Any, Self

from tinygrad_edu.autograd.more.around_apply import around_apply
from tinygrad_edu.autograd.op import Array, Op
from tinygrad_edu.autograd.support.around_backward import watchers
from tinygrad_edu.autograd.support.door import is_tensor
from tinygrad_edu.autograd.support.node_names import operation_name
from tinygrad_edu.files import write_text

__all__ = ["ProfilerActivity", "profile", "record_function", "schedule"]

ProfilerActivity = enum.Enum("ProfilerActivity", "CPU XPU CUDA")


@dataclasses.dataclass
class Event:
    """One call, or the sum of several. Times are in microseconds, and "self" leaves out the calls within."""

    key: str
    input_shapes: Any = ""
    count: int = 1
    cpu_time_total: float = 0
    self_cpu_time_total: float = 0
    self_cpu_memory_usage: int = 0  # the bytes of the op's result
    start: float = 0
    device_time_total = self_device_time_total = cuda_time_total = self_cuda_time_total = 0

    name = property(lambda self: self.key)
    cpu_memory_usage = property(lambda self: self.self_cpu_memory_usage)
    cpu_time = property(lambda self: self.cpu_time_total / self.count)


class EventList(list[Event]):
    """Events, which print as a table."""

    @property
    def self_cpu_time_total(self) -> float:
        """All the time that was measured."""
        return sum(event.self_cpu_time_total for event in self)

    def key_averages(self, group_by_input_shape: bool = False, group_by_stack_n: int = 0) -> EventList:
        """One event for each name, or for each name and shapes."""
        sums: dict[Any, Event] = {}
        for event in self:
            shapes = event.input_shapes if group_by_input_shape else ""
            total = sums.setdefault((event.key, str(shapes)), Event(event.key, shapes, 0))
            for field in ("count", "cpu_time_total", "self_cpu_time_total", "self_cpu_memory_usage"):
                setattr(total, field, getattr(total, field) + getattr(event, field))
        return EventList(sums.values())

    def table(
        self, sort_by: str | None = None, row_limit: int = 100, *widths: Any, header: Any = None, **more: Any
    ) -> str:
        """The events as text, with the largest `sort_by` first, such as "self_cpu_time_total"."""
        events = sorted(self, key=lambda event: -getattr(event, sort_by)) if sort_by else self
        whole = self.self_cpu_time_total or 1
        columns: dict[str, Callable[[Event], Any]] = {
            "Name": lambda event: event.key,
            "Self CPU %": lambda event: f"{event.self_cpu_time_total / whole:.2%}",
            "Self CPU": lambda event: _duration(event.self_cpu_time_total),
            "CPU total %": lambda event: f"{event.cpu_time_total / whole:.2%}",
            "CPU total": lambda event: _duration(event.cpu_time_total),
            "CPU time avg": lambda event: _duration(event.cpu_time),
            "Self CPU Mem": lambda event: f"{event.self_cpu_memory_usage:,} B",
            "# of Calls": lambda event: event.count,
            "Input Shapes": lambda event: event.input_shapes,
        }
        for title, field in (("Self CPU Mem", "self_cpu_memory_usage"), ("Input Shapes", "input_shapes")):
            if not any(getattr(event, field) for event in self):
                del columns[title]
        shown = events if row_limit < 0 else events[:row_limit]
        rows = [list(columns), *([str(cell(event)) for cell in columns.values()] for event in shown)]
        sizes = [max(12, *map(len, column)) for column in zip(*rows, strict=True)]
        rule = ["-" * size for size in sizes]
        lines = ["  ".join(map(str.rjust, row, sizes)) for row in (rule, rows[0], rule, *rows[1:], rule)]
        return "\n".join([*[header] * bool(header), *lines, f"Self CPU time total: {_duration(whole)}", ""])

    def __str__(self) -> str:
        return self.table()


def _duration(microseconds: float) -> str:
    size, unit = (1e6, "s") if microseconds >= 1e6 else (1e3, "ms") if microseconds >= 1e3 else (1, "us")
    return f"{microseconds / size:.3f}{unit}"


_recording: list[profile] = []


class profile:
    """Times each op's `forward` and `backward` within a block. Print `key_averages().table()` afterwards."""

    def __init__(
        self,
        enabled: bool = True,
        *,
        record_shapes: bool = False,
        profile_memory: bool = False,
        schedule: Callable[[int], str] | None = None,
        on_trace_ready: Callable[[profile], Any] | None = None,
        **devices_and_stacks: Any,
    ) -> None:
        self.enabled, self.record_shapes, self.profile_memory = enabled, record_shapes, profile_memory
        self.schedule, self.on_trace_ready = schedule or (lambda step: "record"), on_trace_ready
        self.function_events, self.step_num = EventList(), 0
        self._open: list[Event] = []
        self._attached = contextlib.ExitStack()

    def start(self) -> None:
        """Begin to record, if the schedule says so."""
        if self.enabled and self.schedule(self.step_num) != "idle":
            if not self.step_num or self.schedule(self.step_num - 1) != "record":
                self.function_events = EventList()
            self._attached.enter_context(around_apply(self._forward))
            watchers.append(self._backward)
            self._attached.callback(watchers.remove, self._backward)
            _recording.append(self)
            self._attached.callback(_recording.remove, self)

    def stop(self) -> None:
        """End the recording, and hand it to `on_trace_ready`."""
        self._end(self.schedule(self.step_num) != "idle")

    def step(self) -> None:
        """Move the schedule on by one step of training."""
        self.step_num += 1
        self._end(self.schedule(self.step_num - 1) == "last")
        self.start()

    def _end(self, is_ready: bool) -> None:
        self._attached.close()
        if self.on_trace_ready and is_ready:
            self.on_trace_ready(self)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @contextlib.contextmanager
    def _timed(self, event: Event) -> Iterator[Event]:
        self.function_events.append(event)
        self._open.append(event)
        event.start = time.perf_counter() * 1e6
        try:
            yield event
        finally:
            event.cpu_time_total = time.perf_counter() * 1e6 - event.start
            event.self_cpu_time_total += event.cpu_time_total
            self._open.pop()
            if self._open:
                self._open[-1].self_cpu_time_total -= event.cpu_time_total

    def _forward(self, call: Callable[[], Any], op: Op, operands: tuple[Any, ...]) -> Any:
        with self._timed(Event(type(op).__name__)) as event:
            result = call()
        words = re.sub(r"(?<=[a-z])(?=[A-Z0-9])", "_", operation_name(op, operands, result)).lower()
        event.key = "aten::" + re.sub(r"_([123])_?d", r"\1d", words)
        if self.record_shapes:
            event.input_shapes = [list(x.shape) if is_tensor(x) else [] for x in operands]
        if self.profile_memory and result._array.flags.owndata:
            event.self_cpu_memory_usage = result._array.nbytes
        return result

    def _backward(self, node: Op, grad: Array, derivative: Callable[..., Array]) -> Any:
        shapes = [list(node.shape)] if self.record_shapes else ""
        return self._timed(Event(node.name(), shapes))(derivative)

    def events(self) -> EventList:
        """Every call, in order."""
        return self.function_events

    def key_averages(self, group_by_input_shape: bool = False, group_by_stack_n: int = 0) -> EventList:
        """The calls, summed by name."""
        return self.function_events.key_averages(group_by_input_shape)

    def table(self, *args: Any, **options: Any) -> str:
        """Every call, as text."""
        return self.function_events.table(*args, **options)

    __str__ = table
    self_cpu_time_total = property(lambda self: self.function_events.self_cpu_time_total)

    def export_chrome_trace(self, path: str | os.PathLike[str]) -> None:
        """Write a timeline that a browser's trace viewer opens."""
        calls = [
            {"name": event.key, "ph": "X", "ts": event.start, "dur": event.cpu_time_total, "pid": 0, "tid": 0}
            for event in self.function_events
        ]
        write_text(path, json.dumps({"traceEvents": calls}))


@contextlib.contextmanager
def record_function(name: str, args: str | None = None) -> Iterator[None]:
    """Give a block or a function a row of its own in the table."""
    with contextlib.ExitStack() as stack:
        for each in _recording:
            stack.enter_context(each._timed(Event(name)))
        yield


def schedule(
    *, wait: int, warmup: int, active: int, repeat: int = 0, skip_first: int = 0
) -> Callable[[int], str]:
    """For `profile(schedule=...)`: record `active` steps after every `wait + warmup`, `repeat` times or for ever."""

    def action(step: int) -> str:
        cycle, position = divmod(step - skip_first, wait + warmup + active)
        if cycle < 0 or 0 < repeat <= cycle or position < wait + warmup:
            return "idle"
        return "last" if position == wait + warmup + active - 1 else "record"

    return action
