"""The time of a warm run of one frame, beside 0.1.0. Exits with 1 if it is over half of 0.1.0's.

    python benchmarks/startup.py CHECKOUT_OF_0.1.0 [--rounds 7]

The versions take turns to run `edgerig run --clock virtual --frames 1` in a new process, after one
run each that fills the caches. The target is for processor time, from the start of Python to its
exit. Elapsed time means something only on an idle machine. Needs Linux or macOS.
"""

import argparse
import sys
from statistics import median

from speed import HERE, command, old_checkout

COMMAND = "run", "--clock", "virtual", "--frames", "1"
MOST = 0.5


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=old_checkout, help="a checkout of 0.1.0")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("give at least one round")

    versions = options.checkout, HERE
    _, *rounds = ([command(each, *COMMAND) for each in versions] for _ in range(1 + options.rounds))
    print(f"{'Seconds':10}{'0.1.0':>7}{'now':>7}{'ratio':>7}")
    shares = {}
    for clock in "processor", "elapsed":
        old_s, new_s = (median(each[clock] for each in runs) for runs in zip(*rounds, strict=True))
        ratios = sorted(new[clock] / old[clock] for old, new in rounds)
        shares[clock], spread = median(ratios), f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
        print(f"{clock:10}{old_s:7.2f}{new_s:7.2f}{shares[clock]:7.2f}  ({spread})")
    return 0 if shares["processor"] <= MOST else 1


if __name__ == "__main__":
    sys.exit(main())
