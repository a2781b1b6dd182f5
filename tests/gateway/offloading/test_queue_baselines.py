"""`lyapunov` and `earliest-deadline`, on frames small enough to work out by hand, and in runs."""

from dataclasses import replace

import numpy as np
import pytest

import edgerig
from edgerig.plugins.policies import make_policy
from edgerig_gateway.offloading.contract import SharedChannel

BOTH = ["lyapunov", "earliest-deadline"]


@pytest.fixture(scope="module")
def frame(observed):
    """Makes a frame of two devices. Each has 4 tasks waiting, and by default no energy to compute
    them. A task takes 0.1 s of airtime, 1 s of the fog, or 0.1 s and 1 J on its device."""
    usual_kind = {"queue_tasks": 4, "expected_tasks": 0, "queue_deadline_s": 2, "task_air_s": 0.1}
    usual_kind |= {"task_fog_s": 1, "task_local_s": 0.1, "task_local_j": 1, "task_deadline_s": 2}
    usual = {"weight": 1, "energy_j": 0, "capacity_j": 10, "radio_w": 0, "busy_s": 0}

    def make(airtime=(1.0,), room_s=np.inf, kind=None, **device):
        table = {key: np.ones(2) * it for key, it in (usual_kind | (kind or {})).items()}
        members = np.array_split(np.arange(2), len(airtime))
        return replace(
            observed,
            by_kind=observed.by_kind._replace(**{key: it[:, None] for key, it in table.items()}),
            channels=tuple(map(SharedChannel, (1, 6), airtime, members)),
            fog_room_s=room_s,
            workers=(),
            **{key: np.ones(2) * it for key, it in (usual | device).items()},
        )

    return make


def decide(name, seen, **options):
    return make_policy(name, **{"core_load": 1, "fog_load": 1, **options}).decide(seen)


@pytest.mark.parametrize("name", BOTH)
def test_scarce_airtime_goes_to_the_device_that_cannot_compute(name, frame):
    plan = decide(name, frame(airtime=(0.4,), energy_j=[10, 0]))
    assert plan.offload.ravel() == pytest.approx([0, 1])
    assert plan.airtime == pytest.approx([0, 0.4])


@pytest.mark.parametrize("name", BOTH)
def test_no_more_is_sent_than_the_fog_has_room_for(name, frame):
    # Each device can compute 3 of its 4, and the fog takes 2 in all.
    plan = decide(name, frame(room_s=2, kind={"task_local_s": 1 / 3}, energy_j=10))
    assert plan.offload.ravel() == pytest.approx([0.25, 0.25])


@pytest.mark.parametrize("name", BOTH)
def test_each_channel_gives_out_its_own_airtime(name, frame):
    assert decide(name, frame(airtime=(0.1, 0.3))).airtime == pytest.approx([0.1, 0.3])


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize("cost", ["task_air_s", "task_fog_s"])
def test_a_task_that_no_worker_could_return_stays_on_its_device(name, cost, frame):
    plan = decide(name, frame(kind={cost: [np.inf, 0.1]}))
    assert plan.offload.ravel() == pytest.approx([0, 1])


def test_a_small_v_serves_the_longer_queue_and_a_large_v_the_greater_weight(frame):
    seen = frame(
        airtime=(0.2,), kind={"queue_tasks": [6, 2]}, weight=[0.5**4, 1]
    )  # worth 0.5 and 1
    # 6 + 0.5 v against 2 + v, which are equal at v = 8.
    assert decide("lyapunov", seen, v=7).airtime == pytest.approx([0.2, 0])
    assert decide("lyapunov", seen, v=9).airtime == pytest.approx([0, 0.2])


def test_lyapunov_saves_its_energy_while_the_store_is_further_below_theta_than_the_queue(frame):
    # Q + v = 5, and θ − B is 6 and 4. With no airtime, a task that waits for the radio is not run.
    plan = decide("lyapunov", frame(airtime=(0.0,), energy_j=[4, 6]), v=1, theta=10)
    assert plan.offload.ravel() == pytest.approx([1, 0])


def test_the_earlier_deadline_is_sent_first_unless_thrift_outweighs_it(frame):
    kind = {"queue_tasks": 1, "queue_deadline_s": [1, 1.5], "task_air_s": [0.2, 0.1]}
    seen = frame(airtime=(0.1,), kind=kind)
    assert decide("earliest-deadline", seen, thrift=0).airtime == pytest.approx([0.1, 0])
    assert decide("earliest-deadline", seen, thrift=1).airtime == pytest.approx([0, 0.1])


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize(("example", "start"), [("mixed", "arrival"), ("walkers", "frame")])
def test_a_run_beats_computing_alone_and_replays(name, example, start, tmp_path):
    keys = {"tasks.start": start, "frames": 20, "devices": 6, "seed": 1}
    ours, alone = (
        edgerig.run(edgerig.example(example), clock="virtual", policy=it, set=keys, out=out)
        for it, out in ((name, tmp_path / "ours.db"), ("all-local", tmp_path / "alone.db"))
    )
    assert ours.summary["deadline_met_ratio"] > alone.summary["deadline_met_ratio"]
    assert edgerig.replay(ours.path).summary["mismatches"] == 0


def test_a_bad_option_and_a_table_of_frames_are_refused(tmp_path):
    with pytest.raises(edgerig.InputError, match=r"policy_options\.v = -1"):
        edgerig.run(
            clock="virtual", policy="lyapunov", set={"policy_options.v": -1}, out=tmp_path / "a.db"
        )
    with pytest.raises(edgerig.InputError, match="queues and deadlines"):
        edgerig.solve(policy="lyapunov", gain=[1e-6], energy_j=1, weight=1)
