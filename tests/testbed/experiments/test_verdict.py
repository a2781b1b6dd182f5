from collections import defaultdict

import pytest
from scipy import stats

from edgerig.analysis.metrics.catalogue import METRICS
from edgerig.analysis.metrics.intervals import Estimate
from edgerig.experiments.comparison import Comparison
from edgerig.experiments.differences import Trials, Value, shown

MET, ENERGY = "deadline_met_ratio", "energy_j"


def verdict(*keys, **methods):
    """Each method is a list of values for each key, seed by seed."""

    def run(seed, values):
        return defaultdict(int, zip(keys, values, strict=True), workload_digest=seed)

    trials = {
        name: Trials([run(*each) for each in enumerate(zip(*lists, strict=True))])
        for name, lists in methods.items()
    }
    seeds = range(len(next(iter(trials.values())).samples))
    return Comparison("", "seeds", seeds, trials, [METRICS[key] for key in keys]).verdict


def test_pairing_makes_a_small_lead_clear_whichever_method_is_the_baseline():
    second, best = [0.5, 0.7, 0.9], [0.52, 0.73, 0.92]  # their own intervals overlap widely
    found = verdict(MET, base=[[0.1, 0.3, 0.5]], second=[second], best=[best])
    summary = found.summary
    assert (found.headline, summary["runner_up"]) == ("best wins", "second")
    interval = stats.ttest_rel(best, second).confidence_interval()
    assert (summary["lead_low"], summary["lead_high"]) == pytest.approx(interval)
    assert "It leads second by 2.3 ± 1.4 percentage points, and that is clear" in found.text


def test_a_lead_within_the_noise_names_no_winner():
    found = verdict(MET, a=[[0.5, 0.7, 0.9]], b=[[0.6, 0.65, 0.91]], c=[[0.1, 0.2, 0.4]])
    assert (found.winner, found.headline) == (None, "No clear winner")
    assert [row[-1] for row in found.rows()] == ["best", "unclear", "clear"]
    assert "It is clearly ahead of c." in found.text


def test_a_winner_must_be_clearly_ahead_of_the_third_too():
    found = verdict(MET, a=[[0.8, 0.8, 0.8]], b=[[0.7, 0.71, 0.7]], c=[[0.2, 0.95, 0.9]])
    assert found.winner is None
    assert "It is not clearly ahead of c." in found.text


def test_the_lowest_wins_where_lower_is_better_and_its_cost_is_named():
    found = verdict(ENERGY, MET, a=[[5, 6, 7], [0.9, 0.8, 0.9]], b=[[2, 3, 4.3], [0.5, 0.42, 0.5]])
    assert (found.winner, found.summary["lead"]) == ("b", pytest.approx(2.9))
    assert found.text.endswith("But it is clearly worse than a by “Deadlines met”.")


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ([0.9], [0.1], "with no interval that may be chance"),
        ([0.5, 0.6], [0.5, 0.6], "share the best mean"),
        ([None, None], [0.5, 0.6], "Fewer than two methods"),
        ([0.9, None], [None, 0.6], "No run of it can be paired"),
    ],
)
def test_too_little_evidence_names_no_winner(a, b, words):
    found = verdict(MET, a=[a], b=[b])
    assert found.summary["winner"] is None
    assert words in found.text


def test_a_lead_that_repeats_on_the_same_inputs_is_not_put_down_to_chance():
    trials = {
        name: Trials([{MET: share, "workload_digest": "same"}] * 3)
        for name, share in (("a", 1.0), ("b", 0.3))
    }
    found = Comparison("", "blocks", range(3), trials, [METRICS[MET]]).verdict
    assert found.winner is None
    assert "70.0 percentage points every time, but the inputs never changed" in found.text


def test_a_difference_that_rounds_to_zero_has_no_minus():
    assert shown(Value(-0.0002, 0.013, 5), METRICS[MET], 1, "+") == "0.0 ± 1.3"
    assert f"{Estimate(-0.0002, 0.013):+.1%}" == "+0.0% ± 1.3%"
