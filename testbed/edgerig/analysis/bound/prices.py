"""Finds good prices for a program's rows, a few devices and a stretch of frames at a time.

HiGHS takes far more than twice as long for a program of twice the size, so it gets small ones.
"""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array

from edgerig.analysis.bound.world import Ints
from edgerig_gateway.offloading.contract import Floats
from edgerig_protocol.errors import RunError
from edgerig_protocol.progress import Progress

SHARED = -1  # in place of a row's part
_OPTIONS = {"simplex_dual_edge_weight_strategy": "devex"}  # several times quicker here


class Stretches(NamedTuple):
    frames: int
    ahead_frames: int

    def firsts(self, end: int) -> range:
        """The last stretch also takes the frames that it would look ahead to."""
        return range(0, max(end - self.ahead_frames, 1), self.frames)


class Matrices(NamedTuple):
    frames: Floats  # of each row
    limits: Floats
    matrix: csr_array
    gains: Floats  # of each column
    lower: Floats
    upper: Floats

    def cut(self, rows: Ints, columns: Ints) -> "Matrices":
        of_columns = (each[columns] for each in (self.gains, self.lower, self.upper))
        matrix = self.matrix[rows][:, columns]
        return Matrices(self.frames[rows], self.limits[rows], matrix, *of_columns)


def prices_by_part(
    whole: Matrices, parts: Ints, stretches: Stretches, progress: Progress
) -> Floats:
    """Each part first gets a share of the shared rows, by how much it could use. The mean of the
    prices that the parts then set is what they all pay in a second round."""
    end, numbers = int(whole.frames.max()) + 1, np.unique(parts[parts != SHARED])
    steps = len(numbers) * len(stretches.firsts(end)) * min(len(numbers), 2)
    done = count(1)

    def solve(program: Matrices) -> Floats:
        return _by_stretch(program, stretches, end, lambda: progress("Bound", next(done), steps))

    shared, prices = np.flatnonzero(parts == SHARED), np.zeros(len(parts))
    if not len(shared):
        return solve(whole)
    own_rows = [np.flatnonzero(parts == number) for number in numbers]
    own_columns = [np.unique(whole.matrix[rows].indices) for rows in own_rows]
    wanted = (whole.matrix[shared] @ whole.upper).clip(1e-300)
    for rows, columns in zip(own_rows, own_columns, strict=True):
        part = whole.cut(np.concatenate((shared, rows)), columns)
        share = part.matrix[: len(shared)] @ part.upper / wanted
        part.limits[: len(shared)] *= share
        of_shared, prices[rows] = np.split(solve(part), [len(shared)])
        prices[shared] += share * of_shared
    if prices[shared].any():
        paying = whole._replace(gains=whole.gains - prices[shared] @ whole.matrix[shared])
        for rows, columns in zip(own_rows, own_columns, strict=True):
            prices[rows] = solve(paying.cut(rows, columns))
    return prices


def _by_stretch(
    program: Matrices, stretches: Stretches, end: int, step_done: Callable[[], None]
) -> Floats:
    """Each stretch is solved together with the frames ahead of it, and with the earlier rows at
    their settled prices. Then its own rows' prices are settled."""
    frames, limits, matrix, gains, lower, upper = program
    last_frames, gains = np.zeros(len(gains)), gains.copy()
    np.maximum.at(last_frames, matrix.indices, np.repeat(frames, np.diff(matrix.indptr)))
    order = np.argsort(frames, kind="stable")
    prices, sorted_frames = np.zeros(len(limits)), frames[order]
    for first in stretches.firsts(end):
        horizon = first + stretches.frames + stretches.ahead_frames
        following = end if horizon >= end else first + stretches.frames
        start, settled, stop = np.searchsorted(sorted_frames, (first, following, horizon))
        rows = order[start:stop]
        own = matrix[rows]
        columns, places = np.unique(own.indices, return_inverse=True)
        own = csr_array((own.data, places, own.indptr), shape=(len(rows), len(columns)))
        inside = last_frames[columns] < horizon
        bounds = np.column_stack((lower[columns], upper[columns])) * inside[:, None]
        found = _optimal_prices(gains[columns], own, limits[rows], bounds)
        found[settled - start :] = 0
        prices[rows] = found
        gains[columns] -= found @ own
        step_done()
    return prices


def _optimal_prices(gains: Floats, matrix: csr_array, limits: Floats, bounds: Floats) -> Floats:
    if not len(gains):
        return np.zeros(len(limits))
    result = linprog(-gains, matrix, limits, bounds=bounds, method="highs-ds", options=_OPTIONS)
    if not result.success:
        raise RunError(f"HiGHS could not solve the bound's linear program: {result.message}")
    return np.asarray(np.maximum(-result.ineqlin.marginals, 0))
