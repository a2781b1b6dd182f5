"""What staged faults surely do to a member. Their times may be off by `slack_s`."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from edgerig.world.faults import Fault
from edgerig_gateway.offloading.contract import Floats


def span_s(fault: Fault) -> tuple[float, float]:
    return fault.start_us / 1e6, math.inf if fault.end_us is None else fault.end_us / 1e6


def down_spans_s(faults: Sequence[Fault], slack_s: float) -> list[tuple[float, float]]:
    """When it is surely down, in spans that do not overlap."""
    spans: list[tuple[float, float]] = []
    for start_s, end_s in sorted(span_s(each) for each in faults if each.kind == "crash"):
        if spans and start_s <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], end_s)
        else:
            spans.append((start_s, end_s))
    return [(a + slack_s, b - slack_s) for a, b in spans if a + slack_s < b - slack_s]


def least_slowdown(faults: Sequence[Fault], from_s: Floats, to_s: Floats, slack_s: float) -> Floats:
    """For jobs that may start at any time in a span. It is inf if the member is down throughout."""
    own = [(*span_s(each), each) for each in faults if each.kind in ("slow", "crash")]
    edges_s = sorted({-math.inf, math.inf, *(at_s for *ends_s, _ in own for at_s in ends_s)})
    least = np.full(len(from_s), math.inf)
    for start_s, end_s in pairwise(edges_s):
        active = [fault for begin_s, until_s, fault in own if begin_s <= start_s < until_s]
        factor = math.prod(math.inf if each.kind == "crash" else each.factor for each in active)
        meets = (from_s - slack_s < end_s) & (to_s + slack_s >= start_s)
        least[meets] = np.minimum(least[meets], factor)
    return least
