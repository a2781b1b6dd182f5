"""Planning ahead: the planner, the slicing of tasks, and the network that imitates the planner."""

import math
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog

import edgerig
from edgerig_gateway.offloading.irao import Irao
from edgerig_gateway.offloading.lookahead.orders import plan_for
from edgerig_gateway.offloading.lookahead.planner import planned_worths
from edgerig_gateway.offloading.lookahead.scoring import agreement
from edgerig_gateway.offloading.lookahead.task_problem import DEMAND, DEVICE, TaskProblem
from edgerig_gateway.offloading.lookahead.worths import Worths, allocated, planned_tasks
from edgerig_trainer.lookahead_frames import wide_task_problems

RELEASED = Path(__file__).parents[2] / "released/0.1.0"


def frame(count=1, airtime_s=1.0, fog_room_s=math.inf, income_j=(1.0,), **fields):
    """By default a device has 4 tasks. Each takes 1 J to compute, or 0.1 s and 0.1 J to send."""
    usual = {"tasks": 4, "later_tasks": 4, "worth": 1, "local_worth": 1, "send_worth": 1}
    usual |= {"local_j": 1, "local_s": 0.01, "air_s": 0.1, "fog_s": 1}
    usual |= {"energy_j": 10, "capacity_j": 100, "core_s": 1, "radio_w": 1}
    demands, devices = np.zeros((count, 1), DEMAND), np.zeros(count, DEVICE)
    for name, value in (usual | fields).items():
        (demands[:, 0] if name in DEMAND.names else devices)[name] = value
    frames = len(income_j)
    past = np.full(frames, fog_room_s), np.outer(income_j, np.ones(count))
    send_hz = np.repeat(1 / demands["air_s"][None], frames, axis=0)
    return TaskProblem(demands, devices, np.array([airtime_s]), *past, send_hz)


def by_planner(problem):
    return allocated(problem, planned_worths(problem), np.zeros(problem.demands.shape))


def by_network(problem):
    return planned_tasks(problem, Irao().planning_network)


def test_a_joule_is_worth_the_tasks_that_it_could_serve_later():
    def joule_worth(**keys):
        return planned_worths(frame(**keys)).joule.item()

    assert joule_worth(income_j=[10]) == 0  # there is more than enough
    # With no airtime, a joule computes one task. With airtime and no income, it sends ten.
    assert joule_worth(airtime_s=0, energy_j=2) == pytest.approx(1)
    assert joule_worth(income_j=[0], energy_j=0.2) == pytest.approx(10)


@pytest.mark.parametrize("decide", [by_planner, by_network])
def test_in_the_dark_the_store_is_kept_for_the_radio(decide):
    # Half of the tasks fit on the air. Sending those for 32 frames takes 6.4 J, and 5 J are left.
    dark = frame(airtime_s=0.2, income_j=[0] * 32, energy_j=5, capacity_j=10)
    local, sent, _ = decide(dark)
    assert (local.item(), sent.item()) == pytest.approx((0, 2))
    assert planned_tasks(dark, None).local.item() >= 2


@pytest.mark.parametrize("decide", [by_planner, by_network])
def test_a_full_store_is_spent_on_what_the_radio_cannot_carry(decide):
    local, sent, _ = decide(frame(airtime_s=0.1, income_j=[5] * 32, energy_j=15, capacity_j=10))
    assert local.item() + sent.item() == pytest.approx(4)


def test_tasks_that_would_be_lost_are_sent_before_those_that_can_wait():
    problem = frame(2, airtime_s=0.4, local_s=math.inf, patient_tasks=[4, 0], air_s=[0.08, 0.1])
    worths = Worths(np.zeros((2, 1)), np.full((2, 1), 0.8))
    assert allocated(problem, worths, np.zeros((2, 1))).sent.ravel() == pytest.approx([0, 4])


def test_slicing_serves_almost_as_many_tasks_as_a_linear_program():
    """It is greedy, so it loses some where airtime and the fog are both short."""
    rng, shares = np.random.default_rng(0), []
    for _ in range(60):
        tasks, (air_s, fog_s) = rng.integers(1, 9, 8), rng.uniform(0.01, 0.2, (2, 8))
        room = rng.uniform(0.3, 3, 2)
        problem = frame(8, *room, tasks=tasks, air_s=air_s, fog_s=fog_s, local_s=math.inf)
        best = linprog(-np.ones(8), [air_s, fog_s], room, bounds=[(0, n) for n in tasks])
        shares.append(planned_tasks(problem, None).sent.sum() / -best.fun)
    assert 0.85 < min(shares) <= max(shares) < 1 + 1e-9
    assert np.mean(shares) > 0.98


