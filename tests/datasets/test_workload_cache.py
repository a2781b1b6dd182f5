"""A large data file is parsed once, and its parsed copy never stands in for other content."""

import os

import numpy as np
import pytest

from edgerig_datasets import intel, workload_cache
from edgerig_datasets.workload_cache import KEPT_FILES, intel_workload


@pytest.fixture
def copies(tmp_path, monkeypatch):
    """The folder of parsed copies. Every file counts as large."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / name)
    monkeypatch.setattr(workload_cache, "LEAST_BYTES", 0)
    return tmp_path / "edgerig/workloads"


def write(path, degrees=19):
    path.write_text(
        f"2004-03-04 06:00:30.5 1 7 {degrees} 38 45 2.5\n"
        "2004-03-04 06:00:40.5 1 2 20 39  2.75\n"
        "2004-03-04 06:01:00.5 2 7 21 40 47 2.25\n"
    )
    os.utime(path, (0, 0))
    return path


def in_a_new_process(path):
    workload_cache._workload.cache_clear()
    return intel_workload(path)


def test_a_copy_gives_the_files_readings_without_parsing(copies, tmp_path, monkeypatch):
    intel_workload(write(tmp_path / "first.txt"))
    monkeypatch.delattr(intel, "read_intel")
    workload = in_a_new_process(write(tmp_path / "renamed.txt"))
    assert (workload.label, workload.synthetic) == ("renamed.txt", False)
    assert (workload.duration_s, workload.start_time_s) == (30 + 30, 6 * 3600 + 30.5)
    assert [(each.mote, each.times_s.tolist()) for each in workload.motes] == [
        (2, [10]),
        (7, [0, 30]),
    ]
    np.testing.assert_array_equal(workload.motes[0].values, [[20, 39, np.nan, 2.75]])
    assert workload.motes[1].values.tolist() == [[19, 38, 45, 2.5], [21, 40, 47, 2.25]]


def test_an_edit_that_keeps_the_size_and_the_date_is_seen(copies, tmp_path):
    for degrees in range(10, 12 + KEPT_FILES):
        path = write(tmp_path / "data.txt", degrees)
        assert intel_workload(path) is intel_workload(path)
        assert in_a_new_process(path).motes[1].values[0, 0] == degrees
    assert len(list(copies.iterdir())) == KEPT_FILES


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole.replace(np.float32(19).tobytes(), np.float32(99).tobytes()),
    ],
)
def test_a_damaged_copy_is_made_again(copies, tmp_path, damage):
    intel_workload(path := write(tmp_path / "data.txt"))
    (copy,) = copies.iterdir()
    copy.write_bytes(damaged := damage(copy.read_bytes()))
    assert in_a_new_process(path).motes[1].values[0, 0] == 19
    assert copy.read_bytes() != damaged


def test_a_cache_folder_that_cannot_be_made_stops_nothing(copies, tmp_path):
    copies.parent.write_text("a file in its place")
    assert in_a_new_process(write(tmp_path / "data.txt")).motes[1].values[0, 0] == 19
