"""Training and fine-tuning the shipped kind of policy."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from edgerig_gateway.models import shipped_model_path
from edgerig_gateway.models.file import parse_model, read_model
from edgerig_gateway.models.runtime import LiteRtNetwork
from edgerig_gateway.offloading.frames import paper_frames
from edgerig_gateway.offloading.irao import Irao
from edgerig_gateway.offloading.problems import PaperConstants, paper_problem
from edgerig_gateway.offloading.scoring import optima_bps, optimality
from edgerig_protocol.errors import InputError
from edgerig_protocol.progress import silent
from edgerig_trainer import tuning
from edgerig_trainer.examples import label
from edgerig_trainer.frames import wide_frames
from edgerig_trainer.network import PriorityNetwork, import_int8
from edgerig_trainer.policy import WIDTHS, export, train_policy
from edgerig_trainer.splits import split_by_time
from edgerig_trainer.tuning import tune_policy

SHIPPED = read_model(shipped_model_path(), "policy")
LAB = list(islice(paper_frames(12, seed=0, capped=True), 300))


def mean_optimality(content, problems):
    policy = Irao(parse_model(content, "new", "policy"))
    return optimality(policy, problems, optima_bps(problems)).mean()


@pytest.fixture(scope="module")
def examples():
    return label(islice(wide_frames(3), 200), np.random.default_rng(0))


@pytest.fixture(scope="module")
def untrained(examples):
    return export(PriorityNetwork(WIDTHS, np.random.default_rng(0)), examples)


def test_a_short_training_makes_a_policy_that_holds_on_unseen_frames(untrained):
    trained = train_policy(seed=1, frames=600, steps=500, progress=silent)
    unseen = list(islice(wide_frames(seed=2), 500))
    before, after = (mean_optimality(each.content, unseen) for each in (untrained, trained))
    assert after > 0.999
    assert 1 - after < (1 - before) / 2
    assert parse_model(trained.content, "new", "policy").card.scores == trained.test["model"]


def test_a_seed_repeats_the_model_file_byte_for_byte():
    first, again, other = (
        train_policy(seed=seed, frames=100, steps=20, progress=silent).content for seed in (1, 1, 2)
    )
    assert first == again != other


def test_the_shipped_card_holds_the_score_on_the_default_commands_test_frames():
    score = mean_optimality(SHIPPED.content, list(islice(wide_frames(seed=0), 2000)))
    assert SHIPPED.card.scores["optimality"] == pytest.approx(score, abs=1e-6)


def test_litert_and_torch_agree_on_the_shipped_weights(examples):
    with torch.no_grad():
        expected = import_int8(SHIPPED.content)(examples.rows).sigmoid().numpy()
    errors = np.abs(LiteRtNetwork(SHIPPED).predict(examples.rows.numpy()) - expected)
    assert errors.mean() < 0.01
    assert errors.max() < 0.2


def test_each_recording_is_split_by_time_without_its_idle_frames():
    idle = replace(LAB[0], cap_bps=np.zeros(12))
    split = split_by_time({"a": [idle, *LAB[:50], idle], "b": iter(LAB[100:120])})
    assert list(map(id, split.training)) == list(map(id, LAB[:30] + LAB[100:112]))
    assert list(map(id, split.validation)) == list(map(id, LAB[30:40] + LAB[112:116]))
    assert list(map(id, split.test)) == list(map(id, LAB[40:50] + LAB[116:120]))


def test_a_long_recording_is_thinned_evenly_over_all_its_time():
    split = split_by_time({"long": (replace(LAB[0], airtime=n) for n in range(50_000))})
    kept = [each.airtime for each in split.training + split.validation + split.test]
    assert kept == list(range(0, 50_000, 4))


def test_too_few_frames_are_refused_with_the_number_needed():
    with pytest.raises(InputError, match=r"short\.db has 19 frames .* at least 20"):
        split_by_time({"short.db": LAB[:19]})
    with pytest.raises(InputError, match=r"short\.db has 4 frames .* at least 5"):
        split_by_time({"long.db": LAB, "short.db": LAB[:4]})


def test_frames_in_which_offloading_never_pays_are_refused():
    deaf = paper_problem(PaperConstants(), gain=[1e-15], energy_j=1e-5, weight=1)
    with pytest.raises(InputError, match="nothing to learn"):
        tune_policy(SHIPPED, split_by_time({"a": [deaf] * 20}), seed=0, progress=silent)


def test_tuning_improves_a_weak_model_on_later_frames(untrained):
    tuned = tune_policy(untrained, split_by_time({"a": LAB}), seed=0, steps=400, progress=silent)
    before, after = (mean_optimality(each.content, LAB[240:]) for each in (untrained, tuned))
    assert 1 - after < (1 - before) / 2
    assert tuned.test["model"]["optimality"] == pytest.approx(after)
    assert tuned.test["start"]["optimality"] == pytest.approx(before)
    card = parse_model(tuned.content, "tuned", "policy").card
    assert card.scores["optimality"] == pytest.approx(after)
    assert card.training_digest != untrained.card.training_digest


def test_tuning_on_one_narrow_fleet_keeps_the_others():
    narrow = split_by_time({"a": islice(paper_frames(3, seed=0), 600)})
    tuned = tune_policy(SHIPPED, narrow, seed=0, steps=400, progress=silent)
    others = list(islice(wide_frames(seed=99), 1000))
    assert tuned.steps > 0
    assert mean_optimality(tuned.content, others) > mean_optimality(SHIPPED.content, others) - 1e-4


def test_a_model_that_forgot_is_never_chosen_however_well_it_does_on_the_recording(untrained):
    # With one device, both choices are candidates, so any network is perfect.
    alone, others = list(islice(paper_frames(1, seed=0), 20)), list(islice(wide_frames(5), 200))
    assert tuning._choose({0: SHIPPED, 1: SHIPPED, 2: untrained}, alone, others) == 1
