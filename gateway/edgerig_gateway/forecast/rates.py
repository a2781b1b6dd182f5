"""What the rate model reads, and what it chooses from. The trainer and the gateway share this.

The model forecasts a stream as a weighted mean of its past rates, and its network gives only the
weights. So a forecast scales with any rate, and a constant stream is forecast exactly.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.forecast.contract import PLANNED_FRAMES
from edgerig_gateway.forecast.requests import Floats, Labels
from edgerig_gateway.forecast.streams import kind_means

# A rate is a stream's mean count over its latest frames. These are the numbers of frames.
SPANS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128)
HISTORY = SPANS[-1]
# The network reads these for each span. The fleet is all streams of the same kind.
FEATURES = ("rate", "fleet_rate", "dispersion", "tasks", "watched", "fleet_size")
_FLEET_SPANS = 6  # the shortest, for which the fleet's rate is a candidate too
PAST_RATES = len(SPANS) + _FLEET_SPANS
# A revised forecast has two more: the stream's and the fleet's count in the frame that has begun.
CANDIDATES = PAST_RATES + 2
# Each output is the mean count of some frames. 0 is the frame that has begun.
FIRST_OUTPUTS = (range(1), range(1, 2), range(2, 3), range(3, PLANNED_FRAMES))
REVISED_OUTPUTS = (range(1, 2), range(2, PLANNED_FRAMES))
OUTPUTS = (*FIRST_OUTPUTS, *REVISED_OUTPUTS)
# Added to the logits, so that a first forecast gives no weight to counts that it cannot know.
UNKNOWN = np.zeros((len(OUTPUTS), CANDIDATES), np.float32)
UNKNOWN[: len(FIRST_OUTPUTS), PAST_RATES:] = -np.inf
_LEAST_TASKS = 0.5  # a stream that has been silent is taken to have had this many


class Past(NamedTuple):
    """A row for each stream."""

    inputs: NDArray[np.float32]  # (streams, spans, features)
    rates: Floats  # (streams, PAST_RATES), in tasks a frame
    fleet_scale: Floats  # (streams, 1): its long-run rate over the fleet's


def summarise(counts: Floats, kinds: Labels) -> Past:
    """`counts` has `HISTORY` frames, newest first. NaN is unwatched, which no whole row may be."""
    watched = ~np.isnan(counts)
    filled = np.where(watched, counts, 0)
    frames, tasks, squares = (
        np.add.reduceat(each, (0, *SPANS[:-1]), axis=1, dtype=np.float64).cumsum(axis=1)
        for each in (watched, filled, filled * filled)
    )
    level = np.maximum(tasks[:, -1:], _LEAST_TASKS) / frames[:, -1:]
    divisor = np.maximum(frames, 1)
    rates = np.where(frames > 0, tasks / divisor, level)
    variance = np.maximum(squares / divisor - rates**2, 0)
    dispersion = variance / np.maximum(rates, 1e-9)  # 1 for Poisson arrivals
    rates[:, -1:] = level
    fleet = kind_means(rates, kinds)
    fleet_scale = level / fleet[:, -1:]
    inputs = np.empty((len(counts), len(SPANS), len(FEATURES)), np.float32)
    inputs[..., 0] = np.log2(1 + rates / level) - 1
    inputs[..., 1] = np.log2(1 + fleet / fleet[:, -1:]) - 1
    inputs[..., 2] = np.log2(1 + np.minimum(dispersion, 63)) / 2
    # These two are capped at about the most that training sees.
    inputs[..., 3] = np.log2(1 + np.minimum(tasks, 32 * frames)) / 6
    inputs[..., 5] = np.log2(np.minimum(np.bincount(kinds)[kinds, None], 32)) / 5
    inputs[..., 4] = frames / SPANS
    return Past(inputs, np.hstack((rates, fleet[:, :_FLEET_SPANS] * fleet_scale)), fleet_scale)
