"""Dividing recorded frames by time: to train on, to choose among checkpoints, and to test."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from edgerig_gateway.offloading.contract import Problem
from edgerig_gateway.offloading.lookahead.task_problem import TaskProblem
from edgerig_protocol.errors import InputError

Frame = TypeVar("Frame", Problem, TaskProblem)

FEWEST_FRAMES = 20
_FEWEST_TO_SPLIT = 5  # frames in each recording
# What is held in memory: a frame counts as its devices, or as 100 if they are fewer.
_MOST_DEVICE_FRAMES, _LEAST_DEVICES = 2_000_000, 100
_PLANNED_COST = 20  # a frame for the planner counts so many times, since that is slow


@dataclass(frozen=True)
class Split(Generic[Frame]):
    """The first 60 % of each recording's time, the next 20 % and the last 20 %."""

    recordings: tuple[str, ...]
    training: list[Frame]
    validation: list[Frame]
    test: list[Frame]


def split_by_time(recordings: Mapping[str, Iterable[Frame]]) -> Split[Frame]:
    """Frames with no work are left out, and a long recording is thinned evenly."""
    split: Split[Frame] = Split(tuple(recordings), [], [], [])
    for name, recording in recordings.items():
        frames = _thinned(filter(_has_work, recording), _MOST_DEVICE_FRAMES // len(recordings))
        _require_frames(name, len(frames), _FEWEST_TO_SPLIT)
        first, second = len(frames) * 3 // 5, len(frames) * 4 // 5
        split.training.extend(frames[:first])
        split.validation.extend(frames[first:second])
        split.test.extend(frames[second:])
    total = len(split.training) + len(split.validation) + len(split.test)
    _require_frames(" with ".join(recordings), total, FEWEST_FRAMES)
    return split


def _has_work(problem: Problem | TaskProblem) -> bool:
    return bool(
        (problem.cap_bps if isinstance(problem, Problem) else problem.demands["tasks"]).any()
    )


def _require_frames(name: str, count: int, fewest: int) -> None:
    if count < fewest:
        raise InputError(
            f"{name} has {count} frames with work to decide, and training needs at least "
            f"{fewest}; record a longer run, such as `edgerig run --frames 1000`"
        )


def _thinned(problems: Iterable[Frame], most: int) -> list[Frame]:
    kept: list[Frame] = []
    stride, held = 1, 0
    for index, problem in enumerate(problems):
        if index % stride == 0:
            kept.append(problem)
            cost = 1 if isinstance(problem, Problem) else _PLANNED_COST
            held += cost * max(len(problem.devices), _LEAST_DEVICES)
        if held > most and len(kept) >= 2 * FEWEST_FRAMES:
            kept, stride, held = kept[::2], stride * 2, held // 2
    return kept
