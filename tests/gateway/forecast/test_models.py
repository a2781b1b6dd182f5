"""The shipped rate model, and a class model of edgerig 0.1.0."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fog_demand import SECOND_US, demand, evenly
from hypothesis import given
from hypothesis import strategies as st

from edgerig_gateway.forecast.class_model import ClassModel
from edgerig_gateway.forecast.frame_counts import count_frames
from edgerig_gateway.forecast.model_forecaster import ModelForecaster, shipped_forecast_path
from edgerig_gateway.forecast.rate_model import RateModel
from edgerig_gateway.forecast.rates import HISTORY
from edgerig_gateway.models import shipped_model_path
from edgerig_gateway.models.file import read_model
from edgerig_protocol.errors import InputError

SHIPPED = read_model(shipped_forecast_path(), "forecast")
CLASSES = read_model(Path(__file__).parents[2] / "released/0.1.0/forecast.tflite", "forecast")
AHEAD = np.array([0, 1, 2, 7, 500])


def with_scaling(**entries):
    return replace(CLASSES, card=replace(CLASSES.card, scaling=CLASSES.card.scaling | entries))


def forecast_of(counts, kinds=None):
    """`counts` are oldest first. Each stream is of a kind of its own, unless `kinds` says so."""
    table = np.full((len(counts), HISTORY), np.nan)
    table[:, : len(counts[0])] = np.array(counts)[:, ::-1]
    kinds = np.arange(len(counts)) if kinds is None else np.array(kinds)
    return RateModel(SHIPPED).forecast(table, kinds, AHEAD)


def test_the_shipped_model_credits_its_data():
    for word in ("Intel Berkeley", "Madden", "Azure", "Patel", "CC BY 4.0"):
        assert word in SHIPPED.card.trained_on


@given(st.lists(st.integers(-SECOND_US, 9 * SECOND_US - 1)), st.sets(st.integers(1, 8)))
def test_frames_hold_exactly_their_arrivals_even_if_some_forecasts_are_skipped(times_us, skipped):
    counts, since = None, -1
    for frame in sorted(set(range(10)) - skipped):
        new = [time for time in times_us if since <= time // SECOND_US < frame]
        counts, since = count_frames(counts, demand(frame, {"a": new}), 12), frame
    expected = [sum(time // SECOND_US == frame for time in times_us) for frame in range(8, -2, -1)]
    assert counts.watched()[0] == pytest.approx([*expected, np.nan, np.nan], nan_ok=True)


def test_a_late_report_and_a_silence_are_not_counted_as_no_tasks():
    counts = count_frames(None, demand(0, {"a": evenly(0, 3), "b": evenly(0, 3)}), 3)
    late = replace(demand(0, {"a": []}), frame=1)
    counts = count_frames(counts, late, 3)
    assert counts.watched()[0] == pytest.approx([np.nan, 3, np.nan], nan_ok=True)
    both = demand(2, {"a": evenly(1, 4) + evenly(2, 5), "b": evenly(2, 6)})
    expected = np.array([[5, 4, 3], [6, np.nan, np.nan]])
    assert count_frames(counts, both, 3).watched() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("frames", [1, 5, HISTORY])
def test_constant_streams_are_forecast_exactly_at_any_rate_and_from_one_frame(frames):
    rates = np.array([[1], [7], [2000]])
    forecast = forecast_of(np.repeat(rates, frames, axis=1), kinds=[0, 0, 0])
    assert forecast.tasks == pytest.approx(np.repeat(rates, len(AHEAD), axis=1))
    base, own, fleet = forecast.revision
    assert base + own * rates + fleet * rates.mean() == pytest.approx(forecast.tasks)


@pytest.mark.parametrize("rate", [0.2, 4, 300])
def test_poisson_arrivals_are_forecast_near_the_least_possible_error(rate):
    counts = np.random.default_rng(0).poisson(rate, (300, HISTORY))
    squared_error = rate + np.mean((forecast_of(counts).tasks[:, 1] - rate) ** 2)
    assert np.sqrt(squared_error) < 1.15 * np.sqrt(rate)  # persistence has 1.41


def test_a_burst_is_expected_to_go_on_and_then_to_fade():
    earlier = ([0] * 20 + [12, 15, 11, 14, 9] + [0] * 15) * 3
    bursting, quiet = forecast_of([[*earlier, 13, 14], [*earlier, 0, 0]]).tasks
    assert bursting[0] > 7
    assert bursting[0] > bursting[-1] > quiet[-1] > quiet[0] > 0


def test_a_device_that_has_not_been_watched_gets_no_forecast():
    tasks = forecast_of([[4, 4], [np.nan, np.nan]], kinds=[0, 0]).tasks[:, 0]
    assert tasks == pytest.approx([4, np.nan], nan_ok=True)
    assert forecast_of([[np.nan]]) is None
    assert ModelForecaster(SHIPPED, 190, 1.0).arrivals(demand(0, {}), AHEAD) is None


@pytest.mark.parametrize(("speedup", "tasks"), [(190, 4), (50, 1), (300, 7), (190, 60)])
def test_a_class_model_forecasts_a_steady_rate_at_any_speedup(speedup, tasks):
    learned = ModelForecaster(CLASSES, speedup, 1.0)
    for frame in range(18 * 300 // speedup):
        forecast = learned.arrivals(demand(frame, {"a": evenly(frame, tasks)}), AHEAD)
    assert forecast.tasks[0] == pytest.approx(tasks, rel=0.1)


def test_a_class_model_whose_window_is_shorter_than_a_frame_is_refused():
    with pytest.raises(InputError, match=r"speedup to 150, or train a model with --window-s 380"):
        ModelForecaster(CLASSES, 190, 2.0)


def test_a_policy_is_no_forecast():
    with pytest.raises(InputError, match="give a 'forecast' one"):
        ModelForecaster(read_model(shipped_model_path(), None), 190, 1.0)


@pytest.mark.parametrize(
    "entries",
    [
        {"window_s": ()},
        {"window_s": (0.0,)},
        {"labels": (9.0,)},
        {"deviation": (0.0, 1.0, 1.0)},
        {"landmarks": (1.0, 1.0, 0.0), "labels": (0.0,), "centres": (1.0, 1.0, 0.0)},
    ],
)
def test_a_card_that_does_not_fit_its_network_is_refused(entries):
    with pytest.raises(InputError, match="does not describe its network"):
        ClassModel(with_scaling(**entries))


def test_recent_frames_compare_models_of_either_design():
    learned, rng = ModelForecaster(SHIPPED, 190, 1.0), np.random.default_rng(0)
    rates, classes = learned.load(SHIPPED), learned.load(CLASSES)
    labels = CLASSES.card.scaling["labels"]
    bad = ClassModel(with_scaling(labels=tuple(5 - label for label in labels)))
    bad.classes.centres[:] = bad.classes.centres[[0, 2, 1, 5, 3, 4]]
    assert learned.judge()(rates) is None
    for frame in range(60):
        counts = rng.binomial(6, [0.3, 0.5, 0.7, 0.9])
        arrivals = {str(i): evenly(frame, n) for i, n in enumerate(counts)}
        learned.arrivals(demand(frame, arrivals), AHEAD)
    score = learned.judge()
    before = score(rates)
    learned.arrivals(demand(60, {"0": evenly(60, 50)}), AHEAD)
    assert score(rates) == before  # it is run off the loop, while frames go on
    assert score(bad) < min(before, score(classes)) - learned.margin
    # The counts' own deviation is 0.30 of their mean.
    assert (before, score(classes)) == pytest.approx((-0.3, -0.3), abs=0.05)


def test_a_swap_to_a_rate_model_keeps_the_history():
    learned = ModelForecaster(CLASSES, 190, 1.0)
    for frame in range(20):
        learned.arrivals(demand(frame, {"a": evenly(frame, 6)}), AHEAD)
    learned.use(SHIPPED, learned.load(SHIPPED))
    assert learned.arrivals(demand(20, {"a": []}), AHEAD).tasks[0, -1] > 2


def test_the_gateway_forecasts_without_torch_or_scikit_learn():
    code = (
        "import sys; sys.modules['torch'] = sys.modules['sklearn'] = None\n"
        "import numpy as np, edgerig_gateway.forecast.provisioning\n"
        "from edgerig_gateway.forecast.model_forecaster import RateModel, shipped_forecast_path\n"
        "from edgerig_gateway.models.file import read_model\n"
        "model, zero = RateModel(read_model(shipped_forecast_path(), None)), np.zeros(1, int)\n"
        "print(model.forecast(np.full((1, 128), 3.0), zero, zero).tasks.item())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert float(done.stdout) == pytest.approx(3)
