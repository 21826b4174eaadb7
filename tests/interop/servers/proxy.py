"""A loopback TCP proxy that breaks connections as networks do.

with Proxy(server.port) as proxy:       # clients connect to proxy.port
    proxy.drop_reply(to=b"COMMIT")      # the server acts on it; the client never hears
    proxy.cut(after=100_000)            # in the middle of what the client sends
"""

import contextlib
import socket
import struct
import threading


def _reset(*sockets):
    for each in sockets:
        with contextlib.suppress(OSError):
            each.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            each.shutdown(socket.SHUT_RDWR)


class Proxy:
    """`faults` counts the planned faults that have struck, and `connections` those accepted.
    `rewrite` may change each piece of a reply, such as a redirect that would bypass a proxy."""

    def __init__(self, target_port, port=0, rewrite=None):
        self.target_port = target_port
        self.rewrite = rewrite or (lambda piece: piece)
        self.faults = self.connections = 0
        self.refusing = False  # while set, each new connection is closed at once
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self._lock = threading.Lock()
        self._open = set()
        self._flowing = threading.Event()
        self._flowing.set()
        self._marker, self._then_refuse = None, False
        self._allowance = {"request": None, "reply": None}
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def cut(self, after=None, side="request"):
        """Breaks every connection now; or, once, the one that carries the `after`th byte from now
        on of the "request" or "reply" side."""
        with self._lock:
            if after is None:
                _reset(*self._open)
            else:
                self._allowance[side] = after

    def drop_reply(self, to=b"", then_refuse=False):
        """Once: passes on the next request that holds these bytes, and breaks its connection when
        the reply starts. `then_refuse` begins an outage at that moment."""
        self._marker, self._then_refuse = to, then_refuse

    def stall(self):
        """Holds all bytes, both ways, until `heal`."""
        self._flowing.clear()

    def heal(self):
        """Lets bytes flow, and forgets the faults that have not struck."""
        with self._lock:
            self._marker, self.refusing = None, False
            self._allowance = dict.fromkeys(self._allowance)
        self._flowing.set()

    def close(self):
        _reset(self._listener)
        self._accepting.join()
        self._listener.close()
        self.cut()
        self.heal()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, socket.socket() as server:
            if self.refusing or server.connect_ex(("127.0.0.1", self.target_port)):
                return
            for each in client, server:
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._lock:
                self._open |= {client, server}
            doomed = threading.Event()
            replies = threading.Thread(
                target=self._pump, args=[server, client, "reply", doomed], daemon=True
            )
            replies.start()
            self._pump(client, server, "request", doomed)
            replies.join()
            with self._lock:
                self._open -= {client, server}

    def _passing(self, piece, side, doomed):
        """The part of a piece that gets through, and whether the connection then breaks."""
        with self._lock:
            if side == "request" and self._marker is not None and self._marker in piece:
                self._marker = None
                doomed.set()
            allowed = self._allowance[side]
            if side == "reply" and doomed.is_set():
                allowed = 0
                if self._then_refuse:
                    self.refusing = True
                    _reset(*self._open)
            elif allowed is None:
                return piece, False
            elif allowed >= len(piece):
                self._allowance[side] -= len(piece)
                return piece, False
            else:
                self._allowance[side] = None
            self.faults += 1
            return piece[:allowed], True

    def _pump(self, source, sink, side, doomed):
        with contextlib.suppress(OSError):
            while piece := source.recv(1 << 18):
                self._flowing.wait()
                piece, breaks = self._passing(piece, side, doomed)
                sink.sendall(self.rewrite(piece) if side == "reply" else piece)
                if breaks:
                    break
            else:
                sink.shutdown(socket.SHUT_WR)
                return
        _reset(source, sink)
