"""What a policy sees, the plans that it gives, and what it hears of them."""

import numpy as np
import pytest

import edgerig
from edgerig import Plan
from edgerig.running.recorded_run import recorded_problems
from edgerig_gateway.offloading.reference import reference_bps

RICH = {"devices": 2, "frames": 6, "energy": {"income_w": 5}, "channel": {"airtime": 0.5}}
RICH |= {"tasks": {"repeat": 10}}
LEARNER = """
import edgerig

class Learner:
    def __init__(self):
        self.share = 0.0

    def on_outcome(self, outcome):
        self.share = (self.share + outcome.response_s.sum() + outcome.energy_j.sum()) % 1

    def decide(self, seen):
        return edgerig.Plan(self.share)
"""


class Watcher:
    def __init__(self, answer=lambda seen: Plan(0)):
        self.answer, self.seen, self.outcomes = answer, [], []

    def decide(self, seen):
        self.seen.append(seen)
        return self.answer(seen)

    def on_outcome(self, outcome):
        self.outcomes.append(outcome)


@pytest.fixture
def run(tmp_path):
    def run(policy, scenario=RICH, **keys):
        out = tmp_path / "a.db"
        return edgerig.run(scenario, policy=policy, set=keys, clock="virtual", out=out, force=True)

    return run


def done(ran):
    return ran.tasks[ran.tasks.outcome.isin(["local", "fog", "cloud"])]


def test_each_device_offloads_its_share_to_its_worker(run):
    ran = run(Watcher(lambda seen: Plan([0.25, 1], worker=["fog-3", "cloud"])), frames=12)
    away = done(ran).groupby("device").outcome.apply(lambda places: (places != "local").mean())
    assert away.tolist() == pytest.approx([0.25, 1], abs=0.06)
    placed = ran.placements.query("frame > 2")  # a parked worker takes time to wake
    assert set(zip(placed.device, placed.worker, strict=True)) == {
        ("dev-01", "fog-3"),
        ("dev-02", "cloud"),
    }


def test_plans_are_scored_against_the_optimum_and_never_above_it(run):
    short, full = (
        run(Watcher(answer), {"frames": 4}).summary
        for answer in (lambda seen: seen.weight == 1, lambda seen: Plan(seen.weight == 1))
    )
    assert full["decision_digest"] == short["decision_digest"]
    assert 0 < full["optimality"] == short["optimality"] <= 1
    split = run(Watcher(lambda seen: Plan(0.5)))
    optima_bps = [reference_bps(each) for each in recorded_problems(split.path)]
    expected = np.minimum(split.frames.utility_bps / optima_bps, 1)
    assert split.summary["optimality"] == pytest.approx(expected.mean())


def test_half_the_clock_takes_twice_the_time_and_a_quarter_of_the_energy(run):
    def at(share):
        policy = Watcher(lambda seen: Plan(0, clock_hz=share * seen.clock_hz))
        ran = run(policy, model={"chip_coefficient": 1e-28})
        return done(ran).response_us.min(), ran.spending.compute_j.sum()

    (full_us, full_j), (half_us, half_j) = at(1), at(0.5)
    assert (half_us / full_us, half_j / full_j) == pytest.approx((2, 0.25), rel=0.05)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (Plan([0, 1.5]), "offload is 1.5 for the kind anomaly of dev-02"),
        (Plan([0, np.nan]), "offload is nan"),
        (Plan([0, 1, 1]), r"2 devices by 1 kinds, but the shape \(3,\)"),
        (Plan({"video": 1}), "names the kind 'video'; the kinds are anomaly"),
        (Plan(1, airtime=[0.4, 0.4]), "gave out 0.8 of the frame"),
        (Plan(1, airtime=[0.1, -0.1]), "dev-02 a share of airtime that is negative"),
        (Plan(1, worker="fog-9"), "worker is 'fog-9' for dev-01; .* cloud, fog-1, fog-2, fog-3"),
        (Plan(1, worker=[0, 1]), "worker is 0 for dev-01"),
        (Plan(0, clock_hz=1e6), "dev-01, which cannot scale its clock"),
        (Plan(0, clock_hz=[np.nan, 1e12]), "dev-02, whose clock runs at"),
    ],
)
def test_a_bad_plan_ends_the_run_and_names_its_fault(run, plan, message):
    with pytest.raises(edgerig.RunError, match=f"in frame 0 the policy Watcher .*{message}"):
        run(Watcher(lambda seen: plan))


