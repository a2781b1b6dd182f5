"""The shipped int8 policy. benchmarks/optimality.py has the same figures on many more frames."""

from dataclasses import fields, replace
from itertools import islice

import numpy as np
import pytest
from droo import droo_frames

from edgerig.plugins.policies import make_policy
from edgerig_gateway.offloading.contract import Problem
from edgerig_gateway.offloading.frames import paper_frames
from edgerig_gateway.offloading.scoring import NoNetwork, optima_bps, optimality
from edgerig_trainer.frames import wide_frames

TARGETS = [(10, 0.995), (30, 0.995), (100, 0.995), (1000, 0.99)]


@pytest.mark.parametrize("capped", [False, True])
@pytest.mark.parametrize(("devices", "target"), TARGETS)
def test_irao_is_near_the_optimum_in_the_papers_setting(devices, target, capped):
    problems = list(islice(paper_frames(devices, seed=11, capped=capped), 100))
    ratios = optimality(make_policy("irao"), problems, optima_bps(problems))
    assert target <= ratios.mean() <= ratios.max() <= 1


def test_irao_is_near_the_optima_that_droo_published(shared):
    problems, optima = droo_frames(shared / "data/droo")
    assert optimality(make_policy("irao"), problems, optima).mean() >= 0.99


def test_the_network_loses_less_than_a_rule_on_the_same_features():
    problems = list(islice(wide_frames(seed=12), 1500))
    optima = optima_bps(problems)
    network, rule = (
        optimality(each, problems, optima) for each in (make_policy("irao"), NoNetwork())
    )
    assert 1 - network.mean() < 0.7 * (1 - rule.mean())


def test_the_order_of_the_devices_changes_no_choice():
    order = np.random.default_rng(0).permutation(30)
    one, other = make_policy("irao"), make_policy("irao")
    for problem in islice(paper_frames(30, seed=13, capped=True), 50):
        columns = {each.name: getattr(problem, each.name)[order] for each in fields(Problem)[2:-3]}
        shuffled = other.decide(replace(problem, **columns))
        assert shuffled.offload.tolist() == one.decide(problem).offload[order].tolist()


def test_a_large_fleet_has_no_more_than_eight_candidates():
    assert make_policy("irao").decide(next(paper_frames(10_000, seed=0))).candidates <= 8
