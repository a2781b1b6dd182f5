"""The fog as a second limit, against SciPy's linear programs and against brute force."""

import math
from dataclasses import replace

import numpy as np
import pytest
import reference
from awkward_frames import fog_frames
from scipy.optimize import LinearConstraint, linprog, milp, minimize_scalar

from edgerig_gateway.offloading.baselines import AllOffload, CoordinateDescent, Exhaustive
from edgerig_gateway.offloading.contract import SharedChannel
from edgerig_gateway.offloading.exact import Exact
from edgerig_gateway.offloading.problems import linear_problem
from edgerig_gateway.offloading.scoring import NoNetwork
from edgerig_gateway.offloading.solver import slice_for
from edgerig_protocol.errors import InputError


def channels_of(problem):
    return problem.channels or [SharedChannel(0, problem.airtime, np.arange(len(problem.devices)))]


def check_decision(problem, decision):
    """It fits both limits, and is worth what it says."""
    rates = np.array([reference.rate_bps(problem, *each) for each in enumerate(decision.airtime)])
    assert (decision.airtime >= 0).all()
    assert not decision.airtime[~decision.offload].any()
    assert all(decision.airtime[members].sum() <= most for _, most, members in channels_of(problem))
    assert problem.fog_s_per_bps @ rates <= problem.fog_room_s * (1 + 1e-12)
    worth = problem.weight @ np.where(decision.offload, rates, problem.local_bps)
    assert decision.utility_bps == pytest.approx(worth, rel=1e-9)
    assert decision.utility_bps <= decision.bound_bps
    return problem.fog_s_per_bps @ rates > problem.fog_room_s * (1 - 1e-6)


def linear_rows(problem):
    """For the part of its most that each linear board sends: that most, and rows that sum to 1."""
    airtime = np.empty(len(problem.devices))
    for _, most, members in channels_of(problem):
        airtime[members] = most
    most_bps = np.minimum(problem.cap_bps, problem.scale_bps * airtime)
    if not problem.fog_room_s:
        most_bps[problem.fog_s_per_bps > 0] = 0
    shares = most_bps / np.maximum(problem.scale_bps * airtime, 1e-300)
    rows = [shares * np.isin(np.arange(len(shares)), c.members) for c in channels_of(problem)]
    return most_bps, np.array([*rows, most_bps * problem.fog_s_per_bps / (problem.fog_room_s or 1)])


def most_of(worths, rows):
    scale = np.abs(worths).max() or 1
    return -scale * linprog(-worths / scale, rows, np.ones(len(rows)), bounds=(0, 1)).fun


def test_slicing_and_the_dual_bound_equal_linear_programs():
    rng, full = np.random.default_rng(0), 0
    for problem in fog_frames(seed=1, count=150, fewest=1, most=40, linear=True):
        offload = rng.random(len(problem.devices)) < 0.7
        decision, (most_bps, rows) = slice_for(problem, offload), linear_rows(problem)
        full += check_decision(problem, decision)
        sent, local = problem.weight * most_bps, problem.weight * problem.local_bps
        best = most_of(sent * offload, rows) + local[~offload].sum()
        assert decision.utility_bps == pytest.approx(best, rel=1e-6)
        assert decision.bound_bps == pytest.approx(most_of(sent - local, rows) + local.sum(), 1e-6)
    assert full > 40


def test_exact_equals_an_integer_program_of_thirty_devices():
    exact = Exact()
    for problem in fog_frames(seed=2, count=25, fewest=20, most=30, linear=True):
        (most_bps, rows), count = linear_rows(problem), len(problem.devices)
        worths = np.concatenate([problem.weight * most_bps, -problem.weight * problem.local_bps])
        limits = [
            LinearConstraint(np.hstack([rows, 0 * rows]), ub=1),
            LinearConstraint(np.hstack([np.eye(count), -np.eye(count)]), ub=0),
        ]
        whole, options = np.repeat([0, 1], count), {"mip_rel_gap": 1e-9}
        found = milp(-worths, integrality=whole, bounds=(0, 1), constraints=limits, options=options)
        best = problem.weight @ problem.local_bps - found.fun
        assert exact.decide(problem).utility_bps == pytest.approx(best, rel=1e-6)


