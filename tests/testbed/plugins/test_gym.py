import runpy
import sys
import warnings
from contextlib import closing
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import edgerig
from edgerig.gym import features
from edgerig_agent.frame_costs import FrameCosts

EXAMPLES = Path(__file__).parents[3] / "examples"
REBOOT = {"kind": "reboot", "target": "dev-02", "at_s": 3.5, "for_s": 4}


def v0(name, scenario=None, **keywords):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of v1
        return gymnasium.make(f"edgerig/{name}-v0", scenario=scenario, **keywords).unwrapped


def episode(env, choose, seed=3):
    """Each step's table and info before it, then its reward and info after it."""
    (table, info), over, steps = env.reset(seed=seed), False, []
    while not over:
        after, reward, _, over, told = env.step(choose(table, info))
        assert after in env.observation_space
        steps.append((table, info, reward, told))
        table, info = after, told
    return steps


def optimal(table, info):
    return info["optimal_action"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["Offloading", "Dispatch"])
def test_it_passes_gymnasiums_checker(name):
    check_env(v0(name, set={"frames": 5}))
    check_env(gymnasium.make(f"edgerig/{name}-v1", set={"frames": 5}).unwrapped)


def test_the_optimal_actions_earn_what_a_run_of_exact_delivers(tmp_path):
    scenario = {"frames": 15, "fault": [REBOOT]}
    steps = episode(v0("Offloading", scenario), optimal)
    run = edgerig.run(scenario, seed=3, policy="exact", clock="virtual", out=tmp_path / "a.db")
    delivered_mbit = run.summary["delivered_weighted_bps"] * 15 / 1e6
    assert sum(reward for _, _, reward, _ in steps) == pytest.approx(delivered_mbit)
    assert [info["optimum_bps"] for _, info, _, _ in steps] == pytest.approx(run.frames.utility_bps)
    assert [told["optimality"] for *_, told in steps] == pytest.approx([1] * 15)
    assert [table[1].any() for table, *_ in steps][3:9] == [True, *[False] * 4, True]


def test_an_agent_decides_in_a_run_as_it_did_in_the_environment(tmp_path):
    class Agent:
        def decide(self, seen):
            return features(seen)[:, 4] > features(seen)[:, 3]

    steps = episode(v0("Offloading", {"frames": 10}), lambda table, _: table[:, 4] > table[:, 3])
    run = edgerig.run(frames=10, seed=3, policy=Agent, clock="virtual", out=tmp_path / "a.db")
    assert [told["utility_bps"] for *_, told in steps] == pytest.approx(run.frames.utility_bps)


def test_the_dispatch_optimum_is_the_response_that_really_follows():
    workers = [{"name": "a", "slowdown": 5}, {"name": "b", "board": "pi-3b+", "link_s": 0.01}]
    slow = {"kind": "slow", "target": "b", "at_s": 4, "factor": 3}
    slotted = {"start": "frame", "repeat": 10}  # so that no task is away when the episode ends
    scenario = {"frames": 8, "tasks": slotted, "worker": workers, "fault": [slow]}
    env = v0("Dispatch", scenario | {"energy": {"income_w": 0.025}})
    env.action_space.seed(0)
    best, chance = episode(env, optimal), episode(env, lambda *_: env.action_space.sample())
    for steps in (best, chance):
        late = sum(told["response_s"] > table[0, 6] + 0.005 for table, *_, told in steps)
        promised_s = sum(told["response_s"] for *_, told in steps) + 2 * late
        assert -sum(reward for _, _, reward, _ in steps) == pytest.approx(promised_s)
        assert all(info["optimum_s"] <= told["response_s"] for _, info, _, told in steps)
    assert all(info["optimum_s"] == told["response_s"] for _, info, _, told in best)
    assert best[-1][0][0, 5] == pytest.approx(5, rel=1e-3)  # the slowdown, as measured


def test_a_choice_of_a_dead_worker_goes_to_the_last_resort():
    env = v0("Dispatch", {"frames": 6, "fault": [{"kind": "crash", "target": "fog-1", "at_s": 1}]})
    _, info, _, told = episode(env, lambda *_: env.workers.index("fog-1"))[-1]
    assert (info["action_mask"].tolist(), told["worker"]) == ([0, 1, 1, 1], "cloud")


def test_a_wrong_action_or_a_step_past_the_end_is_refused():
    env = v0("Offloading", set={"frames": 1, "devices": 2})
    env.reset(seed=0)
    with pytest.raises(ValueError, match="each of 2 devices"):
        env.step(np.array([0.3, 0.7]))
    assert env.step(np.array([0, 1]))[3]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(np.array([0, 1]))


