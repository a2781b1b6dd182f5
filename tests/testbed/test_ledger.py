"""No task vanishes and none counts twice, whatever goes wrong."""

import sqlite3
from contextlib import closing

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from live import scheduled_tasks
from random_faults import passing_faults

import edgerig
from edgerig.running.prepared import prepare
from edgerig.running.virtual_run import run_virtual
from edgerig.scenario.loading import load_scenario
from edgerig_recording.device_rows import ArrivalRow, EndRow

FRAMES, CALM_FRAMES = 26, 14

FAULT = passing_faults(latest_s=7, longest_s=5)
START = st.sampled_from(["arrival", "frame"])


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.lists(FAULT, max_size=5), st.sampled_from(["irao", "all-offload", "random"]), START)
def test_every_task_ends_once_and_the_run_replays(tmp_path, faults, policy, start):
    table = {"devices": 3, "frames": FRAMES, "fault": faults, "policy": policy}
    scenario, lead = load_scenario(table, {"tasks.start": start}), int(start == "arrival")
    prepared, rows = prepare(scenario, tmp_path / "run.db"), []
    prepared.force = True  # each example uses the same folder
    prepared.watchers.append(rows.extend)
    run_virtual(prepared)

    # These are the rows as the gateway made them, before any key could drop a repeat.
    created = [row for row in rows if type(row) is ArrivalRow]
    ended = [row[:3] for row in rows if type(row) is EndRow]
    assert len({row[:3] for row in created}) == len(created)
    assert len(set(ended)) == len(ended)
    assert {row[:3] for row in created if row.frame < CALM_FRAMES} <= set(ended)
    assert set(ended) <= {row[:3] for row in created}

    for device in prepared.fleet.devices:
        seen = {row.reading for row in created if row.device == device.name}
        owed = set(device.feed.readings(lead, FRAMES + lead, scenario.frame_us))
        if not any(fault.kind == "crash" for fault in device.faults):
            assert seen == owed
        assert set(device.feed.readings(CALM_FRAMES + 2, FRAMES, scenario.frame_us)) <= seen <= owed

    summary = edgerig.replay(prepared.out).summary
    assert summary["tasks"]["created"] == scheduled_tasks(prepared.out)
    assert summary["mismatches"] == 0
    with closing(sqlite3.connect(prepared.out)) as db:
        fallbacks = "SELECT COUNT(*) FROM spending WHERE mode = 'fallback' AND frame >= ?"
        assert db.execute(fallbacks, (CALM_FRAMES + 5,)).fetchone() == (0,)
