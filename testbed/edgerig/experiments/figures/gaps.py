"""Series with missing values, on pages and in figures."""

import numpy as np
from numpy.typing import NDArray


def alone(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Where a value has a gap on each side, so that no line or band would show it."""
    gaps = np.pad(np.isnan(values), 1, constant_values=True)
    return np.asarray(~gaps[1:-1] & gaps[:-2] & gaps[2:])
