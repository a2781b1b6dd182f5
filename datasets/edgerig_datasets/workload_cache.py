"""Keeps the workloads of large data files, since parsing one takes longer than a run."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import platformdirs

from edgerig_datasets.workload import MoteTrace, Workload
from edgerig_protocol.errors import InputError
from edgerig_protocol.outputs import new_file

log = logging.getLogger(__name__)

LEAST_BYTES = 500_000  # a smaller file is parsed again by each process
KEPT_FILES = 4


def intel_workload(path: Path) -> Workload:
    """The workload of an Intel data file. A copy is found by the file's content, never its name."""
    digest = None
    if path.is_file():  # a pipe can be read only once
        with suppress(OSError), path.open("rb") as file:
            digest = hashlib.file_digest(file, _hash_of_parser().copy).hexdigest()
    return _workload(path, digest) if digest else _parsed(path)


@cache
def _hash_of_parser() -> "hashlib._Hash":
    """Another version of this package may read the same file differently."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources))


@lru_cache(1)
def _workload(path: Path, digest: str) -> Workload:
    if path.stat().st_size < LEAST_BYTES:
        return _parsed(path)
    copy = platformdirs.user_cache_path("edgerig") / "workloads" / f"{digest}.npz"
    with suppress(OSError, EOFError, BadZipFile, ValueError, KeyError):  # missing or damaged
        return replace(_load(copy), label=path.name)
    stamp, workload = path.stat().st_mtime_ns, _parsed(path)
    if path.stat().st_mtime_ns == stamp:
        try:
            _save(workload, copy)
        except (OSError, InputError) as error:  # a read-only folder, or another process saves it
            log.info("Kept no parsed copy of %s: %s", path, error)
    return workload


def _parsed(path: Path) -> Workload:
    from edgerig_datasets.intel import read_intel  # loads pandas

    return read_intel(path).workload


def _load(copy: Path) -> Workload:
    with copy.open("rb") as file, np.load(file) as arrays:
        ends = arrays["counts"].cumsum()[:-1]
        times_s, values = np.split(arrays["times_s"], ends), np.split(arrays["values"], ends)
        motes = tuple(map(MoteTrace, arrays["motes"].tolist(), times_s, values))
        duration_s, start_time_s = arrays["period_s"].tolist()
    return Workload("", False, duration_s, start_time_s, motes)


def _save(workload: Workload, copy: Path) -> None:
    copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # the readings may be private
    motes = workload.motes
    with new_file(copy, force=True) as draft:
        np.savez(
            draft,
            motes=[each.mote for each in motes],
            counts=[len(each.times_s) for each in motes],
            times_s=np.concatenate([each.times_s for each in motes]),
            values=np.concatenate([each.values for each in motes]),
            period_s=[workload.duration_s, workload.start_time_s],
        )
    oldest_first = sorted(copy.parent.glob("*.npz"), key=lambda each: each.stat().st_mtime_ns)
    for old in oldest_first[:-KEPT_FILES]:
        old.unlink()
