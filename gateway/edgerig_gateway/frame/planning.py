"""From the policy's answer to grants."""

from copy import deepcopy
from dataclasses import dataclass, fields, replace
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np

from edgerig_gateway.devices.orders import ANY_WORKER, Order
from edgerig_gateway.frame.answers import BadAnswer, FullPlan, read_answer, whole_devices
from edgerig_gateway.frame.capacity import Sending
from edgerig_gateway.frame.observing import Situation
from edgerig_gateway.offloading.contract import (
    Bools,
    Floats,
    FrameOutcome,
    LearningPolicy,
    Observation,
    Policy,
    Problem,
)
from edgerig_gateway.offloading.problems import fog_work_s, linear_problem
from edgerig_gateway.offloading.solver import Solver, slice_for
from edgerig_gateway.settings import GatewaySettings
from edgerig_protocol.tuples import make
from edgerig_recording.device_rows import GrantRow

_SLACK = 1e-6
_PROBLEM_FIELDS = attrgetter(*(each.name for each in fields(Problem)))
_PLAIN_ORDER = Order().columns()


@dataclass(frozen=True, slots=True)
class Planned:
    """A plan with its airtime, and what is predicted of it for each device."""

    plan: FullPlan
    offload: Bools
    airtime: Floats
    sending: Sending
    sent_bps: Floats
    done_bps: Floats  # sent and computed
    energy_j: Floats
    utility_bps: float
    candidates: int
    # It is one of the decisions of the frame's problem, so that problem's optimum bounds it.
    comparable: bool


def decide(
    policy: Policy, situation: Situation, outcome: FrameOutcome | None = None
) -> Planned | BadAnswer:
    """Ask any policy. The utility is worked out here, from what the policy cannot change."""
    seen = situation.seen
    if outcome and isinstance(policy, LearningPolicy):
        policy.on_outcome(outcome)
    if isinstance(policy, Solver):
        decision = policy.decide(seen)
        plan = whole_devices(decision.offload, seen)
        return _planned(situation, plan, decision.airtime, decision.candidates)
    answer = policy.decide(replace(seen, problem=_copied(seen.problem)))
    try:
        return _planned(situation, read_answer(answer, seen, situation.worker_names))
    except BadAnswer as fault:
        return fault


def _copied(problem: Problem) -> Problem:
    """For a policy that may write to its arrays."""
    given = _PROBLEM_FIELDS(problem)
    values: list[Any] = [it.copy() if type(it) is np.ndarray else it for it in given]
    copy = Problem(*values)
    return replace(copy, channels=deepcopy(copy.channels)) if copy.channels else copy


def _planned(
    situation: Situation, plan: FullPlan, sliced: Floats | None = None, candidates: int = 1
) -> Planned:
    seen, capacity, shares = situation.seen, situation.capacity, plan.shares
    offload = np.asarray(shares.any(axis=1))
    comparable = (
        not any(plan.clock_hz) and (shares == offload[:, None] * seen.by_kind.present).all()
    )
    sending, problem = situation.all_sent, seen.problem
    if not comparable:
        sending = capacity.sending(shares)
        problem = _sending_problem(situation, sending)
    airtime = plan.airtime
    if airtime is None:
        sliced = slice_for(problem, offload).airtime if sliced is None else sliced
        airtime = _with_spare(situation, sending, problem, offload, np.where(offload, sliced, 0.0))
    sent_bps = np.minimum(problem.cap_bps, sending.link_bps * airtime)
    radio_j = sent_bps * seen.frame_s * seen.radio_w / np.maximum(sending.link_bps, 1e-9)
    # A plan's own airtime may overfill the fog. Each sender then loses the same part.
    work_s = fog_work_s(problem, airtime)
    returned_bps = sent_bps * (problem.fog_room_s / work_s if work_s > problem.fog_room_s else 1)
    kept = situation.all_kept
    kept_bps, paid_bps, paid_j = np.where(offload, 0.0, (kept.bps, kept.paid_bps, kept.paid_j))
    if not comparable:
        kept = capacity.computing(1 - shares, np.maximum(seen.energy_j - radio_j, 0), plan.clock_hz)
        kept_bps, paid_bps, paid_j = kept.bps, kept.paid_bps, kept.paid_j
    sent_share = _paid_share(seen, shares, radio_j)
    return Planned(
        plan=plan,
        offload=offload,
        airtime=airtime,
        sending=sending,
        sent_bps=sent_bps,
        done_bps=sent_share * returned_bps + paid_bps,
        energy_j=sent_share * radio_j + paid_j + seen.control_s * seen.radio_w,
        utility_bps=float(sending.weight @ returned_bps + kept.weight @ kept_bps),
        candidates=int(candidates),
        comparable=bool(comparable),
    )


