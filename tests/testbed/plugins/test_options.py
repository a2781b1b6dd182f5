"""Methods' options from the scenario, and the time that a decision is charged."""

import numpy as np
import pytest

import edgerig

MINE = """
import time

class First:
    def __init__(self, count, model="linear", pause_s=0):
        assert model == "linear"
        self.count, self.pause_s = count, pause_s

    def decide(self, seen):
        time.sleep(self.pause_s)
        return [place < self.count for place in range(len(seen.devices))]

class Only:
    def __init__(self, worker="cloud"):
        self.worker = worker

    def place(self, requests, fog, cloud, now_us):
        return [(each, next(n for n in fog + cloud if n.name == self.worker)) for each in requests]

class Constant:
    def __init__(self, **options):
        self.tasks = options["tasks"]

    def forecast(self, history):
        return [self.tasks] * len(history)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(MINE)

    def run(scenario=None, **keys):
        size = {"devices": 3, "frames": 4}
        return edgerig.run(scenario, set=size | keys, clock="virtual", out="a.db", force=True)

    return run


def test_options_in_a_file_reach_a_users_policy_unchanged(run, tmp_path):
    text = 'policy = "mine.py:First"\n[policy_options]\ncount = 2\nmodel = "linear"\n'
    (tmp_path / "s.toml").write_text(text)
    assert run(tmp_path / "s.toml").frames.offloaders.tolist() == [2] * 4


def test_options_reach_a_users_dispatcher_and_forecaster(run):
    forecast = {"method": "mine.py:Constant", "options": {"tasks": 7}, "window_s": 0.001}
    keys = {"dispatcher": "mine.py:Only", "dispatcher_options": {"worker": "fog-1"}}
    ran = run(policy="all-offload", forecast=forecast, **keys)
    assert set(ran.placements.worker) == {"fog-1"}
    assert ran.forecasts.tasks.iloc[-1] == pytest.approx(3 * 7)


def test_a_built_in_dispatchers_option_acts_as_its_key_does(run):
    def chances(**keys):
        return run(policy="all-offload", forecast={"method": "none"}, **keys).worker_frames

    by_option = chances(dispatcher_options={"reward": 0.5})
    assert by_option.equals(chances(dispatch={"reward": 0.5}))
    assert not by_option.equals(chances())


def test_replay_uses_the_recorded_options_until_the_policy_is_another(run):
    path = run(policy="mine.py:First", policy_options={"count": np.int64(1)}).path
    assert edgerig.replay(path, policy="mine.py:First").summary["mismatches"] == 0
    more = edgerig.replay(path, policy="mine.py:First", set={"policy_options.count": 3}, out="b.db")
    assert set(more.frames.offloaders) == {3}
    assert set(edgerig.replay(path, policy="all-local", out="c.db").frames.offloaders) == {0}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"policy_options.v": 1}, "the policy irao has no option 'v'"),
        ({"policy": "exact", "policy_options.node_budge": 1}, "did you mean 'node_budget'"),
        ({"policy": "exact", "policy_options.node_budget": "many"}, "node_budget = 'many'"),
        ({"policy": "exact", "policy_options.node_budget": 0}, "node_budget is 0"),
        ({"policy": "random", "policy_options.seed": 1}, "the scenario's seed"),
        ({"policy": "mine.py:First"}, "needs a value for policy_options.count"),
        ({"policy": "mine.py:First", "policy_options.v": 1}, "options are count, model, pause_s"),
        ({"policy_options.v": float("nan")}, "v = nan: an option is a finite number"),
        ({"dispatcher_options.population": 9}, "automata has no option 'population'"),
        ({"dispatcher_options.reward": 2}, "dispatcher_options.reward = 2: should be less"),
        ({"forecast.options.windows": 2}, "model has no option 'windows'"),
        ({"forecast.method": "moving-average", "forecast.options.windows": 0}, "windows = 0"),
        ({"decision_s": "slow"}, "decision_s = 'slow': should be a number of seconds"),
    ],
)
def test_a_bad_option_is_refused_by_name(run, keys, message):
    with pytest.raises(edgerig.InputError, match=message):
        run(**keys)


def test_a_stated_decision_time_delays_the_grants_or_makes_frames_late(run):
    quick, slow = (run(decision_s=seconds).frames.granted_us for seconds in (0, 0.2))
    assert (slow - quick).tolist() == pytest.approx([200_000] * 4, abs=1_000)
    assert set(run(decision_s=0.4).frames.status) == {"late"}


def test_a_measured_decision_time_is_charged_and_replays(run):
    options = {"count": 1, "pause_s": 0.02}
    # On the Shannon link reports take a fixed time, so what is left is the decision's.
    world = {"frame_s": 5, "channel.link": "shannon"}
    ran = run(policy="mine.py:First", policy_options=options, decision_s="measured", **world)
    assert ran.frames.decision_us.min() >= 20_000
    assert (ran.frames.granted_us - ran.frames.decision_us).between(0, 2_000).all()
    assert edgerig.replay(ran.path, policy="mine.py:First").summary["mismatches"] == 0


SMALL = {"seeds": 2, "devices": 3, "frames": 2, "jobs": 1}


def test_a_sweep_varies_an_option(run):
    grid = {"policy_options.count": [0, 3]}
    table = edgerig.sweep(grid=grid, set={"policy": "mine.py:First"}, **SMALL).table
    assert (table["tasks.done_local"] > 0).tolist() == [True, True, False, False]


def test_one_class_is_compared_under_several_settings_and_labels(run):
    named = "all-local,none=mine.py:First(count=0, model='linear'),mine.py:First"
    keys = {"policy_options.count": 3}
    policies = [named, ("mine.py:First", {"count": 2, "pause_s": 0}), "all-offload"]
    runs = edgerig.compare(policies=policies, set=keys, **SMALL).runs
    digests = runs.groupby("method").decision_digest.agg(tuple)
    assert digests["none"] == digests["all-local"]
    assert digests["mine.py:First"] == digests["all-offload"]
    assert digests["mine.py:First(count=2, pause_s=0)"] != digests["all-offload"]


@pytest.mark.parametrize(
    ("policies", "keys", "message"),
    [
        ("irao,exact", {"policy_options.v": 1}, "no policy of this experiment has the option 'v'"),
        ("irao,exact(v=1)", {}, "exact has no option 'v'"),
        ("irao,exact(node_budget=1,2)", {}, "write its options as"),
    ],
)
def test_a_comparison_refuses_an_option_that_would_have_no_effect(policies, keys, message):
    with pytest.raises(edgerig.InputError, match=message):
        edgerig.compare(policies=policies, set=keys, **SMALL)
