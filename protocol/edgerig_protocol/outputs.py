"""How every output is written: claimed before the work starts, then put in place whole.

A claim is a lock on a hidden file beside the output. The system frees it when its process dies, so
whatever a killed command left there is removed by the next claim.
"""

import errno
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.signals import unwinding_on_signals

SQLITE_SUFFIXES = ("-wal", "-shm", "-journal")
_LOCK, _DRAFT = ".edgerig-lock", ".edgerig-draft"
_WRITE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)  # these name no file


@contextmanager
def claim(path: Path, force: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Hold the sole right to write `path`. `inputs` are the files that the command reads.

    `force` allows a file to be there, but never an input, or one that is being written.
    """
    place = _place_of(path)
    with ExitStack() as stack:
        stack.enter_context(unwinding_on_signals())
        try:
            _check_place(path, place, inputs)
            _make_folder(place.parent, stack)
            lock = FileLock(_beside(place, _LOCK), timeout=0, thread_local=False)
            stack.enter_context(lock)
        except Timeout:
            raise InputError(
                f"another edgerig command is still writing {path}; wait until it ends, or choose "
                "another name"
            ) from None
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        # Removed while it is still held: filelock gives nobody a lock on a removed file.
        stack.callback(_remove, Path(lock.lock_file))
        _remove(_beside(place, _DRAFT))
        check_absent(path, force)
        yield path


@contextmanager
def new_file(path: Path, force: bool, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Claim `path`, and yield a draft to write. It takes its place if the block ends well."""
    with claim(path, force, inputs), replacing(path) as draft:
        _check_closed(path)
        yield draft
        check_absent(path, force)


@contextmanager
def new_files(
    folder: Path, names: Sequence[str], force: bool, inputs: Sequence[Path] = ()
) -> Iterator[Path]:
    """Claim `names` in `folder`, and yield a draft folder. If the block ends well, all the files
    in it take their places. Those that are not among `names` are claimed then."""
    with ExitStack() as stack:
        for name in names:
            stack.enter_context(claim(folder / name, force, inputs))
            _check_closed(folder / name)
        drafts = stack.enter_context(_draft_folder(folder / names[0], folder))
        yield drafts
        written = files_in(drafts)
        for name in written:
            if name not in names:
                stack.enter_context(claim(folder / name, force, inputs))
            check_absent(folder / name, force)
        _put_in_place({drafts / name: folder / name for name in written})


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """For the holder of a claim: a draft of `path`, in a folder that also serves for scratch."""
    with _draft_folder(path, path) as drafts:
        yield drafts / path.name
        _put_in_place({drafts / path.name: path})


def check_absent(path: Path, force: bool) -> None:
    if not force and path.exists():
        raise InputError(f"{path} exists; choose another name, or pass --force to overwrite it")


def files_in(folder: Path) -> list[str]:
    """Every file under `folder`, but for the locks and drafts of claims."""
    found = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return sorted(
        path.as_posix()
        for path in found
        if not any(part.endswith((_LOCK, _DRAFT)) for part in path.parts)
    )


def _check_place(path: Path, place: Path, inputs: Iterable[Path]) -> None:
    if place.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is a device or a pipe; give the name of an ordinary file")
    for suffix in SQLITE_SUFFIXES:
        if place.name.endswith(suffix) and Path(str(place).removesuffix(suffix)).is_file():
            raise InputError(f"SQLite keeps a part of a recording in {path}; choose another name")
    for source in inputs:
        with suppress(OSError, ValueError):  # a missing input is reported by its reader
            if place.samefile(source):
                raise InputError(
                    f"{path} would overwrite the input {source} itself; choose another name"
                )


def _check_closed(path: Path) -> None:
    """Windows replaces no file that is open, as a table is in Excel. Nor does it rename one."""
    if sys.platform == "win32" and path.exists():
        try:
            path.replace(path)
        except PermissionError:
            raise InputError(
                f"{path} is open in another program, or is read-only; close it, or choose another "
                "name"
            ) from None


def _make_folder(folder: Path, stack: ExitStack) -> None:
    """The folders that it makes are removed again if nothing is left in them."""

    def remove_if_empty(made: Path) -> None:
        with suppress(OSError):
            made.rmdir()

    for each in (*reversed(folder.parents), folder):
        if not each.exists():
            stack.callback(remove_if_empty, each)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None


@contextmanager
def _draft_folder(path: Path, shown: Path) -> Iterator[Path]:
    drafts = _beside(_place_of(path), _DRAFT)
    try:
        try:
            drafts.mkdir()
        except OSError as error:
            raise InputError(f"cannot write {shown}: {error.strerror}") from None
        yield drafts
    except OSError as error:
        if not (_DRAFT in str(error.filename) if error.filename else error.errno in _WRITE_ERRORS):
            raise
        raise RunError(
            f"cannot write {shown}: {error.strerror}; what was there before is unchanged"
        ) from None
    finally:
        _remove(drafts)


def _put_in_place(places: dict[Path, Path]) -> None:
    for draft, path in places.items():
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave an empty file under the name
        with suppress(OSError):
            shutil.copymode(path, draft)
    with ExitStack() as moves:  # which makes them all, even if Ctrl-C comes in between
        for draft, path in places.items():
            moves.callback(draft.replace, _place_of(path))


def _place_of(path: Path) -> Path:
    """A symbolic link stays, and the file that it leads to is written."""
    return Path(os.path.realpath(path))


def _beside(place: Path, suffix: str) -> Path:
    return place.with_name(f".{place.name}{suffix}")


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
