from dataclasses import replace

import numpy as np
import pytest
from fog_demand import demand, evenly, fog_worker
from hypothesis import given
from hypothesis import strategies as st

from edgerig_gateway.dispatch.contract import Node, Request
from edgerig_gateway.forecast.contract import ArrivalForecast
from edgerig_gateway.forecast.provisioning import (
    FogProvisioner,
    enough_workers,
    mean_task_s,
    reserved_share,
)

# At a utilisation of 0.3 a pi-3b+ takes 0.3 × 4 cores × 1 s / 24 ms = 50 tasks a frame.
UTILISATION = 0.3
NAMES = "abcd"


class Known:
    def __init__(self, tasks):
        self._tasks = tasks

    def arrivals(self, demand, ahead):
        """What arrives in one frame starts in the next."""
        tasks = [self._tasks(demand.frame + frames + 1) for frames in ahead]
        return ArrivalForecast(np.tile(tasks, (len(demand.devices), 1)).astype(float))


def serving(forecast, tasks, frames=12, quantile=0):
    """How many workers can take tasks in each frame, if each needs two frames to wake."""
    planner = FogProvisioner(forecast, UTILISATION, quantile)
    ready_at, counts = dict.fromkeys(NAMES, 0), []
    for frame in range(frames):
        states = {name: "awake" if at <= frame else "waking" for name, at in ready_at.items()}
        fog = [fog_worker(name, state=states.get(name, "parked")) for name in NAMES]
        now = demand(frame, {"a": evenly(frame, tasks(frame))}, tasks(frame), fog=fog)
        ready_at = {name: ready_at.get(name, frame + 2) for name in planner.provide(now).awake}
        counts.append(sum(at <= frame for at in ready_at.values()))
    return counts


def burst(frame):
    return 140 if 5 <= frame < 8 else 20


def test_a_forecast_has_workers_ready_for_the_first_frame_of_a_burst_and_parks_them_after():
    assert serving(Known(burst), burst) == [1, 1, 1, 1, 1, 3, 3, 3, 1, 1, 1, 1]


def test_reacting_is_late_by_the_time_to_wake():
    assert serving(None, burst) == [1, 1, 1, 1, 1, 1, 1, 3, 3, 1, 1, 1]


def test_workers_that_have_work_now_are_kept_whatever_the_forecast():
    assert serving(Known(lambda _: 0), lambda _: 140, frames=3) == [3, 3, 3]


def test_a_forecast_that_is_often_too_low_gets_a_margin_and_an_exact_one_gets_none():
    def flickering(frame):
        return 140 if frame % 4 == 0 else 20

    mean = Known(lambda _: 50)
    assert serving(mean, flickering, frames=20)[8:] == [1] * 12
    assert serving(mean, flickering, frames=20, quantile=0.9)[8:] == [3] * 12
    assert serving(mean, flickering, frames=40, quantile=0.5)[20:] == [1] * 20

    def late_burst(frame):
        return burst(frame - 4)

    exact = Known(late_burst)
    assert serving(exact, late_burst, 16, quantile=0.9) == serving(exact, late_burst, 16)


def test_no_worker_is_parked_before_any_arrival_could_be_seen():
    first = demand(0, {"a": []}, fog=[fog_worker(name) for name in NAMES])
    first = replace(first, devices=(first.devices[0]._replace(starts_on_arrival=True),))
    planner = FogProvisioner(None, UTILISATION)
    assert [len(planner.provide(replace(first, frame=f)).awake) for f in (0, 1)] == [4, 1]


def test_only_the_share_that_is_offloaded_is_provided_for():
    fog = [fog_worker(name) for name in NAMES]
    now = demand(0, {"a": evenly(0, 100)}, granted=25, fog=fog)
    provision = FogProvisioner(Known(lambda _: 360), UTILISATION).provide(now)
    assert (provision.for_frame, provision.tasks, len(provision.awake)) == (2, 360, 2)


@pytest.mark.parametrize(
    ("fog", "chosen"),
    [
        ([fog_worker("old"), fog_worker("new", "pi-5", "parked")], "new"),
        ([fog_worker("hot", "pi-5", slowdown=10), fog_worker("cool", "pi-4b", "parked")], "cool"),
        ([fog_worker("parked", state="parked"), fog_worker("awake", slowdown=1.2)], "awake"),
    ],
)
def test_the_worker_that_is_really_quickest_stays_awake_and_noise_changes_nothing(fog, chosen):
    task_s = mean_task_s(demand(0, {"a": []}, fog=fog))
    assert [each.name for each in enough_workers(fog, task_s, 0, 0.3)] == [chosen]


def test_a_worker_is_not_parked_until_its_replacement_has_woken():
    fog = [fog_worker("old"), fog_worker("new", "pi-5", "waking")]
    assert FogProvisioner(None, UTILISATION).provide(demand(0, {"a": []}, fog=fog)).awake == {
        "old",
        "new",
    }


def test_room_is_reserved_for_the_urgent_tasks_that_are_forecast():
    arrivals = {"a": evenly(0, 16), "urgent": evenly(0, 16)}
    now = demand(0, arrivals, granted=24, granted_urgent=8, fog=[fog_worker("a")])
    provision = FogProvisioner(Known(lambda _: 16), UTILISATION).provide(now)
    assert (provision.urgent_tasks, provision.reserved_share) == (16, 8 / 64)
    assert FogProvisioner(None, UTILISATION).provide(now).reserved_share == 0


def test_a_run_with_no_fog_or_no_devices_is_provided_for():
    assert FogProvisioner(Known(lambda _: 1), UTILISATION).provide(demand(0, {})).awake == set()


@given(st.lists(st.integers(1, 70), min_size=1, max_size=4), st.floats(0, 500), st.floats(0, 1))
def test_a_reservation_never_closes_a_worker_to_ordinary_tasks(rooms, tasks, urgent_share):
    fog = [fog_worker("w", room=room) for room in rooms]
    share = reserved_share(fog, tasks, tasks * urgent_share)
    ordinary = Request(0, 0, 4096, 10, 0, 0, 0, 0, urgent=False)
    assert all(Node("w", each.offer, each.most_tasks, share).fits(ordinary) for each in fog)
    assert share <= min(0.5, urgent_share + 1e-9)
