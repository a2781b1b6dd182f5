"""The runner's executor for this machine's cores. It needs no Dask, and takes users' objects."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from tempfile import TemporaryDirectory
from threading import Thread
from warnings import catch_warnings, filterwarnings

import psutil
from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky import BrokenProcessPool

from edgerig.experiments.cells import Outcome, Run
from edgerig.experiments.runner import C
from edgerig_protocol.errors import InputError, RunError

_WATCH_EVERY_S = 0.2
_scratch_folder: str | None = None  # where this process keeps its run's recording


def job_count(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs is {jobs}; give 1 or more")
    return jobs or int(cpu_count())


def on_cores(
    run_of: Callable[[C, int], Run], jobs: int, runs: Sequence[tuple[C, int]]
) -> Generator[tuple[int, Outcome]]:
    """With one job, the runs take place in this process."""
    parallel = Parallel(
        min(jobs, len(runs)),
        return_as="generator_unordered",
        batch_size=1,
        initializer=_end_with,
        initargs=(os.getpid(),),
    )
    try:
        # Processes are killed at a failure or Ctrl-C, and cannot then remove their own recordings.
        folder = TemporaryDirectory(prefix="edgerig-", ignore_cleanup_errors=True)
        with folder as scratch, catch_warnings():
            filterwarnings("ignore", module="joblib")  # about the runs that a failure cancels
            made = [run_of(*run) for run in runs]  # here, since joblib reads on in another thread
            yield from parallel(delayed(_numbered)(*each, scratch) for each in enumerate(made))
    except BrokenProcessPool:
        raise RunError(
            "a process died in the middle of a run: a plug-in crashed it, or memory ran out; "
            "--jobs 1 runs one at a time"
        ) from None


def _numbered(index: int, run: Run, scratch: str) -> tuple[int, Outcome]:
    global _scratch_folder
    _scratch_folder = scratch
    return index, run.attempt(scratch)


def _end_with(parent: int) -> None:
    """A worker whose parent is killed would finish its cell, and then wait for minutes."""

    def watch() -> None:
        if sys.platform == "win32":  # where an orphan keeps its parent's id
            with suppress(psutil.NoSuchProcess):
                psutil.Process(parent).wait()
        else:
            while os.getppid() == parent:
                time.sleep(_WATCH_EVERY_S)
        if _scratch_folder:
            shutil.rmtree(_scratch_folder, ignore_errors=True)
        os._exit(1)

    Thread(target=watch, daemon=True).start()
