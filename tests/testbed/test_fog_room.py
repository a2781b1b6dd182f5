"""The fog's room as policies see it in a run, and what they deliver with it."""

import math
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
import pytest

import edgerig
from edgerig.running.recorded_run import recorded_frames, recorded_problems
from edgerig_gateway.dispatch.worker_pool import WorkerPool
from edgerig_gateway.offloading.baselines import Exhaustive
from edgerig_gateway.offloading.exact import Exact
from edgerig_gateway.offloading.problems import fog_work_s

RELEASED = Path(__file__).parents[1] / "released/0.1.0/scenario.toml"
PI = {"name": "fog", "board": "pi-4b", "link_s": 0}  # four cores at 1.5 GHz
CLOUD = {"name": "sky", "place": "cloud", "board": "pi-4b"}
# A task takes 0.25 s on that worker, so it finishes 16 a second.
KIND = {"name": "job", "kernel": "work", "arrivals": "poisson", "size_bytes": 1000}
KIND |= {"rate_hz": 2, "deadline_s": 2, "cycles": 3.75e8}


class SendsAll:
    def __init__(self):
        self.seen = []

    def decide(self, observation):
        self.seen.append(observation)
        return np.full(len(observation.devices), True)


@pytest.fixture
def run(tmp_path):
    def of(policy, kind=None, frames=1, **tables):
        scenario = {"version": 2, "devices": 4, "frames": frames, "worker": [PI]}
        scenario |= {"forecast": {"method": "none"}, "task_kind": [KIND | (kind or {})]} | tables
        out = tmp_path / "run.db"
        return edgerig.run(scenario, clock="virtual", policy=policy, out=out, force=True)

    return of


@pytest.fixture
def seen(run):
    def of(*arguments, **tables):
        run(policy := SendsAll(), *arguments, **tables)
        return policy.seen

    return of


@pytest.mark.parametrize(
    ("workers", "start", "deadline_s", "room_s"),
    [
        ([PI], "arrival", 2, 4 * (1 + 1)),  # the frame, and half of the deadline
        ([PI], "frame", 1, 4 * (1 - 0.3)),  # from the slots' start to the deadline
        ([PI, CLOUD | {"link_s": 0.5}], "frame", 1, 4 * 0.7 + 4 * 0.2),
        ([PI, CLOUD | {"link_s": 2}], "arrival", 2, 8),
    ],
)
def test_an_idle_core_counts_for_the_time_that_it_has(seen, workers, start, deadline_s, room_s):
    kind = {"deadline_s": deadline_s, "cycles": 1.5e8}
    (first,) = seen(kind, worker=workers, tasks={"start": start})
    assert first.fog_room_s == pytest.approx(room_s, rel=0.02)
    assert first.by_kind.task_fog_s == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("workers", "start"), [([], "arrival"), ([PI | {"link_s": 0.3}], "arrival"), ([PI], "frame")]
)
def test_a_task_that_cannot_be_back_in_time_is_not_sent(run, seen, workers, start):
    keys = {"worker": workers, "tasks": {"start": start}, "frames": 4}
    last = seen({"deadline_s": 0.5}, **keys)[-1]
    assert (last.by_kind.task_fog_s == math.inf).all()
    assert not run("exact", {"deadline_s": 0.5}, **keys).frames.offloaders[1:].any()


def test_a_worker_that_looked_too_slow_is_tried_again(seen):
    fault = {"kind": "slow", "target": "fog", "at_s": 0, "for_s": 3, "factor": 20}
    frames = seen({"deadline_s": 0.5}, frames=26, fault=[fault], tasks={"start": "arrival"})
    assert frames[8].fog_room_s == 0
    assert frames[-1].fog_room_s > 3


def test_the_room_grows_until_enough_parked_workers_are_awake(run):
    # Nothing comes at first, so all but one are parked. Full use wakes no spare worker.
    kind = {"arrivals": "poisson", "rate_hz": 12}
    forecast = {"method": "reactive", "utilisation": 1}
    fault = {"kind": "crash", "target": "dev-0[234]", "at_s": 0, "for_s": 4}
    keys = {"worker": [PI | {"count": 4}], "forecast": forecast, "fault": [fault]}
    run(policy := SendsAll(), kind, frames=20, channel={"airtime": 0.5}, **keys)
    assert len(policy.seen[3].workers) < 3 <= len(policy.seen[-1].workers)


def test_a_full_fog_is_not_flooded_and_frames_are_scored_with_it(run):
    keys = {"frames": 10, "channel": {"airtime": 0.7}}
    ran = run("all-offload", {"rate_hz": 15}, **keys)
    assert ran.summary["fog"]["offloaded"] < 0.5 * ran.summary["tasks"]["created"]
    problems = list(recorded_frames(ran.path))
    optima_bps = [Exhaustive().decide(problem).utility_bps for problem in problems]
    assert list(ran.frames.bound_bps) == pytest.approx(optima_bps, rel=1e-8, abs=1e-6)
    assert (ran.frames.utility_bps <= ran.frames.bound_bps + 1e-6).all()
    for problem in recorded_problems(ran.path):
        assert fog_work_s(problem, Exact().decide(problem).airtime) <= problem.fog_room_s
        assert problem.fog_s_per_bps @ problem.cap_bps > problem.fog_room_s


def test_exact_meets_most_deadlines_with_one_busy_worker(tmp_path):
    keys = {"worker": [{"name": "fog", "board": "pi-4b"}], "forecast.method": "none"}
    keys |= {"tasks.repeat": 200, "channel.airtime": 0.7}
    keys |= {"energy.income_w": 0.5, "energy.capacity_j": 2.5}
    runs = [
        edgerig.run(
            RELEASED, clock="virtual", policy="exact", seed=n, set=keys, out=tmp_path / f"{n}.db"
        )
        for n in range(1, 6)
    ]
    assert fmean(each.summary["deadline_met_ratio"] for each in runs) >= 0.6


@pytest.mark.parametrize("too_small", [{"memory_mb": 15}, {"disk_mb": 0.5}])
def test_a_worker_that_cannot_hold_one_task_is_not_counted_on(run, too_small):
    """A task reserves 16 MB of memory and 1 MB of disk."""
    useless = {"name": "quick", "board": "server"} | too_small
    tables = {"frames": 8, "forecast": {"method": "reactive"}}
    alone = run("all-offload", **tables).summary["tasks"]
    assert run("all-offload", worker=[PI, useless], **tables).summary["tasks"] == alone
    assert alone["done_fog"] > 30  # of the 64 that are expected
    cautions = run(policy := SendsAll(), frames=4, worker=[useless]).summary["cautions"]
    assert policy.seen[0].fog_room_s == 0
    assert any("so they ran none: quick." in each for each in cautions)
    assert not any("too slow" in each for each in cautions)


def test_a_quick_worker_that_runs_only_some_kinds_does_not_displace_the_others(run, monkeypatch):
    join = WorkerPool.join

    def join_without_work_tasks(pool, now_us, name, offer, *more):
        return join(pool, now_us, name, replace(offer, assignments=name != "quick"), *more)

    monkeypatch.setattr(WorkerPool, "join", join_without_work_tasks)
    kinds = [KIND, {"name": "anomaly", "kernel": "anomaly-scores"}]
    tables = {"task_kind": kinds, "worker": [PI, {"name": "quick", "board": "server"}]}
    recording = run("all-offload", frames=8, forecast={"method": "reactive"}, **tables)
    assert recording.summary["fog"]["parked_share"] == 0
    assert "no_worker" not in recording.summary["drop_reasons"]
