import numpy as np
import pytest
from fog_demand import SECOND_US, demand, evenly
from hypothesis import given
from hypothesis import strategies as st

from edgerig_gateway.forecast.history import updated_histories
from edgerig_gateway.forecast.methods import WindowForecaster, mean_tasks


def next_tasks(forecaster, demand):
    forecast = forecaster.arrivals(demand, np.array([1]))
    return forecast and forecast.tasks[:, 0]


@given(st.lists(st.integers(-SECOND_US, 11 * SECOND_US - 1)), st.integers(100_000, 5_000_000))
def test_windows_hold_exactly_their_arrivals_however_they_fall_across_frames(times_us, window_us):
    tracks = {}
    for frame in range(12):
        new = [time for time in times_us if time // SECOND_US == frame - 1]
        tracks = updated_histories(tracks, demand(frame, {"a": new}), 5 * window_us)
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
