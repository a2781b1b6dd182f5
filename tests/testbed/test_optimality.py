"""Every policy is scored against one reference, and no fleet delivers more than it."""

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import edgerig
from edgerig.gym.offloading import OffloadingEnv
from edgerig.plugins.policies import make_policy
from edgerig.running.recorded_run import recorded_problems
from edgerig_gateway.offloading.contract import WEIGHT_POWER
from edgerig_gateway.offloading.exact import Exact
from edgerig_gateway.offloading.lookahead.planner import planned_worths
from edgerig_gateway.offloading.lookahead.scoring import agreement
from edgerig_gateway.offloading.lookahead.task_problem import TaskProblems
from edgerig_gateway.offloading.swappable_irao import SwappableIrao
from edgerig_recording.reader import Reader

SMALL = {"devices": 8, "frames": 10}


class SameAsExact:
    def decide(self, observation):
        return Exact().decide(observation.problem).offload


def run(folder, scenario, policy):
    return edgerig.run(scenario, clock="virtual", policy=policy, out=folder / "run.db", force=True)


def brute_force_bps(problems):
    return [make_policy("exhaustive").decide(problem).utility_bps for problem in problems]


def test_identical_decisions_get_identical_figures(tmp_path):
    exact, own = (run(tmp_path, SMALL, policy).summary for policy in ("exact", SameAsExact))
    assert own["decision_digest"] == exact["decision_digest"]
    for key in ("optimality", "optimality_worst"):
        assert own[key] == pytest.approx(exact[key], abs=1e-12)


@pytest.mark.parametrize("policy", ["irao", "random", "all-local", "exact"])
def test_the_reference_is_the_best_of_all_decisions(tmp_path, policy):
    ran = run(tmp_path, SMALL, policy)
    optima_bps = brute_force_bps(recorded_problems(ran.path))
    assert len(optima_bps) == 10
    if policy == "irao":  # its plans split tasks, and are their own reference where they do better
        optima_bps = list(np.maximum(optima_bps, ran.frames.utility_bps))
    assert list(ran.frames.bound_bps) == pytest.approx(optima_bps, rel=1e-8)


def test_gymnasium_and_a_run_score_alike(tmp_path):
    env = OffloadingEnv(SMALL, controls="binary", optimum=True)
    env.reset(seed=0)
    scores = [env.step(np.ones(8, np.int8))[-1]["optimality"] for _ in range(10)]
    summary = run(tmp_path, SMALL, "all-offload").summary
    assert np.mean(scores) == pytest.approx(summary["optimality"], abs=1e-12)


def test_a_pushed_model_is_scored_against_the_optimum_and_the_planner(tmp_path):
    """Half of the score is for each network. The second half has tests in test_lookahead.py."""
    policy, observations = SwappableIrao(make_policy("irao")), []

    class Watched:
        def decide(self, observation):
            observations.append(observation)
            return policy.decide(observation)

    assert policy.judge()(make_policy("irao")) is None
    run(tmp_path, SMALL, Watched)
    frames, pushed = [each.problem for each in observations], make_policy("irao")
    shares = np.divide(
        [pushed.decide(each).utility_bps for each in frames], brute_force_bps(frames)
    )
    problems = list(map(TaskProblems(WEIGHT_POWER).next, observations))
    agreed = agreement(pushed.planning_network, problems, list(map(planned_worths, problems)))
    assert (len(frames), agreed.mean() < 1) == (10, True)
    score = policy.judge()(make_policy("irao"))
    assert score == pytest.approx((shares.mean() + agreed.mean()) / 2, rel=1e-8)


def test_solve_gives_every_policy_the_same_bound():
    rng = np.random.default_rng(0)
    frames = {"gain": 10 ** rng.uniform(-6, -3, (30, 6)), "energy_j": 1e-3, "weight": 1}
    keys = {"airtime": 0.02, "backlog_bits": rng.uniform(1e5, 3e6, (30, 6))}
    best, *others = (
        edgerig.solve(policy=policy, **frames, **keys).frames
        for policy in ("exhaustive", "exact", "irao", "all-local")
    )
    for other in others:
        assert list(other.bound_bps) == list(best.bound_bps)
    assert list(best.bound_bps) == pytest.approx(list(best.utility_bps), rel=1e-8)


DELIVERED_BY = """
SELECT TOTAL(8 * size_bytes * weight) FROM tasks
WHERE outcome IN ('local', 'fog', 'cloud') AND end_frame <= ?
"""


@settings(max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    policy=st.sampled_from(["all-local", "exact", "random"]),
    repeat=st.integers(1, 3000),
    income_w=st.sampled_from([0.01, 0.1, 1, 50]),
    capacity_j=st.sampled_from([0.01, 0.125, 2.5, 100]),
    deadline_s=st.sampled_from([1.5, 2, 30]),
    airtime=st.sampled_from([0, 0.004, 0.7]),
    frame_s=st.sampled_from([0.25, 1]),
    cubic=st.booleans(),
)
@example("all-local", 1500, 50, 100, 30, 0, 1, False)  # tasks outlast a frame
@example("all-local", 200, 0.1, 0.01, 2, 0, 1, False)  # a full store pays for a task on debt
def test_delivered_work_never_exceeds_the_bound(
    tmp_path, policy, repeat, income_w, capacity_j, deadline_s, airtime, frame_s, cubic
):
    scenario = {
        "devices": 3,
        "frames": 12,
        "frame_s": frame_s,
        # With a start on arrival, the bound is for the expected tasks, and more may come.
        "tasks": {"repeat": repeat, "deadline_s": deadline_s, "start": "frame"},
        "energy": {"income_w": income_w, "capacity_j": capacity_j},
        "channel": {"airtime": airtime},
        "model": {"chip_coefficient": 1e-27} if cubic else {},
    }
    ran = run(tmp_path, scenario, policy)
    allowed_bits = np.cumsum(ran.frames.bound_bps) * frame_s
    with Reader(ran.path) as reader:
        delivered_bits = [reader.value(DELIVERED_BY, (frame,)) for frame in range(12)]
    assert (delivered_bits <= allowed_bits * (1 + 1e-6)).all()
