"""A recording's report, as one HTML file."""

from pathlib import Path

from edgerig.analysis.bound.result import bound_of
from edgerig.analysis.metrics.catalogue import BOUND
from edgerig.analysis.metrics.summary import summarise
from edgerig.pages.report.content import content
from edgerig.pages.writer import page
from edgerig_protocol.errors import InputError
from edgerig_protocol.outputs import new_file
from edgerig_recording.excerpt import write_excerpt
from edgerig_recording.reader import Reader


def write_report(
    recording: Path,
    out: Path,
    frames: slice | None = None,
    force: bool = False,
    bound: bool = False,
) -> range:
    """Returns the frames that it shows: all that are complete, or those of them in `frames`."""
    with Reader(recording) as reader:
        shown = range(reader.frames)[frames or slice(None)]
        if frames and not shown:
            raise InputError(f"--frames takes in none of the {reader.frames:,} in {recording}")
        if bound and len(shown) < reader.frames:
            raise InputError("the bound is for the whole run; leave out --bound or --frames")
        with new_file(out, force, [recording]) as draft:
            draft.write_text(page(_content(reader, shown, draft, bound)), encoding="utf-8")
    return shown


def _content(reader: Reader, shown: range, draft: Path, bound: bool) -> str:
    name = reader.path.name
    if len(shown) == reader.frames:
        more = {BOUND.key: bound_of(reader)[BOUND.key]} if bound else {}
        return content(reader, summarise(reader) | more, name)
    excerpt = draft.with_name(f"{draft.name}.db")
    write_excerpt(reader, shown, excerpt)
    with Reader(excerpt) as part:
        return content(
            part, summarise(part), name, first_frame=shown.start, run_frames=reader.frames
        )
