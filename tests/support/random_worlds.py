"""Small random scenarios, and policies that try whatever a plan allows, to test the bound."""

import random

import numpy as np

import edgerig

BUILT_IN = (
    *("irao", "planner", "lyapunov", "earliest-deadline"),
    *("all-local", "all-offload", "strongest-first", "random"),
)


def random_scenario(seed):
    """Scarce in one or more resources, so that the bound is seldom 100 %."""
    draw = random.Random(seed)
    pick, frames = draw.choice, draw.randint(5, 12)
    frame_s, start = pick((0.25, 1, 1, 2)), pick(("arrival", "arrival", "frame"))

    def between(low, high):
        return low * (high / low) ** draw.random()

    def amount(mean):
        return pick((round(mean), round(mean), {"exponential": mean}))

    kinds = [
        {
            "name": f"kind-{number}",
            "kernel": "work",
            "arrivals": pick(("poisson", "periodic", "bursts")),
            "rate_hz": between(1, 8) / frame_s,
            "deadline_s": frame_s * between(*((1, 4) if start == "frame" else (0.15, 4))),
            "size_bytes": amount(between(500, 300_000) * frame_s),
            "result_bytes": pick((0, 0, round(between(10, 50_000)))),
            "cycles": amount(between(2e7, 3e9) * frame_s),
        }
        for number in range(pick((1, 1, 2)))
    ]
    for kind in kinds:
        if kind["arrivals"] == "bursts":
            kind |= {"on_s": frame_s, "off_s": 2 * frame_s}
    workers = [
        {
            "name": f"fog-{number}",
            "board": pick(("pi-zero-2w", "pi-4b", "pi-5")),
            "slowdown": pick((1, 1, 0.5, 4, 10)),
            "place": pick(("fog", "fog", "cloud")),
            "link_s": pick((0, 0.002, 0.1)),
        }
        for number in range(pick((1, 1, 2)))
    ]
    scenario = {
        "seed": seed,
        "devices": draw.randint(1, 4),
        "frames": frames,
        "frame_s": frame_s,
        "task_kind": kinds,
        "worker": workers,
        "tasks": {"start": start, "cores": pick((1, 1, 2, 4)), "backlog": pick((16, 100))},
        "energy": {"income_w": between(0.003, 3), "capacity_j": between(0.005, 5)},
        "channel": {
            "link": pick(("wifi", "shannon")),
            "access": pick(("slots", "contend")),
            "airtime": between(0.01, 0.7),
            "weakest_dbm": pick((-92, -85, -75)),
            "rician_k": pick((0, 4, 1e6)),
        },
        "forecast": {"method": "none"},
        "fault": [_fault(draw, frames * frame_s) for _ in range(pick((0, 0, 1, 3)))],
    }
    if scenario["channel"]["link"] == "wifi":
        scenario["channel"] |= {"doppler_hz": pick((0.3, 3, 11)), "other_load": pick((0, 0.3))}
    if draw.random() < 0.25:
        scenario["model"] = {"chip_coefficient": between(1e-28, 3e-27)}
    if draw.random() < 0.1:
        scenario["decision_s"] = pick((0.15, 0.25)) * frame_s
    if draw.random() < 0.25:
        del scenario["channel"]["weakest_dbm"]
        scenario["mobility"] = {"model": "waypoint", "slowest_mps": 5, "fastest_mps": 15}
        scenario["mobility"] |= {"pause_s": 0, "handover_s": pick((0.1, 0.6))}
        scenario["access_point"] = [
            {"name": "west", "x_m": 0, "y_m": 0, "channel": 1},
            {"name": "east", "x_m": 40, "y_m": 0, "channel": pick((1, 6))},
        ]
    return scenario


def _fault(draw, run_s):
    kind = draw.choice(("crash", "reboot", "reboot", "slow", "lose", "delay", "repeat", "broker"))
    fault = {"kind": kind, "at_s": draw.uniform(0, run_s)}
    if kind != "broker":
        fault["target"] = draw.choice(("dev-01", "dev-*", "fog-0"))
    if kind != "crash":
        fault["for_s"] = draw.uniform(0.02, 0.4) * run_s
    if kind == "slow":
        fault["factor"] = draw.choice((0.2, 3))
    if kind in ("lose", "delay", "repeat"):
        fault["share"] = draw.choice((0.3, 1))
    return fault


class Adversary:
    """Splits tasks, hands out all the airtime and sets clocks, in a style drawn from its seed."""

    def __init__(self, seed):
        self.draw = draw = np.random.default_rng(seed)
        self.share, self.clock = draw.choice([0.3, 0.7, 1, np.nan]), draw.uniform(0.05, 1)
        self.style = draw.choice(["best link", "equal", "random", "sliced"])

    def decide(self, seen):
        draw, count = self.draw, len(seen.devices)
        shares = np.full(seen.by_kind.present.shape, self.share)
        shares = np.where(np.isnan(shares), draw.random(shares.shape).round(), shares)
        weights = {
            "best link": (seen.link_bps / 1e7) ** 8 * (seen.demand_bits > 0),
            "equal": np.ones(count),
        }.get(self.style, draw.random(count) ** 4)
        airtime = np.zeros(count)
        for _, usable, members in seen.channels:
            airtime[members] = usable * weights[members] / max(weights[members].sum(), 1e-300)
        clock_hz = np.where(np.isnan(seen.chip_coefficient), np.nan, self.clock * seen.clock_hz)
        return edgerig.Plan(shares, None if self.style == "sliced" else airtime, clock_hz=clock_hz)
