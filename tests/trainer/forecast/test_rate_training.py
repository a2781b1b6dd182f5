import numpy as np
import pytest

from edgerig_gateway.forecast.rate_model import RateModel
from edgerig_protocol.errors import InputError
from edgerig_trainer.forecast import fleets
from edgerig_trainer.forecast.demand import Demand, Series
from edgerig_trainer.forecast.rate_training import train_rates


def demand(*devices):
    """Each device's task counts, in frames of 1 s."""
    series = (
        Series(np.repeat(np.arange(len(own)) + 0.5, own), 8.0, False, 0, len(own))
        for own in devices
    )
    return Demand("counts", tuple(series), frame_s=1.0)


def test_the_model_learns_to_follow_slow_changes_and_to_ignore_noise():
    rng = np.random.default_rng(0)
    levels = np.repeat(rng.choice([1, 20], (4, 50)), 20, axis=1)
    (slow,) = train_rates([demand(*rng.poisson(levels))], 150, 0).test
    errors = {method: rmse["expected_tasks"] for method, rmse in slow.rmse.items()}
    assert errors["model"] < 0.85 * errors["recent-mean"]
    (noise,) = train_rates([demand(*rng.poisson(9, (4, 1000)))], 100, 0).test
    assert noise.rmse["model"]["expected_tasks"] == pytest.approx(3, rel=0.06)
    assert noise.rmse["persistence"]["expected_tasks"] == pytest.approx(3 * 2**0.5, rel=0.06)


def test_a_seed_repeats_and_the_test_time_has_no_say_in_the_weights():
    counts = np.random.default_rng(0).integers(10, size=500)
    first = train_rates([demand(counts)], 5, 0)
    counts[400:] += 30
    changed = train_rates([demand(counts)], 5, 0)
    past, rows = np.random.default_rng(1).integers(50, size=(8, 128)).astype(float), np.arange(8)
    before, after = (RateModel(e.model).forecast(past, rows, rows).tasks for e in (first, changed))
    assert np.array_equal(before, after)
    assert changed.test != first.test


def test_an_example_has_the_frames_before_its_moment_and_from_it_on():
    tested = fleets.tested_fleets(fleets.Source.of(demand(range(100))))
    assert tested.future[:, 0].tolist() == list(range(80, 93))
    assert tested.future[0].tolist() == list(range(80, 88))
    assert tested.past[0, :81] == pytest.approx([*range(79, -1, -1), np.nan], nan_ok=True)


def test_time_between_two_recordings_is_no_part_of_the_split():
    runs = [Series(np.arange(at, at + 500.0), 8.0, False, at, at + 500) for at in (0, 90_000)]
    source = fleets.Source.of(Demand("two runs", tuple(runs)))
    assert source.cuts_s == pytest.approx([0, 90_200, 90_300, 90_500])


def test_too_few_tasks_are_refused_with_the_number_that_is_needed():
    with pytest.raises(InputError, match=r"has 70 tasks in the first 70% .* needs 200"):
        train_rates([demand([1] * 100)], 1, 0)
