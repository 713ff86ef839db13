"""A relay between one worker and a server. It holds a chosen request, so a fault lands at an exact step."""

import socket
import threading
from contextlib import contextmanager, suppress
from enum import IntEnum

from tools.broker import Broker
from tools.process import free_port


class Api(IntEnum):
    """The first two bytes of a Kafka request, after its length."""

    PRODUCE = 0
    FETCH = 1
    OFFSET_COMMIT = 8
    ADD_PARTITIONS_TO_TXN = 24
    ADD_OFFSETS_TO_TXN = 25
    END_TXN = 26
    TXN_OFFSET_COMMIT = 28


def kafka_request(*apis):
    return lambda request: int.from_bytes(request[4:6]) in apis


def redis_command(word):
    return lambda request: request.split(b"\r\n", 3)[2] == word


def read_kafka_request(stream):
    length = stream.read(4)
    return length + stream.read(int.from_bytes(length))


def read_redis_command(stream):
    parts = [stream.readline()]
    for _ in range(int(parts[0][1:] or 0)):
        parts.append(stream.readline())
        parts.append(stream.read(int(parts[-1][1:] or 0) + 2))
    return b"".join(parts)


class Trap:
    """Springs when requests have matched each of `steps` in turn, and holds the last of them."""

    def __init__(self, steps):
        self._steps, self._lock = list(steps), threading.Lock()
        self.sprung, self.released = threading.Event(), threading.Event()
        self.deliver = True

    def lets_through(self, request):
        with self._lock:
            if not (self._steps and self._steps[0](request)):
                return True
            del self._steps[0]
            if self._steps:
                return True
        self.sprung.set()
        self.released.wait()
        return self.deliver


class Tap:
    def __init__(self, target_port, read_request):
        self.port, self._target_port, self._read_request = free_port(), target_port, read_request
        self._trap = Trap([])
        self._listener = socket.create_server(("127.0.0.1", self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def trap(self, *steps):
        """The held request goes on when the block ends, unless the trap's `deliver` has been cleared."""
        trap = self._trap = Trap(steps)
        try:
            yield trap
        finally:
            self._trap = Trap([])
            trap.released.set()

    def close(self):
        _shut(self._listener)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._requests, args=self._listener.accept()[:1], daemon=True).start()

    def _requests(self, client):
        with client, suppress(OSError), socket.create_connection(("127.0.0.1", self._target_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = threading.Thread(target=_answers, args=(server, client), daemon=True)
            answers.start()
            with suppress(OSError), client.makefile("rb") as stream:
                while (request := self._read_request(stream)) and self._trap.lets_through(request):
                    server.sendall(request)
            _shut(server)
            answers.join()


def _answers(server, client):
    with suppress(OSError):
        while data := server.recv(1 << 18):
            client.sendall(data)
    _shut(client)


def _shut(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class TappedBroker(Broker):
    """Has a listener for each of `taps`, and advertises the tap in its place, so a client stays on it."""

    def __init__(self, folder, count, **options):
        self._ports = [free_port() for _ in range(count)]
        self.taps = [Tap(port, read_kafka_request) for port in self._ports]
        super().__init__(folder, **options)

    def _network(self):
        network = super()._network()
        for port, tap in zip(self._ports, self.taps, strict=True):
            network["listeners"] += f",TAP{port}://127.0.0.1:{port}"
            network["advertised.listeners"] += f",TAP{port}://127.0.0.1:{tap.port}"
            network["listener.security.protocol.map"] += f",TAP{port}:PLAINTEXT"
        return network

    def __exit__(self, *error):
        super().__exit__(*error)
        for tap in self.taps:
            tap.close()
