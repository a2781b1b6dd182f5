"""Fifty walkers among four access points: does the ledger hold across their handovers?

python benchmarks/walkers.py [--clock wall] [KEY=VALUE ...]
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import edgerig
from edgerig.scenario.keys import parse_assignments
from edgerig.scenario.loading import load_scenario
from edgerig.world.fleet import build_fleet

SCENARIO = edgerig.example("walkers")
FIFTY = {"devices": 50, "frames": 120, "channel.airtime": None}  # the default airtime for fifty


def scheduled_tasks(keys: dict[str, object]) -> int:
    """From the devices' feeds, and not from anything that the run recorded."""
    scenario = load_scenario(SCENARIO, keys)
    first = int(scenario.tasks.start == "arrival")  # such a device reads a frame ahead
    return sum(
        len(device.feed.arrivals(frame, scenario.frame_us))
        for device in build_fleet(scenario).devices
        for frame in range(first, first + scenario.frames)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clock", choices=("virtual", "wall"), default="virtual")
    parser.add_argument("keys", nargs="*", metavar="KEY=VALUE")
    arguments = parser.parse_args()
    keys = FIFTY | parse_assignments(arguments.keys)
    with TemporaryDirectory() as folder:
        run = edgerig.run(SCENARIO, clock=arguments.clock, set=keys, out=Path(folder, "run.db"))
        summary = edgerig.replay(run.path).summary
    shown = "handovers tasks drop_reasons faults deadline_met_ratio missed_grants mismatches"
    figures = {key: summary[key] for key in shown.split()}
    print(json.dumps({"scheduled_tasks": scheduled_tasks(keys), **figures}))


if __name__ == "__main__":
    main()
