import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from fog_demand import SECOND_US, demand, evenly
from hypothesis import given
from hypothesis import strategies as st

from edgerig_gateway.forecast.history import follow
from edgerig_gateway.forecast.methods import ModelForecaster, WindowForecaster, mean_tasks
from edgerig_gateway.forecast.model import ForecastModel, shipped_forecast_path
from edgerig_gateway.models import shipped_model_path
from edgerig_gateway.models.file import read_model
from edgerig_protocol.errors import InputError

SHIPPED = read_model(shipped_forecast_path(), "forecast")


def next_tasks(forecaster, demand):
    forecast = forecaster.arrivals(demand, np.array([1]))
    return forecast and forecast.tasks[:, 0]


def with_scaling(**entries):
    return replace(SHIPPED, card=replace(SHIPPED.card, scaling=SHIPPED.card.scaling | entries))


@given(st.lists(st.integers(-SECOND_US, 11 * SECOND_US - 1)), st.integers(100_000, 5_000_000))
def test_windows_hold_exactly_their_arrivals_however_they_fall_across_frames(times_us, window_us):
    tracks = {}
    for frame in range(12):
        new = [time for time in times_us if time // SECOND_US == frame - 1]
        tracks = follow(tracks, demand(frame, {"a": new}), 5 * window_us)
    expected = [
        sum(start <= time < start + window_us for time in times_us)
        if start >= -SECOND_US - 1
        else np.nan
        for start in range(11 * SECOND_US - 5 * window_us, 11 * SECOND_US, window_us)
    ]
    assert tracks["a"].requests(window_us, 5)[:, 0] == pytest.approx(expected, nan_ok=True)
    assert len(tracks["a"].times_us) <= sum(t >= 11 * SECOND_US - 5 * window_us for t in times_us)


def test_a_device_that_was_silent_is_not_taken_to_have_had_no_demand():
    forecast = WindowForecaster(SECOND_US, 8, mean_tasks)
    for frame in range(8):
        tasks = next_tasks(
            forecast, demand(frame, {} if 3 <= frame < 7 else {"a": evenly(frame, 6)})
        )
    assert tasks == pytest.approx([6])


def test_there_is_no_forecast_until_a_window_fills_and_a_newcomer_keeps_its_rate():
    forecast = WindowForecaster(2.5 * SECOND_US, 1, mean_tasks)
    assert next_tasks(forecast, demand(0, {"a": evenly(0, 4)})) is None
    assert next_tasks(forecast, demand(1, {"a": evenly(1, 4)})) is None
    both = demand(2, {"a": evenly(2, 14), "b": evenly(2, 3)})
    assert next_tasks(forecast, both) == pytest.approx([(2 + 4 + 14) / 2.5, 3])


def test_the_shipped_model_says_that_it_is_synthetic():
    assert SHIPPED.card.trained_on == "synthetic"


@pytest.mark.parametrize(("speedup", "tasks"), [(190, 4), (50, 1), (300, 7), (190, 60)])
def test_the_model_forecasts_a_steady_rate_at_any_speedup_and_beyond_its_training(speedup, tasks):
    learned = ModelForecaster(SHIPPED, speedup, 1.0)
    for frame in range(18 * 300 // speedup):
        expected = next_tasks(learned, demand(frame, {"a": evenly(frame, tasks)}))
    assert expected == pytest.approx([tasks], rel=0.1)


def test_a_window_shorter_than_a_frame_is_refused():
    with pytest.raises(InputError, match=r"speedup to 150, or train a model with --window-s 380"):
        ModelForecaster(SHIPPED, 190, 2.0)


def test_a_policy_is_no_forecast():
    with pytest.raises(InputError, match="give a 'forecast' one"):
        ForecastModel(shipped_model_path())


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
        ForecastModel(with_scaling(**entries))


def test_recent_frames_tell_a_worse_model_from_the_one_in_use():
    learned, rng = ModelForecaster(SHIPPED, 190, 1.0), np.random.default_rng(0)
    good = learned.load(SHIPPED)
    labels = SHIPPED.card.scaling["labels"]
    bad = ForecastModel(with_scaling(labels=tuple(5 - label for label in labels)))
    bad.classes.centres[:] = bad.classes.centres[[0, 2, 1, 5, 3, 4]]
    assert learned.judge()(good) is None
    for frame in range(60):
        counts = rng.binomial(6, [0.3, 0.5, 0.7, 0.9])
        next_tasks(learned, demand(frame, {str(i): evenly(frame, n) for i, n in enumerate(counts)}))
    score = learned.judge()
    before = score(good)
    next_tasks(learned, demand(60, {"0": evenly(60, 50)}))
    assert score(good) == before  # it is run off the loop, while frames go on
    assert score(bad) < before - learned.margin
    assert -0.35 < before < -0.15  # the counts' own deviation is about a quarter of their mean


def test_the_gateway_forecasts_without_torch_or_scikit_learn():
    code = (
        "import sys; sys.modules['torch'] = sys.modules['sklearn'] = None\n"
        "import numpy, edgerig_gateway.forecast.methods, edgerig_gateway.forecast.provisioning\n"
        "from edgerig_gateway.forecast.model import ForecastModel, shipped_forecast_path\n"
        "print(ForecastModel(shipped_forecast_path()).probabilities(numpy.ones((1, 16, 3))).sum())"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert float(done.stdout) == pytest.approx(1)
