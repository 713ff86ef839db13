"""Serving the page until the process is asked to stop."""

import logging
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import Self

from waitress.server import create_server

from streamnb.console.guards import Guard
from streamnb.console.hub import Hub
from streamnb.console.web import BODY_BYTES, create_app
from streamnb.errors import StreamnbError
from streamnb.settings.console import ConsoleSettings
from streamnb.worker.threads import Threads

_THREADS = 16
_STOP_SECONDS = 10.0
_IDLE_SHARE = 3
"""Repeated work rests at least this many times as long as it took."""


class Server:
    """Takes its port at once, so that a wrong setting shows before the model is loaded."""

    def __init__(self, settings: ConsoleSettings) -> None:
        Guard(settings)
        self.stop = threading.Event()
        self.threads = Threads(self.stop)
        host, family = settings.host, socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, settings.port), family=family)
        except OSError as error:
            where = f"{host}:{settings.port} (console.host, console.port)"
            raise StreamnbError(f"cannot listen on {where}: {error.strerror}") from None
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}/"

    def __enter__(self) -> Self:
        signal.signal(signal.SIGTERM, lambda *_: self.stop.set())
        return self

    def __exit__(self, *_: object) -> None:
        """Wait for the threads, and raise what ended one of them."""
        self.stop.set()
        self.threads.join(_STOP_SECONDS)
        if self.threads.failure:
            raise self.threads.failure

    def repeat(self, work: Callable[[], None], seconds: float) -> None:
        def loop() -> None:
            rest = 0.0
            while not self.stop.wait(rest):
                started = time.thread_time()
                work()
                rest = max(seconds, _IDLE_SHARE * (time.thread_time() - started))

        self.threads.start("repeat", loop)

    def serve(self, hub: Hub) -> None:
        """Return when `stop` is set."""
        # It warns whenever a request waits for a thread, as they do while Kafka is away.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = create_server(
            create_app(hub), sockets=[self._socket], threads=_THREADS, max_request_body_size=2 * BODY_BYTES
        )
        # Until now there was nothing to save, and Ctrl-C could simply interrupt.
        signal.signal(signal.SIGINT, lambda *_: self.stop.set())
        self.repeat(hub.curator.arrange, 0.5)
        threading.Thread(target=server.run, daemon=True).start()
        print(f"The console is at {self.url}", file=sys.stderr, flush=True)
        self.stop.wait()
