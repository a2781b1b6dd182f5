"""A helper process of a wall-clock run. It ends with its parent, however that ends.

The parent writes one pickled call to standard input, and keeps the pipe open. The child answers
with one line, empty once it is ready or else the reason why it cannot start.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.systems import APART

Ready = Callable[[Callable[[], None]], None]  # takes what to do when the parent has gone
_SOCKETS = 10_240 if sys.platform == "darwin" else 16_384  # macOS may refuse more


class Child:
    """The parent's handle on a helper process."""

    def __init__(self, purpose: str, serve: Callable[[Ready], None]) -> None:
        """Start `serve` apart, so that Ctrl-C reaches only the gateway."""
        self._purpose = purpose
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            **APART,
        )
        assert self._process.stdin
        with suppress(OSError):  # `wait_ready` will say so
            pickle.dump(serve, self._process.stdin)
            self._process.stdin.flush()

    def wait_ready(self) -> None:
        assert self._process.stdout
        line = self._process.stdout.readline().decode()
        if not line:
            raise RunError(f"the process for {self._purpose} could not start")
        if line.strip():
            raise InputError(line.strip())

    def check(self) -> None:
        if code := self._process.poll():
            raise RunError(f"the process for {self._purpose} ended with status {code}")

    def stop(self, patience_s: float = 5) -> None:
        for pipe in (self._process.stdin, self._process.stdout):
            with suppress(OSError):  # on Windows, a broken pipe is no BrokenPipeError
                assert pipe
                pipe.close()
        try:
            self._process.wait(patience_s)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()


def allow_many_sockets() -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _SOCKETS)), hard))


def main() -> None:
    reply = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="backslashreplace")
    os.dup2(2, 1)  # what a user's plug-in prints must not be taken for the answer
    # On Windows, a library that looks at standard input as it loads would wait for our read of it.
    parent = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    serve = pickle.load(parent)
    allow_many_sockets()

    def ready(clean_up: Callable[[], None]) -> None:
        def end_with_parent() -> None:
            os.read(parent.fileno(), 1)
            clean_up()
            os._exit(0)

        Thread(target=end_with_parent, daemon=True).start()
        with suppress(OSError):  # the parent has gone, and that thread ends this process
            print(file=reply, flush=True)

    try:
        serve(ready)
    except InputError as error:
        print(" ".join(str(error).split()), file=reply, flush=True)
        sys.exit(2)


if __name__ == "__main__":
    main()
