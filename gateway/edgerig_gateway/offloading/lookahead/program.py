"""Writing down a sparse linear program with whole arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgerig_gateway.offloading.contract import Floats


class Program:
    """A maximisation, with rows as upper limits. Variables and rows are arrays of their numbers."""

    def __init__(self) -> None:
        self._worth: list[Floats] = []
        self._most: list[Floats] = []
        self._limits: list[Floats] = []
        self._entries: list[list[Floats]] = []

    def variables(self, worth: Floats, most: ArrayLike) -> NDArray[np.intp]:
        self._most.append(np.broadcast_to(most, worth.shape).ravel().astype(float))
        return _numbered(self._worth, worth)

    def rows(self, limits: Floats) -> NDArray[np.intp]:
        return _numbered(self._limits, limits)

    def add(self, rows: ArrayLike, variables: ArrayLike, factors: ArrayLike) -> None:
        self._entries.append(
            [each.ravel() for each in np.broadcast_arrays(rows, variables, factors)]
        )

    def arguments(self) -> dict[str, object]:
        from scipy.sparse import csc_array

        worth, most, limits = map(np.concatenate, (self._worth, self._most, self._limits))
        rows, columns, factors = map(np.concatenate, zip(*self._entries, strict=True))
        return {
            "c": -worth,
            "A_ub": csc_array((factors, (rows, columns)), shape=(len(limits), len(worth))),
            "b_ub": limits,
            "bounds": np.column_stack((np.zeros(len(most)), most)),
        }


def _numbered(blocks: list[Floats], block: Floats) -> NDArray[np.intp]:
    first = sum(map(len, blocks))
    blocks.append(block.ravel())
    return first + np.arange(block.size).reshape(block.shape)
