"""The time of `irao`'s whole decision in a run, beside 0.1.0. Exits with 1 on a missed target.

    python benchmarks/decisions.py CHECKOUT_OF_0.1.0 [--rounds 3]

It is the summary's `decision_ms_p50`, from the observation to the plan with its predictions, in a
virtual run of 0.1.0's scenario. The signals are strong, or 1,000 reports would leave no airtime.
A fleet passes if it is under its limit, or within five times 0.1.0's time.
"""

import argparse
import json
import os
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory

from speed import HERE, old_checkout, python_path

SCENARIO = HERE / "tests/released/0.1.0/scenario.toml"
FLEETS = {30: (40, 0.2), 1000: (7, 5.0)}  # frames, and the limit in ms
MOST_TIMES = 5


def decision_ms(checkout, devices, frames):
    command = [
        sys.executable,
        "-m",
        "edgerig",
        "run",
        str(SCENARIO),
        "--clock",
        "virtual",
        "--json",
    ]
    command += ["--devices", str(devices), "--frames", str(frames)]
    command += ["--set", "channel.weakest_dbm=-65"]
    with TemporaryDirectory() as folder:
        env = os.environ | python_path(checkout)
        ran = subprocess.run(command, cwd=folder, env=env, capture_output=True, check=True)
    return json.loads(ran.stdout)["decision_ms_p50"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=old_checkout, help="a checkout of 0.1.0")
    parser.add_argument("--rounds", type=int, default=3)
    options, missed = parser.parse_args(), False
    print(f"{'Devices':8}{'0.1.0, ms':>11}{'now, ms':>9}{'ratio':>7}")
    for devices, (frames, limit_ms) in FLEETS.items():
        rounds = [
            [decision_ms(each, devices, frames) for each in (options.checkout, HERE)]
            for _ in range(max(1, options.rounds))
        ]
        old_ms, new_ms = map(median, zip(*rounds, strict=True))
        missed |= new_ms > max(limit_ms, MOST_TIMES * old_ms)
        print(f"{devices:<8}{old_ms:11.3f}{new_ms:9.3f}{new_ms / old_ms:7.2f}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
