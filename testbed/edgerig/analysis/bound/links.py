"""The least that a device's bytes can cost in each frame, on either kind of link."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from edgerig.analysis.bound.world import Ints, Links
from edgerig.world.members import DeviceSpec
from edgerig.world.radio.channels import PlayedChannel
from edgerig.world.radio.link import TIMEOUTS_US, WifiLink, stretch
from edgerig_gateway.devices import prediction, wifi
from edgerig_gateway.devices.achieved_rates import MOST_FACTOR
from edgerig_gateway.devices.session import SMOOTHING_DB
from edgerig_gateway.frame.loop import MOST_OVERRUNS
from edgerig_gateway.network import ONLY_CHANNEL
from edgerig_gateway.offloading.contract import Bools, Floats
from edgerig_gateway.settings import Channel
from edgerig_protocol.messages import MAX_BODY_BYTES

_LEVELS_DBM = np.arange(-127, 0.5, 0.5)  # as the WiFi model rounds them
_MOST_SEGMENTS = 32  # more than fit one turn on the air
_SYMBOL_ROUNDING = 0.99  # sizes between those that are tried may fill their last symbol better


class Sizes(NamedTuple):
    """Of one device's tasks, in bytes."""

    body: int  # the largest
    result: int  # the largest
    usual: int  # what the gateway predicts fixed costs for


@dataclass(frozen=True)
class LinkRules:
    channel: Channel
    other_load: float
    frame_s: float
    slotted: bool
    capacity_j: float
    grant_overlap_s: float
    slack_s: float
    may_renew: bool  # a decision can be late, so that an earlier grant holds again


class _TurnCosts(NamedTuple):
    """At each level, the least seconds on the air at that level or any lower one."""

    byte_s: Floats  # for a byte of the device's own chunks
    answer_s: Floats  # for the shortest result
    pace_s: Floats  # for a byte in a turn of any length, with no backoff


def device_link(
    rules: LinkRules,
    device: DeviceSpec,
    place: int,
    rssi_dbm: Sequence[float | None],
    sizes: Sizes,
    heard: Bools,
) -> Links:
    """One device's row of each table. `heard` is where its report and grant surely arrive."""
    frames, radio_w = len(rssi_dbm), device.settings.board.radio_w
    granted_s, control_s = _predicted(rules, device, rssi_dbm, sizes)
    channel = np.full(frames, ONLY_CHANNEL)
    if track := device.track:
        channel = np.array([track.site(frame * rules.frame_s).channel for frame in range(frames)])
    if rules.may_renew:
        granted_s, control_s = _recent_least(granted_s), _recent_least(control_s)
        moved = _recent_least(1.0 * channel) != -_recent_least(-1.0 * channel)
        channel = np.where(moved, -1 - place, channel)  # it may hold a share of its old channel

    chunk_bytes = min(sizes.body, MAX_BODY_BYTES) + sizes.result
    true_s, air_s, pace_s, medium = granted_s, granted_s, granted_s, np.full(frames, -1)
    if device.link:
        true_s, air_s, pace_s, medium = _on_wifi(rules, device, device.link, frames, sizes)

    # A grant of t seconds carries t / granted_s bytes at most. A device also stops once its chunks
    # have really taken t, but it ends the chunk that it has begun. Up to `cheap_bytes`, the first
    # limit is the tighter one. A device that sends was heard, so it took `control_s` too.
    usable, slower = np.isfinite(granted_s), true_s > granted_s
    ratio = np.divide(granted_s, true_s, out=np.zeros(frames), where=slower)
    cheap_bytes = np.where(slower, chunk_bytes / (1 - ratio), 0)
    byte_s = np.maximum(granted_s, true_s)
    unsure_s = np.divide(control_s * ~heard, cheap_bytes, out=np.zeros(frames), where=slower)

    byte_j = np.where(usable, air_s, 0) * radio_w
    if device.link:  # it checks its store against the predicted energy, and pays the real one
        slot_j = rules.channel.airtime * rules.frame_s * radio_w
        debt_j = chunk_bytes * byte_j + rules.slotted * slot_j
    elif rules.slotted:
        debt_j = sizes.result * byte_j
    else:
        body_s = np.minimum(chunk_bytes * air_s, rules.channel.airtime * rules.frame_s)
        debt_j = (usable * body_s * radio_w + sizes.result * byte_j - rules.capacity_j).clip(0)
    return Links(
        channel=channel,
        byte_s=byte_s,
        cheap_bytes=cheap_bytes,
        cheap_byte_s=np.minimum(granted_s + unsure_s, byte_s),
        free_bytes=usable * (1 + 1e-6 / granted_s),  # grants are in whole bytes and microseconds
        byte_j=byte_j,
        debt_j=debt_j,
        control_s=heard * control_s,
        control_j=heard * control_s * radio_w,
        pace_s=pace_s,
        medium=medium,
    )


