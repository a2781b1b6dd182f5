"""The offloading solver alone: frames in, decisions out."""

import itertools
import math
import os
import statistics
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from pydantic import Field

from edgerig.experiments.solve.frame_rows import (
    FrameRows,
    rows_from_arrays,
    rows_from_dataframe,
    rows_from_file,
)
from edgerig.plugins.policies import make_policy
from edgerig.running.compiling import announce_compiling
from edgerig.scenario.keys import Section, validate
from edgerig_datasets.tables.conventions import DecimalMark
from edgerig_gateway.offloading.contract import Problem
from edgerig_gateway.offloading.problems import PaperConstants, paper_problem
from edgerig_gateway.offloading.reference import reference_bps
from edgerig_gateway.registry import POLICIES
from edgerig_protocol.errors import InputError, RunError

# The paper's noise of -60 dBm suits its own gains, and would drown a real WiFi signal.
WIFI_NOISE_W = 3e-13  # -95 dBm


class ModelKeys(Section):
    bandwidth_hz: float = Field(PaperConstants.bandwidth_hz, gt=0, le=1e15)
    noise_w: float | None = Field(None, ge=1e-30)  # the default depends on the columns
    overhead: float = Field(PaperConstants.overhead, ge=1)
    cycles_per_bit: float = Field(PaperConstants.cycles_per_bit, ge=1e-6)
    chip_coefficient: float = Field(PaperConstants.chip_coefficient, ge=1e-60)
    clock_max_hz: float | None = Field(None, gt=0)
    snr_max: float | None = Field(None, gt=0)


class SolveKeys(Section):
    frame_s: float = Field(PaperConstants.frame_s, ge=1e-9)
    ap_tx_power_dbm: float = Field(20.0, ge=-100, le=100)
    model: ModelKeys = ModelKeys.model_validate({})


@dataclass(frozen=True)
class Solution:
    """What a policy decided for each frame."""

    policy: str
    # A row for each frame: frame, utility_bps, bound_bps, and the lists offload and airtime.
    frames: pd.DataFrame
    # A row for each input row, in its order: frame, device, offload, airtime.
    devices: pd.DataFrame
    solve_us_median: float
    noise_w: float

    def as_dict(self) -> dict[str, object]:
        """What `edgerig solve --json` prints."""
        return {
            "policy": self.policy,
            "frames": self.frames.to_dict("records"),
            "solve_us_median": self.solve_us_median,
            "noise_w": self.noise_w,
        }


def solve(
    frames: pd.DataFrame | str | os.PathLike[str] | None = None,
    *,
    policy: str = "irao",
    set: Mapping[str, object] | None = None,
    seed: int = 0,
    model: str | os.PathLike[str] | None = None,
    decimal: DecimalMark | None = None,
    gain: ArrayLike | None = None,
    rssi_dbm: ArrayLike | None = None,
    energy_j: ArrayLike | None = None,
    weight: ArrayLike | None = None,
    airtime: ArrayLike | None = None,
    backlog_bits: ArrayLike | None = None,
) -> Solution:
    """Decide who offloads in each frame, and for how long.

    Give `frames`, a DataFrame or a CSV file with the columns frame, device, gain (or rssi_dbm),
    energy_j and weight, and perhaps airtime and backlog_bits. Or give those as arrays that
    broadcast to (frames, devices), with one airtime for each frame. `set` holds the keys of
    `--set`, such as {"model.noise_w": 1e-10}. Bad input raises `InputError`.
    """
    policy = POLICIES.resolve(policy)
    if not POLICIES[policy].solves:
        raise InputError(
            f"the policy {policy} needs queues and deadlines, which a table of frames lacks; "
            "use it with `edgerig run`"
        )
    keys = validate(SolveKeys, {}, set or {})
    if seed < 0:
        raise InputError(f"the seed is {seed}; it must be 0 or more")
    if model is not None and not policy.startswith("irao"):
        raise InputError(f"the policy {policy} uses no model; leave it out, or choose irao")
    arrays = {
        "gain": gain,
        "rssi_dbm": rssi_dbm,
        "energy_j": energy_j,
        "weight": weight,
        "airtime": airtime,
        "backlog_bits": backlog_bits,
    }
    rows = _rows(frames, {name: x for name, x in arrays.items() if x is not None}, decimal)
    usual_noise_w = WIFI_NOISE_W if "rssi_dbm" in rows.numbers else PaperConstants.noise_w
    noise_w = keys.model.noise_w or usual_noise_w
    problems = [_problem(rows, members, keys, noise_w) for members in rows.frames.values()]
    announce_compiling()
    decider = make_policy(
        policy,
        seed=seed,
        model=None if model is None else Path(model),
        experience=lambda: itertools.cycle(problems),
    )

    results, times_ns = [], []
    by_row: dict[int, tuple[object, ...]] = {}
    for (label, members), problem in zip(rows.frames.items(), problems, strict=True):
        started_ns = time.perf_counter_ns()
        decision = decider.decide(problem)
        times_ns.append(time.perf_counter_ns() - started_ns)
        bound_bps = reference_bps(problem)
        if not math.isfinite(decision.utility_bps + bound_bps):
            raise RunError(f"frame {label}: the result overflows; check the inputs' units")
        offload, shares = decision.offload.tolist(), decision.airtime.tolist()
        results.append((label, decision.utility_bps, bound_bps, offload, shares))
        for row, *choice in zip(members, problem.devices, offload, shares, strict=True):
            by_row[row] = (label, *choice)
    return Solution(
        policy=policy,
        frames=pd.DataFrame(
            results, columns=["frame", "utility_bps", "bound_bps", "offload", "airtime"]
        ),
        devices=pd.DataFrame(
            [by_row[row] for row in range(len(by_row))],
            columns=["frame", "device", "offload", "airtime"],
            index=frames.index if isinstance(frames, pd.DataFrame) else None,
        ),
        solve_us_median=statistics.median(times_ns) / 1000,
        noise_w=noise_w,
    )


def _rows(
    frames: object, arrays: Mapping[str, ArrayLike], decimal: DecimalMark | None
) -> FrameRows:
    if frames is None and arrays:
        return rows_from_arrays(arrays)
    if isinstance(frames, pd.DataFrame) and not arrays:
        return rows_from_dataframe(frames)
    if isinstance(frames, str | os.PathLike) and not arrays:
        return rows_from_file(Path(frames), decimal)
    raise InputError(
        "give solve either a DataFrame or a CSV file's path, or else arrays by name, "
        "as in solve(gain=..., energy_j=..., weight=...)"
    )


def _problem(rows: FrameRows, members: list[int], keys: SolveKeys, noise_w: float) -> Problem:
    columns = {name: column[members] for name, column in rows.numbers.items()}
    if "rssi_dbm" in columns:
        columns["gain"] = np.power(10.0, (columns["rssi_dbm"] - keys.ap_tx_power_dbm) / 10)
    physics = keys.model.model_dump(exclude={"noise_w", "clock_max_hz", "snr_max"})
    return paper_problem(
        PaperConstants(frame_s=keys.frame_s, noise_w=noise_w, **physics),
        devices=[rows.devices[row] for row in members],
        gain=columns["gain"],
        energy_j=columns["energy_j"],
        weight=columns["weight"],
        airtime=columns["airtime"][0] if "airtime" in columns else 1.0,
        backlog_bits=columns.get("backlog_bits", math.inf),
        clock_max_hz=keys.model.clock_max_hz or math.inf,
        snr_max=keys.model.snr_max or math.inf,
    )
