"""Steps a second of `Offloading-v0`, beside 0.1.0 and across cores. Exits with 1 on a miss.

    python benchmarks/gym_speed.py CHECKOUT_OF_0.1.0 [--episodes 5] [--rounds 3] [--envs N]

Both versions play the 0.1.0 scenario, with its 12 devices, and random actions. Resets are included.
Each has one warm process, they take turns, and times are processor time.

Then this version's vector environment, with a spawned process for each of `--envs`, takes turns
with a single environment. That is elapsed time, so it needs idle cores. `--envs 0` leaves it out.
"""

import argparse
import json
import os
import sys
import time
import warnings
from contextlib import closing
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


def across_cores(envs, episodes, rounds):
    single = gymnasium.make(NAME, scenario=SCENARIO)
    vector = gymnasium.make_vec(NAME, envs, "async", {"context": "spawn"}, scenario=SCENARIO)

    def one_round(episodes):
        single_s, vector_s = (play(each, episodes, time.perf_counter) for each in (single, vector))
        return single_s, vector_s / envs

    least = LEAST_FOR_EACH_CORE * envs

    def show(label):
        seconds = [one_round(episodes) for _ in range(rounds)]
        return show_rates(label, episodes * FRAMES, seconds, f"; at least {least}")

    print(f"{'Steps for each elapsed second':34}{'single':>9}{'vector':>9}{'ratio':>7}")
    with closing(vector):
        one_round(1)
        ratio = show(f"{envs} processes")
        if sys.platform == "linux":
            for core, process in zip(cycle(os.sched_getaffinity(0)), vector.processes):
                os.sched_setaffinity(process.pid, {core})
            show("the same, each kept on one core")
    return ratio >= least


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
