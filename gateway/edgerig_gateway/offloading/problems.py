"""From what boards report to the numbers that the solver reads, for each kind of board."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edgerig_gateway.offloading.contract import Floats, Problem, SharedChannel

# ln(1 + SNR) is 1 here, so a link held at this SNR carries exactly `scale_bps`.
_UNIT_SNR = math.e - 1


@dataclass(frozen=True)
class PaperConstants:
    """The physics of the IRAO paper, with its values as defaults."""

    frame_s: float = 1.0
    bandwidth_hz: float = 20e6
    noise_w: float = 1e-9
    overhead: float = 1.2  # bits on the air for each bit of a task
    cycles_per_bit: float = 100.0
    chip_coefficient: float = 1e-27  # a clock of f Hz draws this times f³ watts


def paper_problem(
    constants: PaperConstants,
    *,
    gain: ArrayLike,
    energy_j: ArrayLike,
    weight: ArrayLike,
    airtime: float = 1.0,
    backlog_bits: ArrayLike = math.inf,
    clock_max_hz: ArrayLike = math.inf,
    snr_max: ArrayLike = math.inf,
    devices: Sequence[str] | None = None,
) -> Problem:
    """Boards that scale their clock and transmit power to spend all their energy.

    With no caps this is the paper's model. Devices without names are "0", "1" and so on.
    """
    count = np.size(gain)
    gain, energy_j = _each(gain, count), _each(energy_j, count)
    power_w = energy_j / constants.frame_s
    clock_hz = np.minimum(np.cbrt(power_w / constants.chip_coefficient), clock_max_hz)
    backlog_bps = _each(backlog_bits, count) / constants.frame_s
    return Problem(
        devices=tuple(map(str, range(count)) if devices is None else devices),
        airtime=float(airtime),
        weight=_each(weight, count),
        local_bps=np.minimum(clock_hz / constants.cycles_per_bit, backlog_bps),
        cap_bps=backlog_bps,
        scale_bps=_each(constants.bandwidth_hz / (constants.overhead * math.log(2)), count),
        snr_airtime=power_w * gain / constants.noise_w,
        snr_max=_each(snr_max, count),
        gain=gain,
        energy_j=energy_j,
    )


def linear_problem(
    *,
    devices: Sequence[str],
    frame_s: float,
    airtime: float,
    weight: ArrayLike,
    gain: ArrayLike,
    energy_j: ArrayLike,
    backlog_bits: ArrayLike,
    local_bps: ArrayLike,
    link_bps: ArrayLike,
    radio_w: ArrayLike,
    channels: Sequence[SharedChannel] = (),
    fog_room_s: float = math.inf,
    fog_s_per_bit: ArrayLike | None = None,
) -> Problem:
    """Boards with a fixed clock and a fixed transmit power, such as a Raspberry Pi.

    `local_bps` is what a board can compute on its energy, whatever its backlog. Its link carries
    `link_bps` for as much of the frame as its energy can keep a radio of `radio_w` on. A bit that
    it sends takes `fog_s_per_bit` of the fog's room. Where that is infinite, no result could be
    back in time, and sending is worth nothing.
    """
    count = len(devices)
    energy_j, link_bps = _each(energy_j, count), _each(link_bps, count)
    backlog_bps = _each(backlog_bits, count) / frame_s
    whole_frame_j = _each(radio_w, count) * frame_s
    radio_share = np.divide(
        energy_j, whole_frame_j, out=np.ones(count), where=energy_j < whole_frame_j
    )
    cap_bps, fog_s_per_bps = np.minimum(link_bps * radio_share, backlog_bps), None
    if fog_s_per_bit is not None:
        fog_s_per_bps = _each(fog_s_per_bit, count) * frame_s
        too_late = fog_s_per_bps == math.inf
        cap_bps[too_late] = fog_s_per_bps[too_late] = 0
    return Problem(
        devices=tuple(devices),
        airtime=float(airtime),
        weight=_each(weight, count),
        local_bps=np.minimum(_each(local_bps, count), backlog_bps),
        cap_bps=cap_bps,
        scale_bps=link_bps,
        # No share exceeds 1, so the SNR always sits at its cap and the rate is linear in airtime.
        snr_airtime=_each(_UNIT_SNR, count),
        snr_max=_each(_UNIT_SNR, count),
        gain=_each(gain, count),
        energy_j=energy_j,
        channels=tuple(channels) if len(channels) > 1 else (),
        fog_room_s=fog_room_s,
        fog_s_per_bps=fog_s_per_bps,
    )


def fog_work_s(problem: Problem, airtime: Floats) -> float:
    """The room that devices take if they send in these shares of the frame."""
    if problem.fog_s_per_bps is None:
        return 0.0
    snr = np.divide(problem.snr_airtime, airtime, out=np.zeros(len(airtime)), where=airtime > 0)
    rates_bps = problem.scale_bps * airtime * np.log1p(np.minimum(snr, problem.snr_max))
    return float(problem.fog_s_per_bps @ np.minimum(problem.cap_bps, rates_bps))


def _each(value: ArrayLike, count: int) -> Floats:
    """A fresh contiguous array, the one layout that the solver is compiled for."""
    array = np.empty(count)
    array[:] = value
    return array