@pytest.mark.parametrize(("name", "sign"), [("gym_offloading", 1), ("gym_dispatch", -1)])
def test_the_example_improves_from_line_to_line(capsys, name, sign):
    runpy.run_path(str(EXAMPLES / f"{name}.py"))
    first, second, third = (
        sign * float(n.split()[1]) for n in capsys.readouterr().out.splitlines()
    )
    assert first < second <= third


def test_v1_pays_only_for_tasks_in_time_and_v0_for_late_ones_too(tmp_path):
    delay = {"kind": "delay", "target": "fog", "delay_s": 0.2}
    scenario = {"frames": 6, "devices": 3, "worker": [{"name": "fog"}], "fault": [delay]}
    scenario |= {"tasks": {"deadline_s": 0.43, "repeat": 10}}
    run = edgerig.run(scenario, seed=3, policy="all-offload", clock="virtual", out=tmp_path / "a")
    done = run.tasks.dropna(subset="response_us")
    met = done[done.arrival_us + done.response_us <= done.deadline_us]
    assert len(met) < len(done)
    env = gymnasium.make("edgerig/Offloading-v1", scenario=scenario)
    steps = episode(env, lambda *_: {"offload": np.ones((3, 1))})
    assert sum(reward for *_, reward, _ in steps) == pytest.approx(met.weight.sum())
    assert sum(told["outcome"]["late_tasks"].sum() for *_, told in steps) == len(done) - len(met)
    assert not {"optimal_action", "optimality"} & steps[1][1].keys()
    old = episode(v0("Offloading", scenario), lambda *_: np.ones(3))
    mbit = (done.weight * done.size_bytes).sum() / 125e3
    assert sum(reward for *_, reward, _ in old) == pytest.approx(mbit)


def test_a_v1_agent_with_its_own_reward_runs_as_a_policy(tmp_path):
    scenario = {"frames": 5, "devices": 3, "model": {"chip_coefficient": 1e-28}}
    env = gymnasium.make(
        "edgerig/Offloading-v1", scenario=scenario, reward=lambda outcome: -outcome.energy_j.sum()
    ).unwrapped
    env.action_space.seed(0)
    action = env.action_space.sample()

    class Agent:
        def decide(self, seen):
            return env.plan(action, seen)

    rewards = [reward for *_, reward, _ in episode(env, lambda *_: action)]
    run = edgerig.run(scenario, seed=3, policy=Agent, clock="virtual", out=tmp_path / "a.db")
    assert -sum(rewards) == pytest.approx(run.spending[["compute_j", "radio_j"]].sum().sum())
    assert run.grants.clock_hz.notna().all()


def test_a_spawned_vector_environment_plays_what_single_ones_do():
    scenario, offload = {"frames": 3, "devices": 4}, np.array([1, 0, 1, 0], np.int8)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # of v1
        vector = gymnasium.make_vec(
            "edgerig/Offloading-v0", 2, "async", {"context": "spawn"}, scenario=scenario
        )
    with closing(vector):
        vector.reset(seed=7)
        steps = [vector.step(np.stack([offload, offload])) for _ in range(3)]
    for place, seed in enumerate((7, 8)):
        alone = episode(v0("Offloading", scenario), lambda *_: offload, seed)
        assert [(step[1][place], step[4]["optimality"][place]) for step in steps] == [
            (reward, told["optimality"]) for *_, reward, told in alone
        ]
    assert steps[-1][3].all()


def test_the_ppo_example_saves_an_agent_that_decides_in_a_run_as_in_training(
    tmp_path, monkeypatch, capsys
):
    """One short update is too little to beat `random`, so that is not checked here."""
    file = EXAMPLES / "gym_ppo.py"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(file), "--steps", "60", "--frames", "3"])
    example = runpy.run_path(str(file), run_name="__main__")
    assert "deadline_met_ratio ppo" in " ".join(capsys.readouterr().out.split())

    agent, env = example["PPO"].load("agent.zip"), v0("Offloading", {"frames": 4})
    steps = episode(env, lambda table, _: agent.predict(np.log1p(table), deterministic=True)[0])
    run = edgerig.run(frames=4, seed=3, policy=f"{file}:TrainedAgent", clock="virtual")
    assert [told["utility_bps"] for *_, told in steps] == pytest.approx(run.frames.utility_bps)


def test_rewards_differ_from_the_first_releases_only_by_the_energy_of_reports(monkeypatch):
    monkeypatch.setattr(
        FrameCosts, "control_us", property(lambda _: 0, lambda *_: None), raising=False
    )
    env = v0(
        "Offloading", EXAMPLES.parent / "tests/released/0.1.0/scenario.toml", set={"frames": 6}
    )
    steps = episode(env, lambda *_: np.zeros(12, np.int8), seed=1)
    from_0_1_0 = [0.49152, 0.622592, 0.524288, 0.688128, 0.589824, 0.540672]
    assert [reward for _, _, reward, _ in steps] == pytest.approx(from_0_1_0)