def _predicted(
    rules: LinkRules, device: DeviceSpec, rssi_dbm: Sequence[float | None], sizes: Sizes
) -> tuple[Floats, Floats]:
    """The least airtime that the gateway can reckon for a byte, and for a report and its grant.

    On WiFi it smooths the RSSI and corrects the rate, both by what it happened to hear.
    """
    on_wifi = rules.channel.link == "wifi"
    offsets_db = np.arange(-SMOOTHING_DB, SMOOTHING_DB + 0.5, 0.5).tolist() if on_wifi else [0]
    factor = MOST_FACTOR if on_wifi else 1

    @cache
    def least(reported_dbm: float | None) -> tuple[float, float]:
        levels = [None] if reported_dbm is None else [reported_dbm + by for by in offsets_db]
        board = device.settings.board
        links = [prediction.predict(rules.channel, board, level, sizes.usual) for level in levels]
        task_bytes = sizes.body + sizes.result  # fixed costs weigh least on the largest
        bps = factor * max(each.wire_bps / (1 + each.overhead_bytes / task_bytes) for each in links)
        return 8 / bps if bps >= 1 else math.inf, min(each.control_s for each in links)

    byte_s, control_s = np.array([least(each) for each in rssi_dbm]).T
    return byte_s, control_s


def _recent_least(values: Floats) -> Floats:
    """Over each frame and those before it whose grant it can renew."""
    padded = np.pad(values, (MOST_OVERRUNS, 0), "edge")
    return np.asarray(np.lib.stride_tricks.sliding_window_view(padded, MOST_OVERRUNS + 1).min(1))


