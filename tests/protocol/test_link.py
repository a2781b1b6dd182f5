import gc
import select
from contextlib import closing

from edgerig_protocol.link import Link
from edgerig_protocol.machine import Peer, Send
from edgerig_protocol.messages import Done
from edgerig_protocol.wall import log_in


def test_messages_leave_nothing_for_the_garbage_collector(mosquitto):
    """Its pauses would make a large fleet's reports late."""
    gateway, worker = (Link(mosquitto.address, "lab", p) for p in (None, Peer("worker", "w")))
    sent, heard = [Done(1, ticket, 0, 0, 0) for ticket in range(200)], []
    with closing(log_in(gateway)), closing(log_in(worker)):
        gc.collect()
        gc.disable()
        try:
            for message in sent:
                worker.send(Send(message))
            while len(heard) < len(sent) and select.select([gateway.socket], [], [], 10)[0]:
                heard += [event.message for event in gateway.read()]
            assert gc.collect() < len(sent)
        finally:
            gc.enable()
    assert heard == sent
