"""Four applications on fog and cloud, against the number of devices, as in EdgeCloudSim.

Run it with no arguments. It writes figure.csv and figure.svg beside itself.
"""

from pathlib import Path

import pandas as pd

import edgerig

HERE = Path(__file__).parent
POLICIES = {
    "Fog only": ("OneTier", {"tier": "fog"}),
    "Cloud only": ("OneTier", {"tier": "cloud"}),
    "Cloud when busy": ("CloudWhenBusy", {}),
}


def measure(devices=(10, 20, 30, 40), seeds=2, frames=200, policies=tuple(POLICIES)):
    """A row for each policy, number of devices and seed."""
    grid, tables = {"devices": devices}, []
    for label in policies:
        name, options = POLICIES[label]
        keys = {"policy": f"{HERE}/policy.py:{name}", "policy_options": options}
        sweep = edgerig.sweep(HERE, grid=grid, seeds=seeds, frames=frames, set=keys, jobs=1)
        if len(sweep.failed):
            raise SystemExit(sweep.failed.to_string())
        tables.append(sweep.table.assign(policy=label))
    runs = pd.concat(tables)
    runs["failed_percent"] = 100 * (1 - runs["deadline_met_ratio"])
    runs["service_s"] = runs["response_ms_mean"] / 1e3
    by_kind = {}
    for column in runs.filter(regex=r"per_kind\..*\.response_ms_mean"):
        by_kind[f"{column.split('.')[1]}_s"] = runs[column] / 1e3
    columns = ["policy", "devices", "seed", "failed_percent", "service_s", "fog.cloud_share"]
    return runs[columns].assign(**by_kind)


def draw(results):
    """By hand, with a dot for each run: two such different seeds give no useful interval."""
    import matplotlib.pyplot as plt

    figure, panels = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained")
    titles = {"service_s": "Mean time of finished tasks (s)", "failed_percent": "Failed tasks (%)"}
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        for label, runs in results.groupby("policy", sort=False):
            (line,) = axes.plot(runs.groupby("devices")[column].mean(), "o-", label=label)
            axes.plot(runs["devices"], runs[column], ".", color=line.get_color(), alpha=0.3)
        axes.set(xlabel="Devices", ylabel=title, xticks=results["devices"].unique())
    panels[1].legend()
    with plt.rc_context({"svg.fonttype": "none", "svg.hashsalt": "edgerig"}):
        figure.savefig(HERE / "figure.svg", metadata={"Date": None})


if __name__ == "__main__":
    results = measure()
    results.to_csv(HERE / "figure.csv", index=False, float_format="%.4g")
    draw(results)