def _on_wifi(
    rules: LinkRules, device: DeviceSpec, link: WifiLink, frames: int, sizes: Sizes
) -> tuple[Floats, Floats, Floats, Ints]:
    """A byte's time for its sender, the part of that which costs energy, its time on the channel,
    and that channel. Each takes the best moment of the true signal."""
    chunk_bytes, frame_s = min(sizes.body, MAX_BODY_BYTES), rules.frame_s
    longest = max(
        chunk_bytes + prediction.CHUNK_HEADER_BYTES, sizes.result + prediction.RESULT_BYTES
    )
    costs = _turn_costs(link.wifi, min(longest, _MOST_SEGMENTS * wifi.SEGMENT_BYTES))
    slowest_s = costs.byte_s[np.isfinite(costs.byte_s)].max(initial=0)
    # A chunk that lasts longer than this has already taken more than is reckoned here.
    tail_s = min((chunk_bytes + sizes.result) * slowest_s, frames * frame_s)
    reach_s = frame_s + rules.grant_overlap_s + tail_s

    played = isinstance(link.channel, PlayedChannel)  # it holds still for a whole frame
    step_us = round(frame_s * 1e6) if played else link.channel.step_us
    count = math.ceil((frames * frame_s + reach_s + rules.slack_s) * 1e6 / step_us) + 1
    states = [link.channel.at(step * step_us)[1:] for step in range(count)]
    levels = np.round(2 * (np.array(states) - _LEVELS_DBM[0])).clip(0, len(_LEVELS_DBM) - 1)
    now, highest = levels[:, 0].astype(int), levels.max(axis=1).astype(int)

    def spans(length_s: float) -> list[slice]:
        starts_s = np.arange(frames) * frame_s
        ends_s = (starts_s - rules.slack_s).clip(0), starts_s + length_s + rules.slack_s
        firsts, lasts = ((each * 1e6 // step_us).astype(int).tolist() for each in ends_s)
        return [slice(first, last + 1) for first, last in zip(firsts, lasts, strict=True)]

    best = np.array([highest[span].max() for span in spans(reach_s)])
    byte_s, fixed_bytes = costs.byte_s[best], prediction.CHUNK_HEADER_BYTES
    if sizes.result:
        air_s = byte_s * (1 + (fixed_bytes + prediction.RESULT_BYTES) / (sizes.body + sizes.result))
    else:
        air_s = byte_s + (fixed_bytes * byte_s + costs.answer_s[best]) / sizes.body
    slower = stretch(rules.other_load)
    true_s = air_s * slower

    # In an outage, a device pays for the turns that fail. It then waits for a better signal, or
    # gives up paying for a chunk that may still get through.
    failed_us = wifi.ACCESS_US + link.wifi.burst(-math.inf, 0, fixed_bytes).total_us
    failed_s = failed_us / 1e6 / (chunk_bytes + sizes.result)
    in_outage_s = min(costs.byte_s[highest.max()] + failed_s, (len(TIMEOUTS_US) + 1) * failed_s)
    fails = np.array([math.isinf(costs.byte_s[now[span].min()]) for span in spans(reach_s)])
    air_s = np.where(fails, np.minimum(air_s, in_outage_s), air_s)

    pace_s = slower * costs.pace_s[[highest[span].max() for span in spans(frame_s)]]
    return true_s, air_s, pace_s, _media(device, frames, frame_s, rules.slack_s + step_us / 1e6)


def _media(device: DeviceSpec, frames: int, frame_s: float, slack_s: float) -> Ints:
    """Each frame's channel, or -1 if the device changes it."""
    if (track := device.track) is None:
        return np.full(frames, ONLY_CHANNEL)
    media = []
    for frame in range(frames):
        begin_s, end_s = max(frame * frame_s - slack_s, 0), (frame + 1) * frame_s + slack_s
        channel = track.site(begin_s).channel
        stays = all(each.new.channel == channel for each in track.handovers(begin_s, end_s))
        media.append(channel if stays else -1)
    return np.array(media)


@lru_cache(256)
def _turn_costs(model: wifi.BoardWifi, longest_bytes: int) -> _TurnCosts:
    whole = [wifi.SEGMENT_BYTES * count for count in range(1, _MOST_SEGMENTS + 1)]
    own = [*(size for size in whole if size < longest_bytes), longest_bytes]

    @cache
    def at(level_dbm: float, mcs: int) -> tuple[float, float, float]:
        answer = model.burst(level_dbm, mcs, prediction.RESULT_BYTES)
        if not answer.size_bytes:
            return math.inf, math.inf, math.inf

        def byte_us(wait_us: float, sizes: Sequence[int]) -> float:
            bursts = (model.burst(level_dbm, mcs, size) for size in sizes)
            return min((wait_us + each.total_us) / each.size_bytes for each in bursts)

        answer_us = wifi.ACCESS_US + answer.total_us
        return byte_us(wifi.ACCESS_US, own), answer_us, byte_us(wifi.AIFS_US, whole)

    table_us = np.array([at(*model.steps(level, level)) for level in _LEVELS_DBM.tolist()])
    return _TurnCosts(*(_SYMBOL_ROUNDING * np.minimum.accumulate(table_us) / 1e6).T)
