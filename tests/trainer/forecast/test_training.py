import math

import numpy as np
import pytest
import torch

from edgerig.analysis.training_demand import from_trace
from edgerig_gateway.forecast.class_model import ClassModel
from edgerig_gateway.models.file import ModelCard, parse_model
from edgerig_gateway.models.runtime import LiteRtNetwork
from edgerig_protocol.errors import InputError
from edgerig_trainer.forecast.class_training import Recipe, train_classes
from edgerig_trainer.forecast.demand import Demand, Series
from edgerig_trainer.forecast.export import export
from edgerig_trainer.forecast.network import DemandNetwork
from edgerig_trainer.forecast.scores import transition_tables

SMALL = Recipe(window_s=1.0, history=4, classes=2, steps=60)


def demand(*devices):
    """Each device's task counts, in windows of 1 s. The second device is urgent."""
    series = (
        Series(np.repeat(np.arange(len(own)) + 0.5, own), 8.0, index == 1, 0, len(own))
        for index, own in enumerate(devices)
    )
    return Demand("counts", tuple(series))


@pytest.mark.parametrize(("hybrid", "stride"), [(True, 1), (True, 2), (False, 1)])
def test_the_int8_file_gives_torchs_probabilities_for_any_number_of_rows(hybrid, stride):
    torch.manual_seed(0)
    network = DemandNetwork(8, 5, hybrid, stride=stride)
    with torch.no_grad():
        for weights in network.parameters():
            weights *= 3  # fresh weights give nearly even probabilities, whatever the input
        rows = torch.randn(200, 7, 8)
        expected = network(rows).softmax(dim=1).numpy()
    content = export(network, 7, ModelCard("forecast", (), {}, "", {}))
    file = LiteRtNetwork(parse_model(content, "file", "forecast"))
    assert np.ptp(expected, axis=0).min() > 0.1
    assert file.predict(rows.numpy()) == pytest.approx(expected, abs=0.025)
    assert file.predict(rows.numpy()[:1]) == pytest.approx(file.predict(rows.numpy())[:1], abs=1e-6)


def test_the_baselines_match_counts_made_by_hand():
    tables = transition_tables(np.array([0, 0, 0, 1]), np.array([0, 0, 1, 1]), 2)
    assert tables["markov"] == pytest.approx(np.array([[3 / 5, 2 / 5], [1 / 3, 2 / 3]]))
    assert tables["persistence"] == pytest.approx(np.array([[5, 3], [3, 5]]) / 8)


def test_the_model_learns_a_cycle_that_the_last_class_does_not_tell():
    trained = train_classes(demand([1, 1, 9, 9] * 150), SMALL)
    assert trained.class_shares == [0.5, 0.5]
    assert trained.test["model"]["accuracy"] == trained.test["lstm"]["accuracy"] == 1
    assert trained.test["markov"]["log_loss"] == pytest.approx(math.log(2), abs=0.01)
    assert trained.tasks_rmse["moving-average"] == pytest.approx(4)
    assert trained.model.card.scores["log_loss"] == trained.test["model"]["log_loss"]


def test_the_model_cannot_forecast_a_coin():
    tosses = np.random.default_rng(0).choice([1, 9], 3000)
    assert train_classes(demand(tosses), SMALL).test["model"]["log_loss"] > math.log(2) - 0.01


def test_a_seed_repeats_and_the_test_time_has_no_say_in_the_weights():
    counts = np.random.default_rng(0).integers(10, size=600)
    first, again = (train_classes(demand(counts), SMALL) for _ in range(2))
    assert first.model.content == again.model.content
    counts[500:] += 30
    changed = train_classes(demand(counts), SMALL)
    histories = np.random.default_rng(1).integers(50, size=(20, 4, 3)).astype(float)
    before, after = (ClassModel(each.model).probabilities(histories) for each in (first, changed))
    assert np.array_equal(before, after)
    assert changed.test != first.test


@pytest.mark.parametrize(
    ("devices", "message"),
    [
        ([[5] * 100 + [9] * 3 + [5] * 500], "one class: only 3 of .* at least 20"),
        ([[5] * 300, [5] * 300], "stays in one class.*more --classes"),
    ],
)
def test_classes_that_leave_nothing_to_forecast_are_refused(devices, message):
    with pytest.raises(InputError, match=message):
        train_classes(demand(*devices), SMALL)


def test_on_five_days_the_classes_are_balanced_and_the_file_beats_markov(shared):
    five_days = from_trace(shared / "data/intel/five_days.txt.gz", 0)
    trained = train_classes(five_days, Recipe(steps=300))
    assert max(trained.class_shares) <= 0.6
    assert trained.test["model"]["log_loss"] <= 0.9 * trained.test["markov"]["log_loss"]
