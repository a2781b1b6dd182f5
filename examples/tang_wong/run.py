"""Tang and Wong's ratio of dropped tasks against the arrival rate.

Run it with no arguments. It writes figure.csv and figure.svg beside itself.
"""

from pathlib import Path

import pandas as pd

import edgerig

HERE = Path(__file__).parent
POLICIES = {
    "No offloading": "all-local",
    "Random place": f"{HERE}/policy.py:RandomPlace",
    "Learner": f"{HERE}/policy.py:Learner",
}


def measure(rates_hz=(1, 3, 5, 7), seeds=2, frames=200, policies=tuple(POLICIES)):
    """A row for each policy, rate and seed. As in the source, a late task counts as dropped."""
    grid, tables = {"task_kind.job.rate_hz": rates_hz}, []
    for label in policies:
        keys = {"policy": POLICIES[label]}
        sweep = edgerig.sweep(HERE, grid=grid, seeds=seeds, frames=frames, set=keys, jobs=1)
        if len(sweep.failed):
            raise SystemExit(sweep.failed.to_string())
        tables.append(sweep.table.assign(policy=label))
    runs = pd.concat(tables).rename(columns={"task_kind.job.rate_hz": "rate_hz"})
    runs["drop_ratio"] = 1 - runs["deadline_met_ratio"]
    return runs[["policy", "rate_hz", "seed", "drop_ratio", "response_ms_mean"]]


def draw(results):
    labels = {"rate_hz": "Tasks a second on each device", "drop_ratio": "Ratio of dropped tasks"}
    edgerig.plot(results, metric="drop_ratio", labels=labels, out=HERE / "figure.svg", force=True)


if __name__ == "__main__":
    results = measure()
    results.to_csv(HERE / "figure.csv", index=False, float_format="%.4g")
    draw(results)
