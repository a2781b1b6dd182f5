"""The policies that count deadlines save energy with the airtime and the workers that are idle."""

from dataclasses import replace

import numpy as np
import pytest

import edgerig
from edgerig_gateway.offloading.contract import SharedChannel, WorkerLoad
from edgerig_gateway.offloading.sparing import spare_energy

POLICIES = ["irao", "planner", "lyapunov", "earliest-deadline"]


def idle_world(tmp_path, policy, **kind):
    """The stores are always full, and either way alone could serve every task."""
    usual = {"name": "job", "kernel": "work", "arrivals": "periodic", "rate_hz": 2, "deadline_s": 2}
    scenario = {
        "devices": 2,
        "frames": 10,
        "fleet": {"boards": ["pi-4b"]},
        "energy": {"income_w": 20, "capacity_j": 20},
        "channel": {"airtime": 0.7, "weakest_dbm": -60},
        "task_kind": [usual | kind],
        "worker": [{"name": "fog", "board": "server"}],
    }
    return edgerig.run(scenario, clock="virtual", policy=policy, out=tmp_path / "run.db").summary


@pytest.mark.parametrize("policy", POLICIES)
def test_with_full_stores_and_idle_air_and_fog_a_task_goes_the_cheaper_way(policy, tmp_path):
    # A Pi 4B computes it for 0.2 s and 0.23 J, or sends it in 1 ms for 1 mJ.
    summary = idle_world(tmp_path, policy, size_bytes=2_000, cycles=3e8)
    assert summary["deadline_met_ratio"] == 1
    assert summary["tasks"]["done_local"] == 0
    assert summary["energy_j"] < 0.23


@pytest.mark.parametrize("policy", POLICIES)
def test_a_task_that_is_cheaper_to_compute_stays_on_its_device(policy, tmp_path):
    # It takes 2 mJ to compute, and 20 mJ to send.
    summary = idle_world(tmp_path, policy, size_bytes=100_000, cycles=3e6)
    assert summary["deadline_met_ratio"] == 1
    assert summary["tasks"]["done_fog"] == 0


@pytest.fixture(scope="module")
def sent(observed):
    """What two devices send of 20 tasks each, which take 0.5 s and 1 or 2 J to compute."""

    def spare(workers, before=0.0, **kind):
        usual = {"task_local_j": [1, 2], "task_local_s": 0.5, "task_air_s": 1e-4, "task_fog_s": 1}
        usual |= {"task_deadline_s": 2, "queue_deadline_s": np.inf}
        table = {key: (np.ones(2) * it)[:, None] for key, it in (usual | kind).items()}
        frame = replace(
            observed,
            by_kind=observed.by_kind._replace(**table),
            channels=(SharedChannel(1, 1.0, np.arange(2)),),
            capacity_j=np.full(2, 100.0),
            fog_room_s=np.inf,
            workers=workers,
        )
        kept, away = spare_energy(frame, np.full((2, 1), 20.0), np.full((2, 1), before))
        assert kept + away == pytest.approx(20 + before)
        return away.ravel()

    return spare


def worker(place="fog", cores=1000, task_s=0.25, held=0, queue_s=0.0):
    return WorkerLoad("w", place, cores, held, queue_s, 1.0, 0.0, (task_s,))


def test_the_air_keeps_a_margin_and_goes_to_the_device_that_saves_most(sent):
    # It carries 16 tasks, whose standard deviation is 4. Three quarters of that stay free.
    assert sent([worker()], task_air_s=1 / 16) == pytest.approx([0, 13])
    assert sent([worker()], before=5.0, task_air_s=1 / 16) == pytest.approx([5, 8])
    assert sent([worker()], before=7.0, task_air_s=1 / 16) == pytest.approx([7, 7])


def test_only_the_free_cores_of_the_fog_count_while_there_is_a_fog(sent):
    # Four cores run 16 tasks, less half of a deviation. Three more that wait leave 13.
    assert sent([worker(cores=4), worker("cloud")]) == pytest.approx([0, 14])
    queued = worker(cores=4, held=7, queue_s=7 * 0.25 / 4)
    assert sent([queued]) == pytest.approx([0, 13 - 13**0.5 / 2])
    assert sent([worker("cloud")]) == pytest.approx([20, 20])


def test_a_task_goes_to_a_slower_worker_only_if_it_has_ample_time(sent):
    # It needs a frame and twice 0.6 s.
    slow = [worker(task_s=0.6)]
    assert sent(slow, task_deadline_s=[2.3, 2.1]) == pytest.approx([20, 0])
    assert sent(slow, task_deadline_s=3, queue_deadline_s=[2.3, 2.1]) == pytest.approx([20, 0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cost", ["task_air_s", "task_fog_s"])
def test_a_task_that_no_worker_could_return_is_not_sent(cost, sent):
    assert sent([worker()], **{cost: [np.inf, 1e-4]}) == pytest.approx([0, 20])
