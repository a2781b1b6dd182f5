"""A figure's mean over seeds, with its confidence interval."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import fmean, stdev

from scipy.special import stdtrit


@dataclass(frozen=True)
class Estimate:
    mean: float
    margin: float  # half the width of the 95 % interval

    def __format__(self, spec: str) -> str:
        sign, digits = "+" * spec.startswith("+"), spec.lstrip("+")
        return f"{self.mean:{sign}z{digits}} ± {self.margin:{digits}}"


def estimate(values: Sequence[float]) -> Estimate:
    """By Student's t, from two values or more."""
    count = len(values)
    return Estimate(fmean(values), float(stdtrit(count - 1, 0.975)) * stdev(values) / sqrt(count))
