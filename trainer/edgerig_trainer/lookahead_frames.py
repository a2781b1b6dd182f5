"""Generated frames for the planning network, over ranges far wider than any one lab."""

import math
from collections.abc import Iterator

import numpy as np

from edgerig_gateway.offloading.contract import Floats
from edgerig_gateway.offloading.lookahead.task_problem import (
    DEMAND,
    DEVICE,
    PAST_FRAMES,
    TaskProblem,
)
from edgerig_trainer.frames import around, between


def wide_task_problems(seed: int) -> Iterator[TaskProblem]:
    """An endless stream in which every frame is a new fleet, with a past of its own."""
    rng = np.random.default_rng(seed)
    while True:
        yield _problem(rng, (round(between(rng, 3, 20)), rng.choice([1, 1, 1, 1, 2, 3])))


def _problem(rng: np.random.Generator, shape: tuple[int, int]) -> TaskProblem:
    """The units are a frame, a mean task's worth and its energy on a mean board."""
    count, kinds = shape
    frames = PAST_FRAMES if rng.random() < 0.8 else int(rng.integers(1, PAST_FRAMES))

    def by_device(widest: float) -> Floats:
        return around(rng, 1, count, widest)[:, None]

    def by_kind(widest: float) -> Floats:
        return around(rng, 1, kinds, 2 * widest) if kinds > 1 else np.ones(1)

    demands, devices = np.zeros(shape, DEMAND), np.zeros(count, DEVICE)
    later = demands["later_tasks"] = between(rng, 0.5, 12) * by_device(0.7) * by_kind(0.4)
    slack = demands["slack_frames"] = (between(rng, 0.4, 5) * by_kind(0.6) - 0.5).clip(0)
    queued = rng.poisson(later * np.minimum(slack + 0.3, 4) * rng.random((count, 1)) * rng.random())
    is_slotted = rng.random() < 0.25
    demands["tasks"] = queued + (rng.poisson(later) if is_slotted else later)
    demands["expected_tasks"] = 0 if is_slotted else later
    demands["patient_tasks"] = np.minimum(
        demands["tasks"], later * slack * rng.uniform(0.3, 1.2, shape)
    )
    demands["worth"] = rng.choice(around(rng, 1, 2, 0.4), (count, 1)) * by_kind(0.1)
    for way in ("local_worth", "send_worth"):
        is_whole = kinds == 1 or rng.random(kinds) < 0.7
        demands[way] = demands["worth"] * np.where(is_whole, 1, rng.random(kinds))
    work, slowness = by_kind(0.8), by_device(0.8)
    demands["local_j"] = work * slowness**0.5 * by_device(0.6)
    local_s = work * slowness * between(rng, 0.05, 3) / (later * work).sum(axis=1).mean()
    demands["local_s"] = np.where(local_s <= slack + 0.5, local_s, math.inf)
    demands["fog_s"] = work * between(rng, 0.02, 2) / (later * work).sum()

    fading = np.exp(_drifting(rng, frames, count, rng.uniform(0, 1.0)))
    air_s = by_device(1.2) * by_kind(1.0) / np.minimum(fading, between(rng, 1, 5))[..., None]
    air_s *= between(rng, 0.3, 5) / (later * air_s.mean(axis=0)).sum()
    demands["air_s"] = air_s[0]
    need_j = (later * demands["local_j"]).sum(axis=1).mean()
    radio_need_j = need_j * between(rng, 0.01, 1.5)
    devices["radio_w"] = radio_need_j / (later * air_s.mean(axis=0)).sum(axis=1).mean()
    devices["core_s"], devices["busy_s"] = 1, rng.random(count) * np.minimum(local_s[:, 0], 1) / 2

    usual_j = need_j * (between(rng, 0.05, 2) if rng.random() < 0.9 else 10)
    income_j = np.full((frames, count), usual_j)
    if rng.random() < 0.5:
        weather = _drifting(rng, frames, 1, 1.5) + _drifting(rng, frames, count, 0.5 * rng.random())
        income_j *= (1 + weather * rng.random()).clip(0) * by_device(0.5)[:, 0]
    capacity_j = devices["capacity_j"] = usual_j * between(rng, 2, 60)
    level = (rng.uniform(-0.2, 1.2) + rng.normal(0, 0.35, count)).clip(0, 1)
    devices["energy_j"] = capacity_j * level + income_j[0]
    fog_s = np.exp(_drifting(rng, frames, 1, 0.3 * rng.random()))[:, 0]
    return TaskProblem(demands, devices, np.ones(1), fog_s, income_j, 1 / air_s)


def _drifting(rng: np.random.Generator, frames: int, count: int, deviation: float) -> Floats:
    """Normal values, of which each frame keeps a random part of the one before."""
    kept = 1 - between(rng, 0.02, 1)
    values = rng.normal(0, deviation, (frames, count))
    for frame in range(1, frames):
        values[frame] = kept * values[frame - 1] + math.sqrt(1 - kept**2) * values[frame]
    return values
