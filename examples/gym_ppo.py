"""Trains an agent with Stable-Baselines3's PPO, and compares it with built-in policies.

pip install stable-baselines3
python examples/gym_ppo.py
edgerig run --clock virtual --policy examples/gym_ppo.py:TrainedAgent
"""

import argparse

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO

import edgerig
import edgerig.gym

AGENT_FILE = "agent.zip"
TEST_SEEDS = range(100, 105)  # training begins with the seed 0, and draws the rest from 2**62


def misses(outcome):
    """Misses vary less with the arrivals than deadlines met do, so they teach more."""
    return -0.1 * (outcome.weight * (outcome.late_tasks + outcome.dropped_tasks)).sum()


def make_env():
    """The default scenario. An action says which of its 12 devices offload."""
    return gymnasium.make("edgerig/Offloading-v1", controls="binary", reward=misses)


def train(steps):
    torch.set_num_threads(1)  # the network is too small to gain from more
    env = gymnasium.wrappers.TransformObservation(make_env(), np.log1p, None)
    # A decision has had most of its effect within two frames, hence the low gamma.
    settings = {"gamma": 0.5, "learning_rate": 1e-3, "n_steps": min(steps, 240), "batch_size": 60}
    agent = PPO("MlpPolicy", env, seed=0, device="cpu", **settings)
    agent.learn(steps).save(AGENT_FILE)


class TrainedAgent:
    """The saved agent as a policy, for a scenario with the same 12 devices."""

    def __init__(self, file=AGENT_FILE):
        self.agent, self.rig = PPO.load(file, device="cpu"), make_env().unwrapped

    def decide(self, seen):
        action, _ = self.agent.predict(np.log1p(self.rig.observe(seen)), deterministic=True)
        return self.rig.plan(action, seen)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=4800, help="of training")
    parser.add_argument("--frames", type=int, default=60, help="of each run of the comparison")
    options = parser.parse_args()
    train(options.steps)
    policies = {name: name for name in ("random", "all-offload", "irao")} | {"ppo": TrainedAgent}
    comparison = edgerig.compare(
        policies=policies,
        seeds=TEST_SEEDS,
        frames=options.frames,
        figures="deadline_met_ratio",
        jobs=1,
    )
    print(comparison.table.to_string(index=False))