def awkward(problem, rng):
    """With some of its numbers at the ends of their ranges."""
    demands, devices = problem.demands.copy(), problem.devices.copy()
    for names, value in (
        (("tasks", "expected_tasks", "patient_tasks"), 0),
        (("later_tasks",), 0),
        (("worth", "local_worth", "send_worth"), 0),
        (("local_j", "local_s"), 0),
        (("fog_s",), 0),
        *(((name,), math.inf) for name in ("local_s", "air_s", "fog_s")),
    ):
        where = rng.random(demands.shape) < 0.1
        for name in names:
            demands[name][where] = value
    for name in ("energy_j", "capacity_j"):
        devices[name][rng.random(len(devices)) < 0.1] = 0
    send_hz = np.concatenate((1 / demands["air_s"][None], problem.past_send_hz[1:]))
    return replace(
        problem,
        demands=demands,
        devices=devices,
        airtime_s=problem.airtime_s * (rng.random() > 0.1),
        past_fog_s=problem.past_fog_s * rng.choice([0, 1, 1, 1, math.inf]),
        past_send_hz=send_hz,
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("decide", "frames"), [(by_planner, 60), (by_network, 400)])
def test_no_plan_takes_more_than_there_is(decide, frames):
    rng, served = np.random.default_rng(0), 0
    for usual in islice(wide_task_problems(7), frames):
        problem = awkward(usual, rng)
        demands, devices = problem.demands, problem.devices
        local, sent, _ = decide(problem)
        air_s, fog_s, core_s = (
            tasks * np.where(tasks > 0, demands[cost], 0)
            for tasks, cost in ((sent, "air_s"), (sent, "fog_s"), (local, "local_s"))
        )
        used_j = (local * demands["local_j"] + air_s * devices["radio_w"][:, None]).sum(axis=1)
        plan = plan_for(problem, local, sent, frame_s=1.0)
        for used, most in (
            (-local, 0),
            (-sent, 0),
            (local + sent, demands["tasks"]),
            (used_j, devices["energy_j"]),
            (core_s.sum(axis=1), devices["core_s"]),
            (fog_s.sum(), problem.past_fog_s[0]),
            (air_s.sum(axis=1), plan.airtime),
            (plan.airtime.sum(), problem.airtime_s),
            (np.abs(plan.offload - 0.5), 0.5),
        ):
            assert np.all(used <= most + 1e-6)
        served += local.sum() + sent.sum()
    assert served > frames


def test_the_network_loses_far_less_against_the_planner_than_no_network():
    problems = list(islice(wide_task_problems(8), 80))
    worths = list(map(planned_worths, problems))
    network, none = (agreement(each, problems, worths) for each in (Irao().planning_network, None))
    assert 1 - network.mean() < (1 - none.mean()) / 3


def met(tmp_path, scenario, policy="irao", **keys):
    out = tmp_path / "run.db"
    run = edgerig.run(scenario, clock="virtual", policy=policy, set=keys, out=out, force=True)
    return run.summary["deadline_met_ratio"]


def test_under_a_sun_that_comes_and_goes_the_network_meets_more_deadlines(tmp_path):
    solar = edgerig.example("solar")
    plain = met(tmp_path, solar, "exact"), met(tmp_path, solar, **{"policy_options.network": False})
    assert met(tmp_path, solar) > max(plain) + 0.04


def test_with_one_busy_worker_irao_meets_two_thirds_of_the_deadlines(tmp_path):
    from policies import BUSY_WORKER

    assert met(tmp_path, RELEASED / "scenario.toml", **BUSY_WORKER) >= 0.65


def test_a_model_from_0_1_0_still_offloads_whole_devices(tmp_path):
    keys = {"policy_model": str(RELEASED / "irao.tflite"), "frames": 5}
    run = edgerig.run(RELEASED / "scenario.toml", clock="virtual", set=keys, out=tmp_path / "a.db")
    assert run.summary["optimality"] > 0.99
    assert run.grants.shares.isna().all()
    assert 0 < run.grants.offload.sum() < len(run.grants)


@pytest.mark.parametrize(
    "keys",
    [
        {"worker": []},
        {"energy.capacity_j": 0.002, "tasks.start": "frame", "channel.top_rate_bps": 1e6},
    ],
    ids=["no worker", "a store too small for a body"],
)
def test_where_nothing_can_be_sent_irao_does_as_well_as_all_local(keys, tmp_path):
    scenario = {"devices": 4, "frames": 20}
    assert met(tmp_path, scenario, **keys) >= met(tmp_path, scenario, "all-local", **keys) > 0
