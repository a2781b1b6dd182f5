"""Examples for the rate model: small fleets cut out of real arrivals, at many scales."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edgerig_gateway.forecast.contract import PLANNED_FRAMES
from edgerig_gateway.forecast.rates import HISTORY
from edgerig_gateway.forecast.requests import Floats, Labels
from edgerig_protocol.errors import InputError
from edgerig_trainer.forecast.demand import TRAINING_SHARE, VALIDATION_SHARE, Demand, Series

MIN_FRAMES = 5 * (PLANNED_FRAMES + 2)  # so that the last fifth holds a forecast and its answer
MIN_TASKS = 200
_USUAL_TASKS = 4  # of a stream in a frame, for data that has no frames of its own
_TASKS_RANGE = 0.2, 30.0  # the same, over the frame lengths that are drawn
_LEAST_KEPT = 0.05  # of a stream's tasks, when it is thinned
_MOST_STREAMS = 32
_MOST_TESTED = 20_000  # rows


class Fleets(NamedTuple):
    """A row for each stream of each fleet."""

    past: Floats  # `HISTORY` frames, newest first. NaN before the stream was watched
    future: Floats  # `PLANNED_FRAMES`, from the one that has begun
    fleet: Labels  # the rows with one number are of one kind, at one moment of a run
    mean_tasks: Floats  # in a frame, in the long run


@dataclass(frozen=True)
class Source:
    """One file or set of recordings. Its time is cut into training, validation and test."""

    label: str
    kinds: tuple[tuple[Series, ...], ...]
    cuts_s: Floats  # the start, the end of training, the start of the test, and the end
    frame_s: float  # at which it is tested

    @staticmethod
    def of(demand: Demand) -> "Source":
        kinds = defaultdict(list)
        for each in demand.series:
            kinds[each.kind].append(each)
        cuts_s = _cuts_s(demand.series)
        watched_s = sum(_overlap_s(each, cuts_s[0], cuts_s[1]) for each in demand.series)
        tasks = sum(_tasks(each, cuts_s[0], cuts_s[1]) for each in demand.series)
        if tasks < MIN_TASKS:
            raise InputError(
                f"too little data: {demand.label} has {tasks} tasks in the first "
                f"{TRAINING_SHARE:.0%} of its time, and training needs {MIN_TASKS}"
            )
        longest_s = max(each.end_s - each.start_s for each in demand.series)
        frame_s = demand.frame_s or min(_USUAL_TASKS * watched_s / tasks, longest_s / MIN_FRAMES)
        if (frames := round(longest_s / frame_s)) < MIN_FRAMES:
            raise InputError(
                f"too little data: {demand.label} has {frames} frames in a row, and training "
                f"needs a run of {MIN_FRAMES} frames"
            )
        return Source(demand.label, tuple(map(tuple, kinds.values())), cuts_s, frame_s)


def drawn_fleets(source: Source, part: int, rows: int, rng: np.random.Generator) -> Fleets:
    """About `rows` streams whose futures lie in the training time (0) or the validation time (1).

    Fleet size and the length of the history are drawn. A third of the fleets keep the source's
    frame. The others draw one, and most of them are thinned at random, which brings any arrivals
    nearer to Poisson's. In a third of all, each stream is taken from another moment, so that the
    model learns to tell when the fleet says nothing.
    """
    begin_s, end_s = source.cuts_s[part : part + 2]
    longest_s = (end_s - begin_s) / (PLANNED_FRAMES + 1)
    kinds = [
        (present, tasks / sum(_overlap_s(each, begin_s, end_s) for each in present))
        for kind in source.kinds
        if (present := [each for each in kind if _overlap_s(each, begin_s, end_s)])
        and (tasks := sum(_tasks(each, begin_s, end_s) for each in present))
    ]
    counts: list[Floats] = []
    fleets, means = [], []
    for fleet in range(rows if kinds else 0):
        if len(counts) >= rows:
            break
        series, rate_hz = kinds[rng.integers(len(kinds))]
        drawn_s = _log_uniform(rng, *_TASKS_RANGE) / rate_hz
        as_it_is = rng.random() < 1 / 3
        frame_s = min(source.frame_s if as_it_is else drawn_s, longest_s)
        kept = 1 if as_it_is or rng.random() < 1 / 3 else _log_uniform(rng, _LEAST_KEPT, 1)
        watched = HISTORY if rng.random() < 0.5 else int(_log_uniform(rng, 1, HISTORY))
        size = int(_log_uniform(rng, 1, _MOST_STREAMS + 1))
        moments_s = rng.uniform(begin_s, end_s - PLANNED_FRAMES * frame_s, size)
        if rng.random() < 2 / 3:
            moments_s[:] = moments_s[0]
        chosen = np.resize(rng.permutation(len(series)), size)
        for index, now_s in zip(chosen, moments_s, strict=True):
            if (own := _counts(series[index], now_s, frame_s, watched)) is not None:
                known = ~np.isnan(own)
                own[known] = rng.binomial(own[known].astype(np.int64), kept)
                counts.append(own)
                fleets.append(fleet)
                means.append(rate_hz * frame_s * kept)
    return _fleets(source, counts, fleets, means)


def tested_fleets(source: Source) -> Fleets:
    """The data as it is, frame by frame through the test time, or evenly spread over it."""
    frame_s, streams = source.frame_s, sum(map(len, source.kinds))
    last_s = source.cuts_s[3] - (PLANNED_FRAMES - 1e-6) * frame_s
    moments = max(1, _MOST_TESTED // streams)
    step_s = frame_s * max(1, math.ceil((last_s - source.cuts_s[2]) / frame_s / moments))
    counts, fleets = [], []
    for moment, now_s in enumerate(np.arange(source.cuts_s[2], last_s, step_s)):
        for number, kind in enumerate(source.kinds):
            for each in kind:
                if (own := _counts(each, now_s, frame_s, HISTORY)) is not None:
                    counts.append(own)
                    fleets.append(moment * len(source.kinds) + number)
    return _fleets(source, counts, fleets, [float(np.nanmean(own)) for own in counts])


def _counts(series: Series, now_s: float, frame_s: float, watched: int) -> Floats | None:
    """Oldest first, up to the last planned frame. None unless it has a past and a whole future."""
    watched = min(watched, math.floor((now_s - series.start_s) / frame_s))
    if watched < 1 or now_s + (PLANNED_FRAMES - 1e-6) * frame_s > series.end_s:
        return None
    edges = series.times_s.searchsorted(now_s + frame_s * np.arange(-watched, PLANNED_FRAMES + 1))
    counts = np.full(HISTORY + PLANNED_FRAMES, np.nan)
    counts[HISTORY - watched :] = edges[1:] - edges[:-1]
    return counts


def _fleets(source: Source, counts: list[Floats], fleets: list[int], means: list[float]) -> Fleets:
    if not counts:
        raise InputError(
            f"{source.label} cannot be split by time: its first 70%, next 10% and last 20% each "
            f"need a device that has tasks and is present for {PLANNED_FRAMES + 1} frames in a row"
        )
    table = np.array(counts)
    return Fleets(
        table[:, HISTORY - 1 :: -1], table[:, HISTORY:], np.array(fleets), np.array(means)
    )


def _cuts_s(series: tuple[Series, ...]) -> Floats:
    """The same moments for all streams. Time in which none was watched does not count."""
    edges_s = np.unique([(each.start_s, each.end_s) for each in series])
    starts_s, ends_s = np.sort([(each.start_s, each.end_s) for each in series], axis=0).T
    present = starts_s.searchsorted(edges_s[:-1], "right") - ends_s.searchsorted(
        edges_s[:-1], "right"
    )
    watched_s = np.append(0, np.cumsum(np.diff(edges_s) * (present > 0)))
    shares = np.array([0, TRAINING_SHARE, TRAINING_SHARE + VALIDATION_SHARE, 1])
    return np.asarray(np.interp(shares * watched_s[-1], watched_s, edges_s))


def _overlap_s(series: Series, begin_s: float, end_s: float) -> float:
    return max(0.0, min(series.end_s, end_s) - max(series.start_s, begin_s))


def _tasks(series: Series, begin_s: float, end_s: float) -> int:
    first, last = series.times_s.searchsorted(
        [max(series.start_s, begin_s), min(series.end_s, end_s)]
    )
    return max(0, int(last - first))


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))
