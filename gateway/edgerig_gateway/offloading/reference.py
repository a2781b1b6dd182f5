"""The one reference that every policy's decision for a frame is scored against."""

from functools import cache

from edgerig_gateway.offloading.contract import Problem
from edgerig_gateway.offloading.exact import Exact


def reference_bps(problem: Problem, least_bps: float = 0.0) -> float:
    """The frame's optimum, as `exact` proves it, or `least_bps` if that is more.

    If the search uses up its budget of nodes this is an upper bound instead, so the gap that is
    left open counts against every policy alike.
    """
    return max(reference_solver().decide(problem).bound_bps, least_bps)


@cache
def reference_solver() -> Exact:
    """The first call compiles or loads the search, so make it before a run begins."""
    return Exact()
