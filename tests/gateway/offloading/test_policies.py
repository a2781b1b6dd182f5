"""What every policy must keep to, and what sets each baseline apart."""

import math

import numpy as np
import pytest
import reference
from awkward_frames import awkward_frames

from edgerig.plugins.policies import make_policy
from edgerig_gateway.offloading.frames import paper_frames
from edgerig_gateway.offloading.problems import PaperConstants, linear_problem, paper_problem
from edgerig_gateway.registry import POLICIES
from edgerig_protocol.errors import InputError

SOLVERS = [name for name, method in POLICIES.items() if method.solves]


@pytest.fixture(scope="module")
def solved():
    exhaustive = make_policy("exhaustive")
    problems = awkward_frames(seed=6, count=300, fewest=1, most=10)
    return [(problem, exhaustive.decide(problem).utility_bps) for problem in problems]


@pytest.mark.parametrize("name", SOLVERS)
def test_a_decision_fits_the_airtime_is_worth_what_it_says_and_bounds_the_optimum(name, solved):
    policy = make_policy(name)
    for problem, optimum in solved:
        decision = policy.decide(problem)
        assert max(decision.airtime.sum(), math.fsum(decision.airtime)) <= problem.airtime
        assert decision.airtime.min() >= 0
        assert not decision.airtime[~decision.offload].any()
        worth = reference.utility_bps(problem, decision.offload, decision.airtime)
        assert decision.utility_bps == pytest.approx(worth, rel=1e-12)
        assert decision.bound_bps >= max(optimum, decision.utility_bps)


@pytest.mark.parametrize("name", SOLVERS)
def test_a_frame_with_no_devices_is_worth_nothing(name):
    decision = make_policy(name).decide(
        paper_problem(PaperConstants(), gain=[], energy_j=0, weight=1)
    )
    assert (decision.utility_bps, decision.bound_bps, len(decision.offload)) == (0, 0, 0)


def test_the_slicing_of_any_decision_is_as_good_as_scipys():
    random = make_policy("random")
    for problem in awkward_frames(seed=7, count=400, fewest=1, most=30):
        decision = random.decide(problem)
        shares = reference.slicing(problem, decision.offload, tolerance=1e-10)
        best = reference.utility_bps(problem, decision.offload, shares)
        assert decision.utility_bps == pytest.approx(best, rel=1e-8)


def test_the_two_reference_slicings_agree():
    problem, offload = next(paper_frames(30, seed=0)), np.arange(30) % 3 > 0
    np.testing.assert_allclose(
        reference.vectorised_slicing(problem, offload), reference.slicing(problem, offload), 1e-6
    )


def test_one_device_has_the_rates_of_the_papers_equations():
    problem = paper_problem(PaperConstants(), gain=[3e-3], energy_j=1e-6, weight=0.5)
    # (1e-6 / 1e-27)^(1/3) / 100, and 20e6 / 1.2 × log2(1 + 3).
    assert make_policy("all-local").decide(problem).utility_bps == pytest.approx(0.5 * 1e5)
    assert make_policy("all-offload").decide(problem).utility_bps == pytest.approx(0.5 * 40e6 / 1.2)


def test_a_linear_board_sends_until_its_energy_its_backlog_or_the_airtime_ends():
    problem = linear_problem(
        devices=["energy", "backlog", "airtime"],
        frame_s=2.0,
        airtime=0.5,
        weight=1.0,
        gain=1e-8,
        energy_j=[0.16, 9, 9],
        backlog_bits=[9e9, 1e6, 9e9],
        local_bps=0,
        link_bps=[3e6, 2e6, 1e6],
        radio_w=0.8,
    )
    decision = make_policy("exact").decide(problem)
    assert decision.airtime == pytest.approx([0.1, 0.25, 0.15])
    assert decision.utility_bps == pytest.approx(0.3e6 + 0.5e6 + 0.15e6)


def test_no_single_switch_improves_on_coordinate_descent():
    descent = make_policy("coordinate-descent")
    for problem in awkward_frames(seed=8, count=25, fewest=3, most=8):
        decision = descent.decide(problem)
        for switched in decision.offload ^ np.eye(len(problem.devices), dtype=bool):
            worth = reference.utility_bps(problem, switched, reference.slicing(problem, switched))
            assert worth <= decision.utility_bps * (1 + 1e-8)


def test_random_tosses_fair_coins_that_its_seed_repeats():
    problem = next(paper_frames(2000, seed=0))
    first, again, other = (make_policy("random", seed=n).decide(problem) for n in (1, 1, 2))
    assert first.offload.tolist() == again.offload.tolist() != other.offload.tolist()
    assert 900 < first.offload.sum() < 1100


@pytest.mark.parametrize(
    ("name", "most"), [("exhaustive", 16), ("coordinate-descent", 300), ("irao-asy", 300)]
)
def test_a_fleet_past_a_policys_limit_is_refused(name, most):
    with pytest.raises(InputError, match=f"at most {most} devices, not {most + 1}"):
        make_policy(name).decide(next(paper_frames(most + 1, seed=0)))


@pytest.mark.parametrize("column", ["gain", "energy_j", "weight", "backlog_bits"])
@pytest.mark.parametrize("bad", [math.nan, -1.0])
def test_an_impossible_number_is_refused_with_its_device(column, bad):
    numbers = {"gain": [1e-6, 1e-6], "energy_j": 1e-5, "weight": 1.0, column: [1e-6, bad]}
    with pytest.raises(InputError, match="device 'attic'"):
        make_policy("exact").decide(
            paper_problem(PaperConstants(), devices=["a", "attic"], **numbers)
        )


def test_strongest_first_offloads_in_order_of_signal_until_the_airtime_is_used():
    # Each backlog takes 0.2 of the frame, so 0.3 holds one whole and half of a second.
    problem = linear_problem(
        devices=["weak", "middle", "idle", "strong"],
        frame_s=1,
        airtime=0.3,
        weight=[1, 0.5, 1, 1],
        gain=[1e-9, 1e-8, 1e-6, 1e-7],
        energy_j=1,
        backlog_bits=[2e5, 2e5, 0, 2e5],
        local_bps=1e3,
        link_bps=1e6,
        radio_w=0.5,
    )
    decision = make_policy("strongest-first").decide(problem)
    assert decision.offload.tolist() == [False, True, False, True]
    assert decision.airtime.tolist() == pytest.approx([0, 0.1, 0, 0.2])
