"""LyDROO's sweep of V: queue length against power.

Run it with no arguments. It writes figure.csv and figure.svg beside itself.
"""

from pathlib import Path

import edgerig

HERE = Path(__file__).parent


def measure(vs=(1, 5, 20, 200, 1000), seeds=2, frames=300):
    """A row for each V and seed. Both figures are means for one device, from empty queues."""
    grid = {"policy_options.v": vs}
    sweep = edgerig.sweep(HERE, grid=grid, seeds=seeds, frames=frames, jobs=1)
    if len(sweep.failed):
        raise SystemExit(sweep.failed.to_string())
    runs = sweep.table.rename(columns={"policy_options.v": "v"})
    runs["queue_mbit"] = runs["backlog_bits_mean"] / 1e6
    runs["power_mw"] = 1e3 * runs["energy_j"] / (runs["devices"] * frames)  # a frame is 1 s
    runs["served_mbps"] = runs["delivered_bps"] / 1e6 / runs["devices"]
    return runs[["v", "seed", "queue_mbit", "power_mw", "served_mbps"]]


def draw(results):
    labels = {"queue_mbit": "Mean data queue (Mbit)", "power_mw": "Mean power of a device (mW)"}
    figure = edgerig.plot(results, metric=list(labels), labels=labels, width_in=7)
    power = figure.axes[1]
    power.axhline(80, color="grey", linestyle=":", label="Long-run limit")
    power.legend(frameon=False, fontsize=7)
    figure.savefig(HERE / "figure.svg", metadata={"Date": None})


if __name__ == "__main__":
    results = measure()
    results.to_csv(HERE / "figure.csv", index=False, float_format="%.4g")
    draw(results)
