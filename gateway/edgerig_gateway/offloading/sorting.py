"""Sorting inside compiled loops."""

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.compiled import compiled
from edgerig_gateway.offloading.contract import Floats


@compiled
def ascending(values: Floats) -> NDArray[np.intp]:
    """A stable argsort, by merging. NumPy's own takes numba seconds to compile."""
    count, width = len(values), 1
    order, merged = np.arange(count), np.arange(count)
    while width < count:
        for start in range(0, count, 2 * width):
            middle, end = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for place in range(start, end):
                if right == end or (left < middle and values[order[left]] <= values[order[right]]):
                    merged[place], left = order[left], left + 1
                else:
                    merged[place], right = order[right], right + 1
        order, merged, width = merged, order, 2 * width
    return order
