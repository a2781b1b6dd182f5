"""What `run`, `gateway` and `replay` print: a run's progress, and then its summary."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import typer

from edgerig.analysis.expectations import parse_expectation
from edgerig.analysis.metrics.summary import summarise
from edgerig.cli.progress import live_progress
from edgerig.cli.summary_text import show_devices, show_next, show_summary
from edgerig.cli.terminal import INTERRUPTED, err, print_json
from edgerig.running.prepared import PreparedRun, RunInterrupted
from edgerig_protocol.errors import RunError
from edgerig_recording.reader import Reader


class RunOutput:
    """How the user wants a run shown and judged."""

    def __init__(
        self,
        as_json: bool,
        expect: list[str] | None = None,
        dashboard: bool = False,
        port: int | None = None,
    ) -> None:
        self._as_json, self._stdout = as_json, sys.stdout
        self._expectations = [parse_expectation(text) for text in expect or ()]
        self._port = 0 if dashboard and port is None else port  # 0 picks a free one

    @contextmanager
    def showing(self, run: PreparedRun) -> Iterator[None]:
        """Start the run inside this. Its summary goes to the standard output that was in use
        when this object was made, so a command can send what plug-ins print elsewhere."""
        try:
            with ExitStack() as stack:
                if self._port is not None:
                    from edgerig.pages.dashboard import serving

                    url = stack.enter_context(serving(run.out, self._port))
                    err.print(f"Dashboard {url}", soft_wrap=True)
                run.watchers.append(stack.enter_context(live_progress(run.settings.frames)))
                yield
        except RunInterrupted as interruption:
            if interruption.path:
                with redirect_stdout(self._stdout):
                    _present(interruption.path, self._as_json)
            else:
                err.print("Interrupted before the first frame; nothing was recorded.")
            raise typer.Exit(INTERRUPTED) from None
        with redirect_stdout(self._stdout):
            summary = _present(run.out, self._as_json)
        if unmet := [found for each in self._expectations if (found := each.unmet(summary))]:
            raise RunError("; ".join(unmet))


def _present(path: Path, as_json: bool) -> dict[str, Any]:
    with Reader(path) as reader:
        summary = summarise(reader)
    if summary["what_if_of"]:
        summary["mismatches"] = None  # nothing was checked
    if as_json:
        print_json(summary)
        return summary
    show_summary(summary)
    if {"measured", "mixed"} & set(summary["sources"].values()):
        show_devices(summary, all_of_them=False)
    show_next(summary)
    return summary
