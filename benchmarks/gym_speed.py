"""Steps a second of `Offloading-v0`, beside 0.1.0 and across cores. Exits with 1 on a miss.

    python benchmarks/gym_speed.py CHECKOUT_OF_0.1.0 [--episodes 5] [--rounds 3] [--envs N]

Both versions play the 0.1.0 scenario, with its 12 devices, and random actions. Resets are included.
Each has one warm process, they take turns, and times are processor time.

Then this version's vector environment, with a spawned process for each of `--envs`, takes turns
with a single environment. That is elapsed time, so it needs idle cores. `--envs 0` leaves it out.
An environment that only counts in a loop for as long shows what the machine and Gymnasium allow.
"""

import argparse
import json
import os
import sys
import time
import warnings
from contextlib import closing
from functools import partial
from itertools import cycle

import gymnasium
import psutil
from speed import HERE, SCENARIO, measure, old_checkout, show_rates, start

NAME, FRAMES = "edgerig.gym:edgerig/Offloading-v0", 60
LEAST_SPEEDUP = 3
LEAST_FOR_EACH_CORE = 0.75  # of a single environment's rate

warnings.filterwarnings("ignore", ".*is out of date")


def play(env, episodes, clock):
    """The seconds that these episodes take, in a single environment or in each of a vector's."""
    env.action_space.seed(0)
    began_s = clock()
    for episode in range(episodes):
        env.reset(seed=1000 * episode)
        for _ in range(FRAMES):
            env.step(env.action_space.sample())
    return clock() - began_s


def serve():
    """In a version's process: play as many episodes as each line of the input asks for."""
    env = gymnasium.make(NAME, scenario=SCENARIO)
    for line in sys.stdin:
        print(json.dumps(play(env, int(line), time.process_time)), flush=True)


def beside_old(checkout, episodes, rounds):
    with start(__file__, checkout) as old, start(__file__, HERE) as new:
        for process in old, new:
            measure(process, 1)  # imports, and loads compiled code
        seconds = [[measure(each, episodes) for each in (old, new)] for _ in range(rounds)]
    print(f"{'Steps for each processor second':34}{'0.1.0':>9}{'now':>9}{'ratio':>7}")
    ratio = show_rates("one environment", episodes * FRAMES, seconds, f"; at least {LEAST_SPEEDUP}")
    return ratio >= LEAST_SPEEDUP


class Counting(gymnasium.Env):
    action_space = observation_space = gymnasium.spaces.Discrete(2)

    def __init__(self, count):
        self.count = count

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        for _ in range(self.count):
            pass
        return 0, 0.0, False, False, {}


def across_cores(envs, episodes, rounds):
    print(f"{'Steps for each elapsed second':34}{'single':>9}{'vector':>9}{'ratio':>7}")
    ours = partial(gymnasium.make, NAME, scenario=SCENARIO)
    ratio, episode_s = scaling("edgerig", ours, envs, episodes, rounds)
    count = round(100_000 * episode_s / play(Counting(100_000), 1, time.perf_counter))
    scaling("only counting", partial(Counting, count), envs, episodes, rounds)
    return ratio >= LEAST_FOR_EACH_CORE * envs


def scaling(name, make, envs, episodes, rounds):
    """The vector's steps a second over a single environment's, and the time of an episode."""
    single, vector = make(), gymnasium.vector.AsyncVectorEnv([make] * envs, context="spawn")

    def one_round(episodes):
        single_s, vector_s = (play(each, episodes, time.perf_counter) for each in (single, vector))
        return single_s, vector_s / envs

    def show(label):
        seconds = [one_round(episodes) for _ in range(rounds)]
        least = f"; at least {LEAST_FOR_EACH_CORE * envs}"
        return show_rates(label, episodes * FRAMES, seconds, least), min(seconds)[0] / episodes

    with closing(vector):
        one_round(1)
        result = show(f"{name}, {envs} processes")
        if sys.platform == "linux":
            for core, process in zip(cycle(os.sched_getaffinity(0)), vector.processes):
                os.sched_setaffinity(process.pid, {core})
            show("the same, each kept on one core")
    return result


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=old_checkout, help="a checkout of 0.1.0")
    parser.add_argument("--episodes", type=int, default=5)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--envs", type=int, default=psutil.cpu_count(logical=False))
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve()
    if options.episodes < 1 or options.rounds < 1:
        parser.error("give at least one episode and one round")

    met = beside_old(options.checkout, options.episodes, options.rounds)
    if options.envs:
        met &= across_cores(options.envs, options.episodes, options.rounds)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