def _paid_share(seen: Observation, shares: Floats, radio_j: Floats) -> Floats | float:
    """The part of its planned sending that each device can be expected to pay for.

    One that is short of energy saves up for a whole body, so that much of its store stays there.
    """
    is_short = (radio_j > 0) & (radio_j >= seen.energy_j * (1 - _SLACK))
    if not is_short.any():
        return 1.0
    body_j = seen.by_kind.task_air_s.max(axis=1, where=shares > 0, initial=0) * seen.radio_w
    saved_j = np.minimum(np.fmax(seen.energy_j - seen.income_j, 0), body_j)
    unpaid: Floats = np.divide(saved_j, seen.energy_j, out=np.zeros(len(radio_j)), where=is_short)
    return 1 - unpaid


def _sending_problem(situation: Situation, sending: Sending) -> Problem:
    """For slicing the airtime among the parts of the demand that are to be sent."""
    seen = situation.seen
    return linear_problem(
        devices=seen.devices,
        frame_s=seen.frame_s,
        airtime=seen.airtime,
        channels=seen.channels,
        weight=sending.weight,
        gain=seen.gain,
        energy_j=seen.energy_j,
        backlog_bits=sending.mix.bits,
        local_bps=0.0,
        link_bps=sending.link_bps,
        radio_w=seen.radio_w,
        fog_room_s=seen.fog_room_s,
        fog_s_per_bit=sending.fog_s_per_bit,
    )


def _with_spare(
    situation: Situation, sending: Sending, problem: Problem, offload: Bools, airtime: Floats
) -> Floats:
    """More tasks may come than are expected, so senders share the airtime that is left over.

    Each gets it in proportion to the airtime of its demand and one task more. One that is held
    back by the fog gets none, since it would use it to send what the fog has no room for.
    """
    takes = offload & situation.roster.starts_on_arrival & (sending.link_bps > 0)
    if not takes.any():
        return airtime
    if fog_work_s(problem, airtime) >= problem.fog_room_s * (1 - _SLACK):
        takes &= sending.link_bps * airtime >= problem.cap_bps * (1 - _SLACK)
    bits = sending.mix.bits + sending.mix.task_bits
    needs = np.divide(bits, sending.link_bps, out=np.zeros(len(bits)), where=takes)
    airtime = airtime.copy()
    for _, usable, members in situation.seen.channels:
        if total := needs[members].sum():
            spare = max(0.0, usable - float(airtime[members].sum()))
            airtime[members] += spare * needs[members] / total
    return airtime


def grant_rows(settings: GatewaySettings, situation: Situation, planned: Planned) -> list[GrantRow]:
    """A channel's slots follow one another from the control period's end, urgent devices first."""
    seen, shares, sending = situation.seen, planned.airtime, planned.sending
    slots = np.zeros((3, len(shares)), np.int64)
    starts_us, lengths_us, sizes = slots
    for _, _, members in seen.channels:
        order = members[(-sending.mix.weight[members]).argsort(kind="stable")]
        ends_us = np.floor(shares[order].cumsum() * settings.frame_us)
        starts_us[order[1:]] = ends_us[:-1]
        lengths_us[order] = ends_us - starts_us[order]
    if settings.channel.access == "contend":  # all may start at once
        starts_us[:] = 0
    starts_us += settings.slots_us
    # Rounded up, or a slot for exactly the backlog would leave its last byte behind.
    sizes[:] = np.ceil(sending.slot_bps * shares * settings.frame_s / 8 - _SLACK).clip(0, 2**32 - 1)
    own_slots = np.where(planned.offload, slots, np.array(None))
    columns = (
        planned.offload,
        shares,
        *own_slots,
        sending.link_bps,
        planned.done_bps,
        planned.energy_j,
    )
    rows = zip(repeat(seen.frame), seen.devices, *(column.tolist() for column in columns))
    orders = _order_columns(situation, planned)
    return [make(GrantRow, row + order) for row, order in zip(rows, orders, strict=True)]


def _order_columns(situation: Situation, planned: Planned) -> list[tuple[object, ...]]:
    """Each in the order of its device's own kinds, without what a grant means by default."""
    plan = planned.plan
    orders: list[tuple[object, ...]] = []
    if planned.comparable and plan.targets is None:
        return [_PLAIN_ORDER] * len(situation.roster.columns)
    for device, (columns, own) in enumerate(
        zip(situation.roster.columns, plan.shares.tolist(), strict=True)
    ):
        shares, clock_hz = tuple([own[column] for column in columns]), plan.clock_hz[device]
        targets = tuple(plan.targets[device, columns]) if plan.targets is not None else ()
        if not any(shares) or set(targets) == {ANY_WORKER}:
            targets = ()
        if not any(shares) or min(shares) == 1:
            shares = ()
        is_plain = not (shares or targets or clock_hz)
        orders.append(_PLAIN_ORDER if is_plain else Order(shares, targets, clock_hz).columns())
    return orders


def sent_bytes(situation: Situation, planned: Planned) -> dict[str, float]:
    """The bodies and results that each device is predicted to put on the air."""
    seen, mix = situation.seen, planned.sending.mix
    sizes = planned.sent_bps * seen.frame_s / 8 * (1 + mix.result_bits / mix.task_bits)
    return dict(zip(seen.devices, sizes.tolist(), strict=True))
