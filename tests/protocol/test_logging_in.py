"""The first connection to a broker."""

import socket
import threading
import time

import pytest

from edgerig_protocol import wall
from edgerig_protocol.broker import Broker
from edgerig_protocol.errors import InputError
from edgerig_protocol.link import UNHEARD_MS, Link
from edgerig_protocol.machine import Peer
from edgerig_protocol.wall import log_in


def test_a_link_that_is_dropped_after_a_silence_is_dialled_again_and_one_closed_at_once_is_not():
    silences_s = [UNHEARD_MS / 1000 + 0.1, 0, 0]

    def serve(server):
        while len(silences_s) > 1:
            with server.accept()[0]:
                time.sleep(silences_s.pop(0))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        link = Link(Broker(*server.getsockname()), "lab", Peer("device", "a"))
        with pytest.raises(InputError, match="did not answer as an MQTT broker"):
            log_in(link)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):  # no third connection waits
            server.accept()
    assert silences_s == [0]


def test_a_login_whose_answer_is_lost_is_made_again(monkeypatch):
    monkeypatch.setattr(wall, "CONNECT_TIMEOUT_S", 0.3)
    monkeypatch.setattr(wall, "UNHEARD_MS", 200)
    connections = []

    def serve(server):
        connections.append(server.accept()[0])  # stays open, and is never answered
        connections.append(second := server.accept()[0])
        second.recv(1024)
        second.sendall(bytes([0x20, 2, 0, 0]))  # CONNACK
        packet_id = second.recv(1024)[2:4]
        second.sendall(bytes([0x90, 3, *packet_id, 0]))  # SUBACK

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        link = log_in(Link(Broker(*server.getsockname()), "lab", Peer("device", "a")))
    assert (link.subscribed, len(connections)) == (True, 2)
    for each in (link, *connections):
        each.close()
