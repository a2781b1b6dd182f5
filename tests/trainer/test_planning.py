"""Teaching the planning network from recordings."""

import numpy as np
import pytest

import edgerig
from edgerig.running.replay.observations import recorded_task_problems
from edgerig_gateway.models.file import parse_model
from edgerig_gateway.offloading.lookahead.task_problem import TaskProblems
from edgerig_protocol.progress import silent
from edgerig_trainer.planning import train_planning, tune_planning
from edgerig_trainer.policy import train_policy
from edgerig_trainer.splits import split_by_time


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A run of a user's own policy, and the frames that it was shown."""
    problems, seen = TaskProblems(), []

    class Spy:
        def decide(self, observation):
            seen.append(problems.next(observation))
            return observation.rssi_dbm > -70

    out = tmp_path_factory.mktemp("planning") / "run.db"
    edgerig.run(edgerig.example("solar"), clock="virtual", frames=40, policy=Spy(), out=out)
    return out, seen


def test_a_recording_gives_back_the_frames_that_its_policy_saw(recorded):
    path, seen = recorded
    again = list(recorded_task_problems(path))
    assert len(again) == len(seen) == 40
    for one, other in zip(again, seen, strict=True):
        assert one.devices.tolist() == other.devices.tolist()
        assert np.array_equal(one.demands["tasks"], other.demands["tasks"])
        assert np.array_equal(one.past_income_j, other.past_income_j)


def test_tuning_brings_a_weak_network_nearer_to_the_planner(recorded):
    weak = train_planning(seed=0, frames=10, steps=1, progress=silent)
    content = train_policy(seed=0, frames=100, steps=1, planning=weak, progress=silent).content
    start, split = parse_model(content, "weak", "policy"), split_by_time({"a": recorded[1]})
    tuned = tune_planning(start, split, seed=0, steps=400, progress=silent)
    assert tuned.steps > 0
    assert 1 - tuned.test["model"] < (1 - tuned.test["start"]) / 2
