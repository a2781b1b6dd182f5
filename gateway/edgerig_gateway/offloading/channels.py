"""Several channels share nothing but the fog, so with its room divided each is a problem apart."""

import math
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edgerig_gateway.offloading.contract import Decision, Floats, Problem, SharedChannel

_ARRAYS = [field.name for field in fields(Problem) if field.type == Floats]


def shared_channels(
    numbers: Sequence[int], control_s: Floats, frame_s: float, most: float
) -> tuple[SharedChannel, ...]:
    """Each device has a channel's number, and takes `control_s` of it for its report and
    grant. `most` is the share of each channel that the fleet may use."""
    channels = []
    for number in sorted(set(numbers)):
        members = np.equal(numbers, number).nonzero()[0]
        members.flags.writeable = False
        airtime = max(0.0, most - float(control_s[members].sum()) / frame_s)
        channels.append(SharedChannel(number, airtime, members))
    return tuple(channels)


def parts(problem: Problem, rooms_s: Sequence[float] | None = None) -> Sequence[Problem]:
    """Problems of one channel each, in the order of `problem.channels`.

    `rooms_s` has each one's part of the fog. Without it, several channels have no limit there.
    """
    if not problem.channels:
        return [problem]
    fog_s = problem.fog_s_per_bps
    return [
        Problem(
            devices=tuple(problem.devices[index] for index in members),
            airtime=airtime,
            **{name: getattr(problem, name)[members] for name in _ARRAYS},
            fog_room_s=rooms_s[place] if rooms_s else math.inf,
            fog_s_per_bps=None if fog_s is None else fog_s[members],
        )
        for place, (_, airtime, members) in enumerate(problem.channels)
    ]


def on_each_channel(
    problem: Problem,
    solve: Callable[..., Decision],
    *arrays: NDArray[Any],
    rooms_s: Sequence[float] | None = None,
) -> Decision:
    """Utilities and bounds add up, so the best decision for each is the best for all.

    `solve` gets a problem of one channel, and its devices' part of each of `arrays`.
    `rooms_s` is as for `parts`.
    """
    if not problem.channels:
        return solve(problem, *arrays)
    decisions = [
        solve(part, *(array[channel.members] for array in arrays))
        for part, channel in zip(parts(problem, rooms_s), problem.channels, strict=True)
    ]
    offload, airtime = np.empty(len(problem.devices), np.bool_), np.empty(len(problem.devices))
    for channel, decision in zip(problem.channels, decisions, strict=True):
        offload[channel.members], airtime[channel.members] = decision.offload, decision.airtime
    return Decision(
        offload,
        airtime,
        utility_bps=sum(each.utility_bps for each in decisions),
        bound_bps=sum(each.bound_bps for each in decisions),
        candidates=sum(each.candidates for each in decisions),
    )
