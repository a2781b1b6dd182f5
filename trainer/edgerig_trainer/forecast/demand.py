"""From task arrivals to examples, split by time."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgerig_gateway.forecast.requests import FEATURES, Floats, Labels, count_tasks, requests_of
from edgerig_protocol.errors import InputError

# Of each device's windows: the earliest train, the next choose when to stop, the last 20 % test.
TRAINING_SHARE, VALIDATION_SHARE = 0.7, 0.1
MIN_WINDOWS = 50
MIN_REQUESTS = 500
MAX_REQUESTS = 2_000_000


@dataclass(frozen=True)
class Series:
    """One device's tasks, or those of one of its kinds."""

    times_s: Floats  # sorted
    size_bits: float  # one task's bits × repeat
    urgent: bool
    start_s: float  # the time in which it was watched, so that no task means no demand
    end_s: float
    kind: str = ""


@dataclass(frozen=True)
class Demand:
    """Devices on one clock, in the trace's time."""

    label: str
    series: tuple[Series, ...]
    speedup: float | None = None  # of the run that recorded it, to word advice in a run's time
    frame_s: float | None = None  # of that run, in the trace's time


def credited(demands: Sequence[Demand], credit: str) -> str:
    """What a model's card says that it was trained on."""
    return ", ".join(each.label for each in demands) + (f". {credit}" if credit else "")


@dataclass(frozen=True)
class Examples:
    """Every request, with `history` unobserved ones before each device's first."""

    requests: Floats  # (n, features)
    history: int
    # Rows of `requests`: those to predict, each from the `history` rows before it.
    training: Labels
    validation: Labels
    test: Labels

    def past(self, rows: Labels) -> Labels:
        return rows[:, None] + np.arange(-self.history, 0)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.requests.tobytes()).hexdigest()


def split_by_time(demand: Demand, window_s: float, history: int) -> Examples:
    """The cuts are the same moments for all devices, as their demand rises and falls together."""
    spans = [
        range(math.ceil(each.start_s / window_s), math.floor(each.end_s / window_s))
        for each in demand.series
    ]
    _check_amount(demand, spans, window_s)
    unobserved = np.full((history, len(FEATURES)), np.nan)
    blocks, windows = [], []
    for each, span in zip(demand.series, spans, strict=True):
        if len(span) < 2:
            continue
        tasks = count_tasks(each.times_s, span.start * window_s, window_s, len(span))
        blocks += [unobserved, requests_of(tasks, each.size_bits, each.urgent)]
        # A device's first request has no past to be predicted from.
        windows += [np.full(history + 1, np.nan), np.array(span[1:], dtype=np.float64)]
    window = np.concatenate(windows)
    first, second = np.nanquantile(window, [TRAINING_SHARE, TRAINING_SHARE + VALIDATION_SHARE])
    parts = (window < first, (window >= first) & (window < second), window >= second)
    if not all(part.any() for part in parts):
        raise InputError(
            f"most of {demand.label} falls in the same few windows, so it cannot be split by "
            f"time; give at least {MIN_WINDOWS} windows in which the same devices are present"
        )
    return Examples(np.concatenate(blocks), history, *map(np.flatnonzero, parts))


def _check_amount(demand: Demand, spans: Sequence[range], window_s: float) -> None:
    lengths = [max(0, span.stop - span.start) for span in spans]
    requests, longest = sum(lengths), max(lengths, default=0)
    if requests > MAX_REQUESTS:
        raise InputError(
            f"{demand.label} makes {requests:,} requests in windows of {window_s:g} s, and the "
            f"limit is {MAX_REQUESTS:,}; give less data or a longer --window-s"
        )
    if longest >= MIN_WINDOWS and requests >= MIN_REQUESTS:
        return
    devices = max(1, len(spans))
    needed = max(MIN_WINDOWS, math.ceil(MIN_REQUESTS / devices))
    # One more, since the windows at the two ends are seldom whole.
    trace_s = (needed + 1) * window_s
    run = f", or a run of {math.ceil(trace_s / demand.speedup):,} s" if demand.speedup else ""
    raise InputError(
        f"too little data: {demand.label} has {requests:,} requests in {longest:,} windows of "
        f"{window_s:g} s, and training needs {MIN_REQUESTS} requests and {MIN_WINDOWS} windows; "
        f"with {devices} {'device' if devices == 1 else 'devices'} that is "
        f"{math.ceil(trace_s / 360) / 10:g} hours of trace{run}"
    )
