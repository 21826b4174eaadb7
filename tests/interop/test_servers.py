"""The check that keeps every test server private to this machine."""

import ipaddress
import os
import socket

import pytest
from servers import process


def test_listening_sockets_are_found_and_connected_ones_are_not():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as client,
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
    ):
        datagrams.bind(("127.0.0.2", 0))
        found = {(str(host), port) for host, port in process.listening_addresses(os.getpid())}
        assert {listener.getsockname(), datagrams.getsockname()} <= found
        assert client.getsockname() not in found


def test_a_server_that_listens_beyond_loopback_is_refused_and_ended(tmp_path, monkeypatch):
    class Idle(process.Server):
        def command(self):
            return ["sleep", "60"]

    everywhere = [(ipaddress.ip_address("0.0.0.0"), 9083)]
    monkeypatch.setattr(process, "listening_addresses", lambda pid: everywhere)
    server = Idle(tmp_path)
    with pytest.raises(AssertionError, match="listens beyond loopback"):
        server.start()
    assert server.process is None
