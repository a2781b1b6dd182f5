"""Faults' spans against the scenario that staged them, and their costs against pandas."""

import pytest
from calm_fleet import CALM
from sample_runs import altered

import edgerig
from edgerig.analysis.faults.costs import FaultCost, Period, Periods
from edgerig.analysis.faults.sentences import story
from edgerig.analysis.faults.spans import FaultSpan


@pytest.fixture(scope="module")
def costs(faulty):
    return faulty.fault_costs().set_index("label")


def test_each_staged_fault_is_listed_once_with_the_scenarios_times(costs):
    assert list(zip(costs.index, costs.start_s, costs.end_s, costs.ended, strict=True)) == [
        ("dev-04 ran 3 times slower", 0, 10, True),
        ("dev-01 crashed", 20, 60, False),
        ("fog-1 ran 4 times slower", 25, 45, True),
        ("dev-02 rebooted", 30, 38, True),
        ("fog-2 crashed", 40, 60, False),
    ]
    assert costs.noticed_s["dev-01 crashed"] == pytest.approx(23.5, abs=1)  # three silent frames
    assert costs.noticed_s.isna()["fog-1 ran 4 times slower"]


def test_a_dead_device_costs_its_own_tasks_whatever_else_fails(faulty, costs):
    crash, reboot = costs.loc["dev-01 crashed"], costs.loc["dev-02 rebooted"]
    assert (crash.deadline_met_ratio_before, crash.deadline_met_ratio_during) == (1, 0)
    assert (crash.tasks_during, crash.tasks_after, crash.overlaps) == (2 * 40, 0, ())
    assert crash.extra_missed == pytest.approx(2 * 40, abs=2)
    # With no fault it would miss none, so all count: also those that came while it joined again.
    lost = faulty.tasks.query("device == 'dev-02' and outcome not in ('local', 'pending')")
    assert reboot.extra_missed == len(lost) > 2 * 8
    assert reboot.tasks_after == 0  # fog-2 crashes as soon as it is back
    assert reboot.fleet_deadline_met_ratio_during == pytest.approx(2 / 4, abs=0.02)


def test_a_worker_is_not_blamed_for_devices_that_died_meanwhile(costs):
    slow = costs.loc["fog-1 ran 4 times slower"]
    assert {"dev-01", "dev-02"} <= set(slow.left_out)
    assert (slow.deadline_met_ratio_during, slow.extra_missed) == (1, 0)  # nobody offloads
    assert [costs.index[place] for place in slow.overlaps] == ["fog-2 crashed"]


def test_a_slowdown_from_the_start_is_measured_against_the_time_after(costs):
    slow = costs.loc["dev-04 ran 3 times slower"]
    assert slow.tasks_before == 0
    assert slow.response_ms_mean_during == pytest.approx(3 * slow.response_ms_mean_after, rel=0.15)


def test_the_periods_hold_the_tasks_that_the_manual_says(eventful):
    tasks = eventful.tasks.query("device != 'dev-03' and deadline_us <= 40e6")
    met = tasks.arrival_us + tasks.response_us.fillna(10**9) <= tasks.deadline_us
    crash = eventful.fault_costs().set_index("label").loc["fog-1 crashed"]
    lifetime_us = min(2e6, eventful.tasks.response_us.max())
    before = met[tasks.arrival_us.between(0, 20e6 - lifetime_us, inclusive="left")]
    assert crash.deadline_met_ratio_before == pytest.approx(before.mean())
    assert crash.deadline_met_ratio_during == pytest.approx(met[tasks.arrival_us >= 20e6].mean())


def test_outages_that_nobody_staged_are_found_to_within_a_frame(faulty, tmp_path):
    scenario = faulty.meta["scenario"] | {"fault": []}
    seen = edgerig.load(altered(faulty.path, tmp_path / "a.db", scenario=scenario)).fault_costs()
    assert list(seen.label) == ["dev-01 not heard", "dev-02 rebooted", "fog-2 lost"]
    assert list(seen.start_s) == pytest.approx([20, 30, 40], abs=1)
    assert list(seen.end_s) == pytest.approx([60, 38, 60], abs=1)
    assert (list(seen.ended), seen.staged.any()) == ([False, True, False], False)


def test_a_brokers_restart_is_one_fault_although_every_member_goes_silent(tmp_path):
    keys = CALM | {"frames": 20, "fault": [{"kind": "broker", "at_s": 5, "for_s": 6}]}
    run = edgerig.run(keys, clock="virtual", out=tmp_path / "a.db")
    assert run.summary["faults"]["silent"] == 4
    assert list(run.fault_costs().label) == ["the broker was down"]


@pytest.mark.parametrize(
    ("calm", "during", "exposed"),  # each is the tasks that fell due, and those that missed
    [
        ((4, 0), (200, 20), (200, 20)),  # too few calm tasks to show the usual misses
        ((100, 50), (0, 0), (40, 23)),  # so short that no task arrived during it
        ((300, 0), (300, 1), (300, 1)),
        ((300, 3), (20, 10), (30, 12)),
    ],
)
def test_a_cost_is_claimed_only_where_fishers_test_agrees(calm, during, exposed):
    from scipy.stats import fisher_exact

    def period(due, missed):
        return Period(due, due, missed, 1 - missed / due if due else None, None)

    periods = Periods(period(*calm), period(*during), period(0, 0))
    extra = exposed[1] - exposed[0] * calm[1] / calm[0]
    span = FaultSpan("slow", "fog-1 ran 2 times slower", 20, 30, ended=True, staged=True)
    text = story(FaultCost(span, periods, (), periods, period(*exposed), extra, ()), frame_s=1)
    clear = fisher_exact([(missed, due - missed) for due, missed in (calm, exposed)]).pvalue < 0.05
    assert ("cost about" in text, "no clear rise" in text) == (clear, not clear)


def test_an_early_reboot_has_a_cost_although_few_tasks_came_before_it():
    before, during, after = (
        Period(2, 2, 0, 1, 5),
        Period(12, 12, 12, 0, None),
        Period(30, 30, 0, 1, 5),
    )
    periods, exposed = Periods(before, during, after), Period(24, 24, 16, 1 / 3, 5)
    span = FaultSpan("reboot", "dev-05 rebooted", 3, 7, ended=True, staged=True)
    text = story(FaultCost(span, periods, (), periods, exposed, 16, ()), frame_s=1)
    assert text.endswith("It cost about 16 missed deadlines.")
