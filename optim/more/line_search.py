"""How far to go in a downhill direction: the search for a step that meets the strong Wolfe conditions."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tinygrad_edu.autograd.op import Array


class Point(NamedTuple):
    """What was found at some distance along the line."""

    distance: float
    loss: float
    slope: float
    grad: Array


def _lowest_of_cubic(a: Point, b: Point, least: float, most: float) -> float:
    """Where the cubic with the values and slopes of both points is lowest, within limits."""
    a, b = (a, b) if a.distance <= b.distance else (b, a)
    width = b.distance - a.distance
    bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width
    square = bend * bend - a.slope * b.slope
    if not square >= 0 or not (divisor := b.slope - a.slope + 2 * square**0.5):
        return (least + most) / 2
    return float(min(max(b.distance - width * (b.slope + square**0.5 - bend) / divisor, least), most))


def strong_wolfe(
    look: Callable[[float], Point], start: Point, guess: float, looks: int, finest: float
) -> Point:
    """A point where the loss has fallen enough and the slope has flattened, or else the best that was seen."""

    def too_high(point: Point) -> bool:
        return point.loss > start.loss + 1e-4 * point.distance * start.slope

    def flat(point: Point) -> bool:
        return abs(point.slope) <= -0.9 * start.slope

    # Stride out until a minimum lies between the last two points.
    near, far, used = start, look(guess), 0
    while used < looks:
        if too_high(far) or (used > 1 and far.loss >= near.loss):
            break
        if flat(far):
            return far
        if far.slope >= 0:
            break
        least = far.distance + 0.01 * (far.distance - near.distance)
        near, far, used = far, look(_lowest_of_cubic(near, far, least, 10 * far.distance)), used + 1
    else:
        near = start

    # Then close in on it.
    low, high = (near, far) if near.loss <= far.loss else (far, near)
    crept = False  # whether the last trial was close to an end, and so gained little
    for _ in range(looks - used):
        left, right = sorted((low.distance, high.distance))
        if right - left < finest:
            break
        trial, margin = _lowest_of_cubic(low, high, left, right), (right - left) / 10
        inward = min(max(trial, left + margin), right - margin)
        crept = trial != inward and not crept and left < trial < right
        point = look(trial if crept else inward)
        if too_high(point) or point.loss >= low.loss:
            low, high = (low, point) if low.loss <= point.loss else (point, low)
        elif flat(point):
            return point
        else:
            low, high = point, low if point.slope * (high.distance - low.distance) >= 0 else high
    return low