def test_a_policy_sees_a_workers_true_speed_and_its_queue(run):
    policy = Watcher(lambda seen: Plan(1))
    ran = run(policy, worker=[{"name": "slow", "slowdown": 40}], frames=12)
    (first,), (last,) = policy.seen[0].workers, policy.seen[-1].workers
    assert (first.slowdown, last.slowdown) == pytest.approx((1, 40), rel=0.02)
    run_s = ran.completions.query("outcome == 'done'").run_us.mean() / 1e6
    assert last.task_s[0] == pytest.approx(run_s, rel=0.02)
    assert last.queue_s == pytest.approx(last.held * run_s / last.cores, rel=0.02)


def test_the_oracles_forecast_is_what_then_arrives_and_the_slotted_model_expects_nothing(run):
    policy = Watcher()
    ran = run(policy, forecast={"method": "oracle"}, frames=10)
    came = ran.tasks.groupby(ran.tasks.arrival_us // 1_000_000).size()
    expected = [seen.by_kind.expected_tasks.sum() for seen in policy.seen]
    assert expected[4:] == came.loc[4:9].tolist()
    run(slotted := Watcher(), tasks={"start": "frame"})
    assert not any(seen.by_kind.expected_tasks.any() for seen in slotted.seen)
    assert slotted.seen[-1].demand_bits.tolist() == slotted.seen[-1].backlog_bits.tolist()


def test_outcomes_add_up_to_the_recorded_ends_of_their_frames(run):
    policy = Watcher(lambda seen: Plan(seen.weight == 1))
    ran = run(policy, {"frames": 8}, tasks={"deadline_s": 0.3})
    assert [each.frame for each in policy.outcomes] == list(range(7))
    for outcome in policy.outcomes:
        ended = ran.tasks[ran.tasks.end_frame == outcome.frame]
        met = (ended.arrival_us + ended.response_us <= ended.deadline_us).sum()
        assert outcome.followed
        assert outcome.met_tasks.sum() == met
        assert (outcome.late_tasks + outcome.dropped_tasks).sum() == len(ended) - met
        assert outcome.response_s.sum() == pytest.approx(ended.response_us.sum() / 1e6)
    assert sum(each.dropped_tasks.sum() for each in policy.outcomes)


@pytest.mark.parametrize("clock", ["virtual", pytest.param("wall", marks=pytest.mark.wall)])
def test_a_policy_that_learns_from_outcomes_replays_exactly(tmp_path, clock):
    (tmp_path / "mine.py").write_text(LEARNER)
    policy, keys = f"{tmp_path}/mine.py:Learner", {"frame_s": 0.3}
    ran = edgerig.run(RICH, policy=policy, set=keys, clock=clock, out=tmp_path / "a.db")
    assert ran.grants.shares.nunique() > 1
    assert edgerig.replay(ran.path, policy=policy).summary["mismatches"] == 0


def test_recorded_problems_hold_the_arrivals_that_were_expected(run):
    ran = run(policy := Watcher(), forecast={"method": "oracle"})
    for seen, recorded in zip(policy.seen, recorded_problems(ran.path), strict=True):
        for name in ("weight", "local_bps", "cap_bps", "scale_bps"):
            assert getattr(recorded, name).tolist() == getattr(seen.problem, name).tolist()
    assert recorded.cap_bps.sum() > seen.backlog_bits.sum()
