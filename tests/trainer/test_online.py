"""The paper's learners."""

from dataclasses import fields, replace
from itertools import islice

import numpy as np
import pytest
import torch

from edgerig.plugins.policies import ONLINE_NAMES, make_policy
from edgerig_gateway.models.file import parse_model
from edgerig_gateway.models.runtime import LiteRtNetwork
from edgerig_gateway.offloading.contract import Problem
from edgerig_gateway.offloading.frames import paper_frames
from edgerig_gateway.offloading.scoring import optima_bps, optimality
from edgerig_protocol.errors import InputError
from edgerig_trainer.fleet_inputs import FleetInputs
from edgerig_trainer.online import OnlineIrao

FRAMES = list(islice(paper_frames(10, seed=0), 2200))
TRAINING, TEST = FRAMES[:2000], FRAMES[2000:]


def mean_optimality(policy, problems=TEST):
    return optimality(policy, problems, optima_bps(problems)).mean()


def some(problem, rows):
    columns = {each.name: getattr(problem, each.name)[rows] for each in fields(Problem)[2:-3]}
    return replace(problem, devices=tuple(problem.devices[row] for row in rows), **columns)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    learner, path = OnlineIrao("irao-asy"), tmp_path_factory.mktemp("online") / "asy.tflite"
    learner.pretrain(TRAINING)
    path.write_bytes(learner.export())
    return learner, path


@pytest.mark.parametrize("name", ONLINE_NAMES)
def test_learning_beats_the_same_candidates_without_it_and_the_trivial_baselines(name):
    learner, frozen = OnlineIrao(name), OnlineIrao(name, learning_rate=0)
    learner.pretrain(TRAINING)
    learned = mean_optimality(learner)
    assert 1 - learned < (1 - mean_optimality(frozen)) / 2
    assert learned > mean_optimality(make_policy("all-offload"))
    assert learner.losses[-1] < learner.losses[0] / 2


@pytest.mark.parametrize(
    ("name", "rate", "steps", "batches"),
    [("irao-dnn", 0.01, 1, 1), ("irao-syn", 0.0025, 4, 1), ("irao-asy", 0.0025, 4, 4)],
)
def test_each_tenth_frame_trains_as_the_paper_says(name, rate, steps, batches):
    learner, seen = OnlineIrao(name), []
    learner.pretrain(FRAMES[:9])
    network = learner.network
    shapes = [tuple(weight.shape) for weight in network.weights]
    assert shapes == [(120, 30), (90, 120), (80, 90), (10, 80)]
    network.register_forward_pre_hook(lambda _, rows: seen.append(rows[0]))
    before = network.biases[-1].detach().clone()
    learner.decide(FRAMES[9])
    assert [len(rows) for rows in seen[1:]] == [256] * steps
    assert len({rows.numpy().tobytes() for rows in seen[1:]}) == batches
    # While a gradient keeps its sign, Adam moves by the learning rate in each step.
    moved = (network.biases[-1].detach() - before).abs().max().item()
    assert moved == pytest.approx(rate * steps, rel=0.05)


def test_a_seed_repeats_the_learning_exactly():
    def exported(seed):
        learner = OnlineIrao("irao-asy", seed=seed)
        learner.pretrain(FRAMES[:50])
        return learner.export()

    assert exported(1) == exported(1) != exported(2)


def test_the_int8_export_gives_torchs_priorities_on_litert(trained):
    learner, path = trained
    model = parse_model(path.read_bytes(), "asy", "fleet-policy")
    fleet, network = FleetInputs.from_card(model.card), LiteRtNetwork(model)
    rows = np.array([fleet.inputs(each, fleet.admit(each.devices)) for each in TEST])
    with torch.no_grad():
        expected = learner.network(torch.from_numpy(rows)).sigmoid().numpy()
    assert network.run(np.zeros((1, 30), np.int8)).dtype == np.int8
    assert np.abs(network.predict(rows) - expected).mean() < 0.01
    assert ((network.predict(rows) > 0.5) == (expected > 0.5)).mean() > 0.99


def test_a_hot_start_is_good_from_its_first_frames(trained):
    hot, cold = make_policy("irao-asy", model=trained[1]), make_policy("irao-asy")
    assert mean_optimality(hot) > mean_optimality(cold) + 0.01


def test_a_hot_start_knows_devices_by_name_and_not_by_row(trained):
    one, other = (OnlineIrao("irao-asy", model=trained[1]) for _ in range(2))
    for problem in TEST[:9]:
        backwards = other.decide(some(problem, np.arange(10)[::-1]))
        assert backwards.offload[::-1].tolist() == one.decide(problem).offload.tolist()


def test_devices_may_join_and_leave_and_what_was_learned_stays(trained):
    learner, rng = OnlineIrao("irao-asy", model=trained[1]), np.random.default_rng(0)
    for problem in islice(paper_frames(13, seed=1), 9):
        rows = rng.permutation(13)[:11]
        assert len(learner.decide(some(problem, rows)).offload) == 11
    assert mean_optimality(learner) > mean_optimality(OnlineIrao("irao-asy")) + 0.01
    assert np.isfinite(learner.losses).all()


def test_a_learner_with_no_training_has_nothing_to_export():
    with pytest.raises(InputError, match="learned nothing yet"):
        OnlineIrao("irao-dnn").export()
