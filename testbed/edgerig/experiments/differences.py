"""One metric of one method: its mean, and its paired difference from the baseline's."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import floor, log10
from statistics import fmean

from edgerig.analysis.metrics.catalogue import Metric
from edgerig.analysis.metrics.intervals import estimate
from edgerig.experiments.metrics import Row, value_in

_ROUNDING = 1e-12  # relative: sums of floats in another order differ by less


@dataclass(frozen=True)
class Value:
    mean: float | None
    margin: float | None  # half the 95 % interval
    samples: int

    @property
    def ends(self) -> tuple[float | None, float | None]:
        if self.mean is None or self.margin is None:
            return None, None
        return self.mean - self.margin, self.mean + self.margin


@dataclass(frozen=True)
class Trials:
    """A method's results, in an order that pairs them with every other method's."""

    samples: Sequence[Row]  # one for each seed, block or stretch
    whole: Row | None = None  # the run that the stretches were cut from


@dataclass(frozen=True)
class Contrast:
    method: str
    metric: Metric
    value: Value
    difference: Value | None  # the baseline has none
    verdict: str


def contrast(
    method: str, metric: Metric, trials: Trials, baseline: Trials, one_world: bool
) -> Contrast:
    """With `one_world`, samples that all agree are one run repeated, and give no interval."""
    ours, whole = _numbers(metric, trials)
    value = _value(ours, whole, trials.whole is not None, one_world)
    if trials is baseline:
        return Contrast(method, metric, value, None, "baseline")
    other, other_whole = _numbers(metric, baseline)
    gaps = [_gap(*pair) for pair in zip(ours, other, strict=True)]
    difference = _value(gaps, _gap(whole, other_whole), trials.whole is not None, one_world)
    if difference.mean is None:
        verdict = "no figure"
    elif not difference.mean and not any(gaps):
        verdict = "tie"
    elif difference.margin is None:
        verdict = "no interval"
    elif abs(difference.mean) <= difference.margin:
        verdict = "unclear"
    else:
        verdict = "higher" if difference.mean > 0 else "lower"
    return Contrast(method, metric, value, difference, verdict)


def mean_of(metric: Metric, runs: Sequence[Row]) -> Value:
    return _value([value_in(run, metric) for run in runs], None, False, in_one_world(runs))


def in_one_world(runs: Sequence[Row]) -> bool:
    """The digest covers only what was heard. The count of tasks includes the unheard ones."""
    worlds = {(run["workload_digest"], run.get("tasks.created")) for run in runs}
    return len(worlds) == 1 and runs[0]["workload_digest"] is not None


def shown(value: Value | None, metric: Metric, decimals: int, sign: str = "") -> str:
    """For people, in the metric's unit. A small difference gets the digits that it needs."""
    if value is None:
        return ""
    if value.mean is None:
        return "-"
    mean, margin = value.mean * metric.unit.scale, (value.margin or 0) * metric.unit.scale
    if smallest := margin if margin > _ROUNDING * abs(mean) else abs(mean):
        decimals = min(max(decimals, -floor(log10(smallest))), 6)
    text = f"{mean:{sign if round(mean, decimals) else ''}z.{decimals}f}"
    return text if value.margin is None else f"{text} ± {margin:.{decimals}f}"


def decimals_for(values: Sequence[Value], metric: Metric) -> int:
    """Three digits of the largest, so that a column lines up."""
    largest = max((abs(value.mean or 0) * metric.unit.scale for value in values), default=0)
    least = int(metric.unit.shown == "%")  # so that one method at 100 % costs the others no digit
    return max(least, 2 - floor(log10(largest))) if largest else least


def _numbers(metric: Metric, trials: Trials) -> tuple[list[float | None], float | None]:
    numbers = [value_in(sample, metric) for sample in trials.samples]
    if trials.whole is None:
        return numbers, None
    if metric.total:
        frames = trials.whole["frames"]
        numbers = [
            number and number * frames / sample["frames"]
            for number, sample in zip(numbers, trials.samples, strict=True)
        ]
    return numbers, value_in(trials.whole, metric)


def _gap(ours: float | None, other: float | None) -> float | None:
    if ours is None or other is None:
        return None
    return 0.0 if abs(ours - other) <= _ROUNDING * abs(other) else ours - other


def _value(
    numbers: Sequence[float | None], whole: float | None, cut: bool, one_world: bool
) -> Value:
    """If the samples were `cut` from one run, its metric is the centre, and they give the width."""
    known = [number for number in numbers if number is not None]
    mean = whole if cut else fmean(known) if known else None
    if mean is None or len(set(known) if one_world else known) < 2:
        return Value(mean, None, len(known))
    return Value(mean, estimate(known).margin, len(known))