def test_curved_rates_meet_the_least_bound_that_scipy_finds():
    """At any price, the airtime's optimum for the discounted weights bounds the true one."""
    for problem in fog_frames(seed=3, count=12, fewest=2, most=4):
        problem = replace(problem, channels=(), weight=np.maximum(problem.weight, 0.5))
        offload = np.full(len(problem.devices), True)
        top = max(problem.weight / np.maximum(problem.fog_s_per_bps, 1e-7))

        def bound(part, problem=problem, offload=offload, top=top):
            weight = np.maximum(problem.weight - part * top * problem.fog_s_per_bps, 0)
            unlimited = replace(problem, weight=weight, fog_room_s=math.inf)
            return part * top * problem.fog_room_s + slice_for(unlimited, offload).utility_bps

        least = minimize_scalar(bound, bounds=(0, 1), options={"xatol": 1e-10}).fun
        decision = slice_for(problem, offload)
        check_decision(problem, decision)
        assert decision.utility_bps == pytest.approx(min(least, bound(0), bound(1)), rel=1e-5)


def test_exact_equals_trying_every_decision_and_no_policy_beats_it():
    exact, exhaustive, full, branched = Exact(), Exhaustive(), 0, 0
    others = CoordinateDescent(), NoNetwork(), AllOffload()
    for problem in fog_frames(seed=4, count=500, fewest=1, most=8):
        decision, optimum = exact.decide(problem), exhaustive.decide(problem).utility_bps
        full += check_decision(problem, decision)
        assert decision.utility_bps == pytest.approx(optimum, rel=3e-9)
        assert optimum <= decision.bound_bps <= optimum * (1 + 4e-9) + 1e-6
        branched += decision.candidates > len(channels_of(problem))
        for other in (policy.decide(problem) for policy in others):
            check_decision(problem, other)
            assert other.utility_bps <= decision.bound_bps
            assert optimum <= other.bound_bps
    assert full > 150
    assert branched > 50


def test_a_fog_that_the_decision_does_not_fill_changes_nothing():
    exact = Exact()
    for problem in fog_frames(seed=5, count=100, fewest=2, most=12):
        unlimited = exact.decide(replace(problem, fog_room_s=math.inf))
        rates = [reference.rate_bps(problem, *each) for each in enumerate(unlimited.airtime)]
        roomy = exact.decide(replace(problem, fog_room_s=1.001 * problem.fog_s_per_bps @ rates))
        assert roomy.airtime.tolist() == unlimited.airtime.tolist()
        assert (roomy.utility_bps, roomy.bound_bps) == (unlimited.utility_bps, unlimited.bound_bps)


def boards(local_bps, fog_room_s, fog_s_per_bit=1e-3):
    """Each has 1,000 bits, which take a hundredth of the airtime and a second of the fog."""
    return linear_problem(
        devices=[str(index) for index in range(len(local_bps))],
        frame_s=1.0,
        airtime=1.0,
        weight=1.0,
        gain=1e-8,
        energy_j=1.0,
        backlog_bits=1000,
        local_bps=local_bps,
        link_bps=1e5,
        radio_w=1.0,
        fog_room_s=fog_room_s,
        fog_s_per_bit=fog_s_per_bit,
    )


@pytest.mark.parametrize("policy", [Exact, NoNetwork])
def test_the_room_goes_to_the_devices_that_can_compute_least(policy):
    # The example in docs/exact.md.
    decision = policy().decide(boards([700, 100, 400], fog_room_s=1.5))
    assert decision.airtime == pytest.approx([0, 0.01, 0.005])
    assert decision.utility_bps == pytest.approx(700 + 1000 + 500)


@pytest.mark.parametrize("policy", [Exact, NoNetwork])
def test_equal_devices_are_served_in_turn(policy):
    decision = policy().decide(boards([600] * 50, fog_room_s=10.5))
    assert decision.offload.sum() == 10
    assert decision.utility_bps == pytest.approx(10 * 1000 + 40 * 600)


def test_the_bound_is_tight_when_an_equally_good_slicing_fits_the_room():
    # The airtime carries one backlog. Only the first device's is too much for the fog.
    problem = replace(boards([0, 0], 1.5, fog_s_per_bit=[2e-3, 1e-3]), airtime=0.01)
    decision = slice_for(problem, np.full(2, True))
    check_decision(problem, decision)
    assert (decision.utility_bps, decision.bound_bps) == pytest.approx((1000, 1000))


def test_work_that_cannot_be_in_time_is_worth_nothing():
    decision = Exact().decide(boards([1, 1], math.inf, fog_s_per_bit=[math.inf, 1e-3]))
    assert decision.offload.tolist() == [False, True]


@pytest.mark.parametrize(
    ("room_s", "fog_s_per_bit"), [(-1, 1e-3), (math.nan, 1e-3), (1, -1), (1, math.nan)]
)
def test_an_impossible_fog_is_refused(room_s, fog_s_per_bit):
    with pytest.raises(InputError):
        Exact().decide(boards([1, 1], room_s, fog_s_per_bit))
