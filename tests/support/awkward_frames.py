"""Seeded offloading problems that are hard on a solver."""

import math
from dataclasses import fields, replace

import numpy as np

from edgerig_gateway.offloading.contract import Floats, Problem, SharedChannel
from edgerig_gateway.offloading.problems import PaperConstants, linear_problem, paper_problem


def awkward_frames(seed, count, fewest, most):
    """Every kind of board, with caps, identical devices, zeros and gains from 1e-15 to 1."""
    rng = np.random.default_rng(seed)
    for _ in range(count):
        devices = int(rng.integers(fewest, most + 1))
        airtime = rng.choice([1.0, rng.uniform(), 10 ** rng.uniform(-6, 0), 0.0], p=_AIRTIME_ODDS)
        kinds = [_scaling(rng, devices, airtime), _linear(rng, devices, airtime)]
        kind = rng.random(devices) < rng.choice([0, 0, 0.5, 1, 1])
        # Drawing rows with replacement makes exact ties.
        rows = rng.integers(devices, size=devices) if rng.random() < 0.4 else np.arange(devices)
        columns = {
            field.name: np.where(kind, *(getattr(each, field.name) for each in kinds))[rows]
            for field in fields(Problem)
            if field.type == Floats
        }
        yield Problem(kinds[0].devices, float(airtime), **columns)


def fog_frames(seed, count, fewest, most, linear=False):
    """Awkward frames on one to three channels, with a fog that is mostly too small."""
    rng = np.random.default_rng(seed)
    for problem in awkward_frames(seed, count, fewest, most):
        devices = len(problem.devices)
        if linear:
            problem = _linear(rng, devices, problem.airtime)
        # Devices of one kind of task have one cost, which makes ties.
        costs = rng.choice(_spread(rng, rng.choice([1, 2, devices]), -7, -6, [0]), devices)
        numbers = rng.integers(rng.choice([1, 1, 2, 3]), size=devices)
        channels = tuple(
            SharedChannel(n, problem.airtime * rng.choice([1, 0.3]), np.flatnonzero(numbers == n))
            for n in np.unique(numbers)
        )
        if len(channels) > 1:
            least = min(each.airtime for each in channels)
            problem = replace(problem, channels=channels, airtime=least)
        most_bps = np.minimum(problem.cap_bps, 1e7 * problem.airtime)
        room_s = rng.choice([0, 0.3, 1], p=[0.04, 0.48, 0.48]) * rng.uniform() * costs @ most_bps
        yield replace(problem, fog_room_s=room_s, fog_s_per_bps=costs)


_AIRTIME_ODDS = (0.3, 0.57, 0.1, 0.03)


def _spread(rng, devices, low, high, special=()):
    values = 10 ** rng.uniform(low, high, devices)
    for value in special:
        values[rng.random(devices) < rng.choice([0, 0.2])] = value
    return values


def _scaling(rng, devices, airtime):
    def cap(low, high):
        return _spread(rng, devices, low, high, [0, math.inf]) if rng.random() < 0.5 else math.inf

    gains = (-15, 0) if rng.random() < 0.4 else (-6.5, -4)
    return paper_problem(
        PaperConstants(),
        gain=_spread(rng, devices, *gains, [1e-15, 1.0] if gains[1] == 0 else []),
        energy_j=_spread(rng, devices, -5.5, -4, [0]),
        weight=rng.choice([0, 0.5, 1], devices, p=[0.04, 0.48, 0.48]),
        airtime=airtime,
        backlog_bits=cap(5, 7),
        clock_max_hz=cap(6.5, 8),
        snr_max=cap(-1.5, 1.5),
    )


def _linear(rng, devices, airtime):
    return linear_problem(
        devices=[str(index) for index in range(devices)],
        frame_s=1.0,
        airtime=airtime,
        weight=rng.choice([0.5, 1], devices),
        gain=1e-8,
        energy_j=_spread(rng, devices, -1.5, 0, [0]),
        backlog_bits=_spread(rng, devices, 5.5, 7, [0, math.inf]),
        local_bps=_spread(rng, devices, 5, 6.3, [0]),
        link_bps=rng.choice(_spread(rng, devices, 6.3, 7.3, [0]), devices),
        radio_w=0.8,
    )
