"""The bound on deadlines met: how long it takes, how high it is, and whether any policy beats it.

python benchmarks/bound.py time [--devices N] [FRAMES ...]
python benchmarks/bound.py examples [--seeds 101-110]
python benchmarks/bound.py search [--first N] [--worlds N]
"""

import argparse
import sys
import time
from pathlib import Path
from statistics import fmean, mode
from tempfile import TemporaryDirectory

import edgerig
from edgerig.analysis.bound.result import bound
from edgerig.analysis.metrics.intervals import estimate
from edgerig.experiments.seeds import seed_list

ROOT = Path(__file__).parents[1]
EXAMPLES = ("busy-fog", "weak-links", "solar", "bursts", "mixed", "walkers")


def timed_bound(out: Path, scenario: Path | None, **keys: int) -> tuple[dict[str, object], float]:
    edgerig.run(scenario, clock="virtual", policy="exact", set=keys, out=out, force=True)
    began_s = time.process_time()
    return bound(out), time.process_time() - began_s


def times(out: Path, arguments: argparse.Namespace) -> None:
    print("| Frames | Tasks due | Processor time (s) | For each frame (ms) |\n|---|---|---|---|")
    timed_bound(out, None, frames=3)  # loads SciPy
    for frames in arguments.frames:
        found, spent_s = timed_bound(out, None, frames=frames, devices=arguments.devices)
        each_ms = 1e3 * spent_s / frames
        print(
            f"| {frames:,} | {found['due_tasks']:,} | {spent_s:.1f} | {each_ms:.0f} |", flush=True
        )


def examples(out: Path, arguments: argparse.Namespace) -> None:
    scenarios = {"default": None} | {name: edgerig.example(name) for name in EXAMPLES}
    scenarios["0.1.0's default"] = ROOT / "tests/released/0.1.0/scenario.toml"
    print("| Scenario | Bound (%) | Limited by | Time (s) |\n|---|---|---|---|")
    seeds = seed_list(arguments.seeds, 1)
    for name, scenario in scenarios.items():
        found, spent_s = zip(*(timed_bound(out, scenario, seed=n) for n in seeds), strict=True)
        most = [100 * each["deadline_met_bound"] for each in found]
        limit = mode(each["limited_by"] or "" for each in found)
        shown = f"{estimate(most) if most[1:] else most[0]:.1f}"
        print(f"| {name} | {shown} | {limit} | {fmean(spent_s):.1f} |", flush=True)


def search(out: Path, arguments: argparse.Namespace) -> None:
    sys.path.append(str(ROOT / "tests/support"))
    from random_worlds import BUILT_IN, Adversary, random_scenario

    runs = beaten = unequal = scarce = reached = 0
    for seed in range(arguments.first, arguments.first + arguments.worlds):
        found = []
        for policy in "exact", BUILT_IN[seed % len(BUILT_IN)], Adversary(seed):
            edgerig.run(random_scenario(seed), clock="virtual", policy=policy, out=out, force=True)
            runs += 1
            try:
                found.append(bound(out))
            except edgerig.RunError as error:
                beaten += 1
                print(f"World {seed}, {policy}: {error}", flush=True)
        if len(bounds := {(each["bound_tasks"], each["due_tasks"]) for each in found}) > 1:
            unequal += 1
            print(f"World {seed} has several bounds: {bounds}", flush=True)
        if found and 0 < found[0]["bound_tasks"] < found[0]["due_tasks"]:
            scarce += 1
            reached += any(each["met_tasks"] >= 0.95 * each["bound_tasks"] for each in found)
    print(f"{beaten} of {runs} runs beat the bound, and {unequal} worlds had several bounds.")
    print(f"In {scarce} worlds it lay between 0 and 100 %. In {reached} a run reached 0.95 of it.")
    sys.exit(bool(beaten or unequal))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    (command := commands.add_parser("time")).set_defaults(measure=times)
    command.add_argument("frames", nargs="*", type=int, default=[60, 240, 960])
    command.add_argument("--devices", type=int, default=12)
    (command := commands.add_parser("examples")).set_defaults(measure=examples)
    command.add_argument("--seeds", default="1-1")
    (command := commands.add_parser("search")).set_defaults(measure=search)
    command.add_argument("--first", type=int, default=2000)
    command.add_argument("--worlds", type=int, default=200)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        arguments.measure(Path(folder, "run.db"), arguments)


if __name__ == "__main__":
    main()
