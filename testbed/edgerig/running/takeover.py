"""Keeps a recording correct when its gateway may have lost the rig to another.

From the loss of its connection until a device of its own run reports again, a gateway cannot know
if its fleet is failing or is being served by a rival. The rows of those frames wait here. They are
written if the fleet comes back, and dropped if a rival has it.
"""

import select
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from edgerig.running.recorded_run import hello_of
from edgerig.running.rig_claim import RETURN_SILENCE_S, GatewayLink, RigLostError, RigState
from edgerig_gateway.gateway import Gateway, RecordedGateway
from edgerig_protocol.errors import InputError, RunError
from edgerig_protocol.machine import Action, Event, Machine, Received
from edgerig_protocol.messages import Report
from edgerig_recording.run_rows import FrameRow
from edgerig_recording.tables import Row


@contextmanager
def guarded(recorded: RecordedGateway, gateway: Gateway, link: GatewayLink) -> Iterator[Machine]:
    """Run the machine that this yields, in place of `recorded`."""
    guard = _Guard(recorded, gateway, link)
    link.hand_over()
    try:
        yield guard
        guard.check_ending()
    except RigLostError:
        guard.held.clear()
        raise
    finally:
        guard.release()


class _Guard:
    def __init__(self, recorded: RecordedGateway, gateway: Gateway, link: GatewayLink) -> None:
        self._recorded, self._gateway, self._link = recorded, gateway, link
        self._write: Callable[[list[Row]], None] = recorded.commit
        recorded.commit = self._commit
        self.held: list[Row] = []
        # The connection on which the fleet was last heard. A resumed gateway has yet to hear it.
        self._trusted = None if gateway.snapshot else link.socket
        self._first_socket = link.socket
        self._fleet = {
            (saved.name, hello_of(saved.hello).boot)
            for saved in (gateway.snapshot.sessions if gateway.snapshot else ())
        }

    def handle(self, now_us: int, event: Event) -> list[Action]:
        if isinstance(event, Received) and isinstance(report := event.message, Report):
            device = event.peer.name, report.boot
            in_doubt = self._link.socket is not self._trusted
            if report.epoch == self._gateway.settings.epoch:
                self._fleet.add(device)
                if in_doubt and self._is_connected():
                    self._trusted = self._link.socket
                    self.release()
            elif in_doubt and device in self._fleet:  # a rival has been here, and has gone
                raise self._link.lost_rig()
        return self._recorded.handle(now_us, event)

    def check_ending(self) -> None:
        """A run that ends cut off is no result: a rival may have had the fleet all that time."""
        self._link.close()  # or a redial that is under way would log in
        frames = [row.frame for row in self.held if isinstance(row, FrameRow)]
        if len(frames) < 2 or self._gateway.interrupted:
            return
        try:
            taken = self._link.ask(RETURN_SILENCE_S) is RigState.TAKEN
        except InputError:  # the broker is still away
            taken = False
        if taken:
            raise self._link.lost_rig()
        raise RunError(
            f"this gateway lost its broker at frame {frames[0]} and heard no device again; the "
            "network failed, or another gateway took over the rig"
        )

    def release(self) -> None:
        if self.held:
            rows, self.held = self.held, []
            self._write(rows)

    def _commit(self, rows: list[Row]) -> None:
        self.held += rows
        if self._link.socket in (self._trusted, self._first_socket) and self._is_connected():
            self.release()

    def _is_connected(self) -> bool:
        connection = self._link.socket
        return connection is not None and connection.fileno() >= 0 and not _hung_up(connection)


def _hung_up(connection: socket.socket) -> bool:
    """`poll` knows that the broker has hung up before the messages ahead of that have been read."""
    if hasattr(select, "poll"):
        poll = select.poll()
        poll.register(connection, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
        return bool(poll.poll(0))
    try:
        return not socket.socket.recv(connection, 1, socket.MSG_PEEK)  # below TLS, if there is any
    except OSError as error:
        return not isinstance(error, BlockingIOError)
