"""What a policy is told of the tasks to come."""

import numpy as np
import pytest

import edgerig

WORK = {"kernel": "work", "size_bytes": 100, "cycles": 1e6}
STEADY = [
    WORK | {"name": "slow", "arrivals": "periodic", "rate_hz": 2},
    WORK | {"name": "fast", "arrivals": "periodic", "rate_hz": 5, "devices": "dev-02"},
]
BURSTY = [
    WORK | {"name": name, "arrivals": "bursts", "rate_hz": 3, "on_s": 2, "off_s": 3}
    for name in ("a", "b")
]


class Watcher:
    def __init__(self):
        self.tables = []

    def decide(self, observation):
        self.tables.append(observation.by_kind)
        return edgerig.Plan(0)


def watched(tmp_path, kinds, method, start, frames):
    scenario = {"devices": 2, "frames": frames, "task_kind": kinds}
    keys, policy = {"forecast.method": method, "tasks.start": start}, Watcher()
    keys["forecast.window_s"] = 0.001  # one frame
    run = edgerig.run(scenario, policy=policy, set=keys, clock="virtual", out=tmp_path / "run.db")
    return policy.tables, run.tasks


@pytest.mark.parametrize("start", ["arrival", "frame"])
@pytest.mark.parametrize("method", ["none", "reactive", "moving-average", "model"])
def test_steady_kinds_are_expected_at_their_rates_from_the_first_frame(tmp_path, method, start):
    rates = np.array([[2, 0], [2, 5]])
    tables, _ = watched(tmp_path, STEADY, method, start, 8)
    assert len(tables) == 8
    for table in tables:
        assert table.later_tasks == pytest.approx(rates)
        assert table.expected_tasks == pytest.approx(rates * (start == "arrival"))


@pytest.mark.parametrize("start", ["arrival", "frame"])
def test_the_oracle_gives_each_kind_the_tasks_that_later_frames_start(tmp_path, start):
    tables, tasks = watched(tmp_path, BURSTY, "oracle", start, 14)
    for frame in range(1, 7):
        later = tasks[tasks.frame.between(frame + 1, frame + 6)]
        came = [
            [((later.device == device) & (later.kind == kind)).sum() / 6 for kind in "ab"]
            for device in ("dev-01", "dev-02")
        ]
        assert tables[frame].later_tasks == pytest.approx(np.array(came))
    assert np.ptp([table.later_tasks for table in tables[1:7]], axis=0).max() > 1
