"""Generated frames for the shipped policy, over ranges far wider than any one lab."""

import math
from collections.abc import Iterator

import numpy as np

from edgerig_gateway.offloading.contract import Floats, Problem
from edgerig_gateway.offloading.problems import PaperConstants, linear_problem, paper_problem


def wide_frames(seed: int) -> Iterator[Problem]:
    """An endless stream in which every frame is a new fleet, of 1 to 1,500 boards."""
    rng = np.random.default_rng(seed)
    while True:
        count = round(between(rng, 3, 100) if rng.random() < 0.85 else between(rng, 1, 1500))
        kind = rng.random()
        yield _linear(rng, count) if kind < 0.5 else _scaling(rng, count, capped=kind < 0.75)


def _scaling(rng: np.random.Generator, count: int, capped: bool) -> Problem:
    constants = PaperConstants(
        frame_s=between(rng, 0.1, 10),
        bandwidth_hz=between(rng, 1e6, 8e7),
        noise_w=between(rng, 1e-13, 1e-8),
        chip_coefficient=between(rng, 1e-28, 1e-25),
    )
    energy_j = around(rng, between(rng, 1e-7, 1e-2), count, 1.2)
    weight, airtime = _weights(rng, count), between(rng, 0.05, 1)
    fading = around(rng, 1, count, 1.5) * rng.exponential(size=count)
    # Scaled so that offloading ranges from seldom paying to paying for nearly everyone.
    unit = paper_problem(constants, gain=np.ones(count), energy_j=energy_j, weight=weight)
    local_bps = float(np.median(unit.local_bps))
    break_even = local_bps / np.median(unit.scale_bps * unit.snr_airtime)
    backlog_bits = _backlog(rng, count, local_bps * constants.frame_s * between(rng, 1, 30))
    caps = (rng.random(3) < 0.75) & capped
    return paper_problem(
        constants,
        gain=fading * break_even * between(rng, 0.3, 1000),
        energy_j=energy_j,
        weight=weight,
        airtime=airtime,
        backlog_bits=backlog_bits if caps[0] else math.inf,
        clock_max_hz=around(rng, local_bps * constants.cycles_per_bit, count, 1)
        if caps[1]
        else math.inf,
        snr_max=around(rng, between(rng, 0.1, 1000), count, 1) if caps[2] else math.inf,
    )


def _linear(rng: np.random.Generator, count: int) -> Problem:
    airtime, top_bps = between(rng, 0.005, 1), between(rng, 1e5, 1e8)
    snr = around(rng, between(rng, 0.3, 100), count, 2.5)
    link_bps = top_bps * np.minimum(1, np.log1p(snr) / math.log1p(between(rng, 3, 300)))
    # The load is the airtime that sending every backlog would take, over the airtime there is.
    mean_bits = between(rng, 0.4, 20) * airtime * link_bps.mean() / count
    energy_j = around(rng, between(rng, 0.5, 30) * mean_bits / link_bps.mean(), count, 1.2)
    energy_j *= rng.random(count) > rng.choice([0, 0, 0.2])
    efficiency = rng.choice(around(rng, 1, int(rng.integers(1, 9)), 1.2), count)
    local_bps = mean_bits * between(rng, 0.03, 2) * efficiency
    if rng.random() < 0.7:
        local_bps *= energy_j / max(energy_j.mean(), 1e-30)
    return linear_problem(
        devices=[str(index) for index in range(count)],
        frame_s=1.0,
        airtime=airtime,
        weight=_weights(rng, count),
        gain=snr,
        energy_j=energy_j,
        backlog_bits=_backlog(rng, count, mean_bits),
        local_bps=local_bps,
        link_bps=link_bps,
        radio_w=1.0,
    )


def _backlog(rng: np.random.Generator, count: int, mean_bits: float) -> Floats:
    if rng.random() < 0.5:
        return around(rng, mean_bits, count, 1.5)
    tasks = between(rng, 1, 30)
    return rng.poisson(tasks, count).astype(np.float64) * (mean_bits / tasks)


def _weights(rng: np.random.Generator, count: int) -> Floats:
    levels = around(rng, 1, rng.choice([1, 2, 2, 3, count]), 0.8)
    return rng.choice(levels, count)


def between(rng: np.random.Generator, low: float, high: float) -> float:
    """Log-uniform."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def around(rng: np.random.Generator, median: float, count: int, widest: float) -> Floats:
    """Log-normal, with a spread of its own that is at most `widest`."""
    return median * rng.lognormal(0, rng.uniform(0, widest), count)
