"""Runs a worker's jobs in one process per core, because Python threads would share one core."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from queue import SimpleQueue
from typing import Any

from edgerig_agent.tasks.kernels import load_task_kernel
from edgerig_protocol.jobs import run_job
from edgerig_protocol.machine import Job, JobFailed
from edgerig_protocol.systems import APART

_load_kernel = cache(load_task_kernel)
Process = subprocess.Popen[bytes]


def run_kernel(name: str, body: bytes) -> tuple[int, ...]:
    """`partial(run_kernel, name)` is a kernel that can be sent to another process."""
    return _load_kernel(name)(body)


class CorePool(ThreadPoolExecutor):
    """Unlike a ProcessPoolExecutor, it survives a kernel that crashes, and ends one that hangs."""

    def __init__(self, count: int, *kernel_names: str) -> None:
        super().__init__(count)
        self._kernel_names, self._closed = kernel_names, False
        self._processes = [self._start() for _ in range(count)]
        self._free_cores: SimpleQueue[int] = SimpleQueue()
        for core, process in enumerate(self._processes):
            _ask(process, None)  # so that no task waits for an interpreter to start
            self._free_cores.put(core)

    def submit(self, call: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        assert call is run_job
        return super().submit(self._run, args[0])

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed = True
        for process in self._processes:
            process.kill()
        super().shutdown()
        for process in self._processes:
            _end(process)

    def _start(self) -> Process:
        code = f"from {__name__} import serve; serve(*{self._kernel_names!r})"
        pipe, command = subprocess.PIPE, [sys.executable, "-P", "-c", code]
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, **APART)

    def _run(self, job: Job) -> Any:
        core = self._free_cores.get()
        outcome = None if self._closed else _ask(self._processes[core], job)
        if outcome is None and not self._closed:
            _end(self._processes[core])
            self._processes[core] = self._start()
        self._free_cores.put(core)
        return outcome or JobFailed(job.name, job.number, "its process ended")


def _ask(process: Process, job: Job | None) -> Any:
    """The job's outcome, or None if the process has ended."""
    assert process.stdin
    assert process.stdout
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        pickle.dump(job, process.stdin)
        process.stdin.flush()
        return pickle.load(process.stdout)


def _end(process: Process) -> None:
    with suppress(OSError), process:
        process.kill()


def serve(*kernel_names: str) -> None:
    """The main loop of a core's process. It ends when the worker's end of the pipe closes."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a user's kernel prints must not be taken for an answer
    for name in kernel_names:
        _load_kernel(name)
    with suppress(EOFError, OSError):
        while True:
            job = pickle.load(sys.stdin.buffer)
            pickle.dump(job and run_job(job), answers)
            answers.flush()
