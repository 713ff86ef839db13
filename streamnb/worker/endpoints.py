"""The worker's HTTP port: probes, metrics and status."""

import errno
import json
import logging
import socket
import socketserver
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Protocol
from urllib.parse import parse_qs, urlsplit

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, generate_latest

from streamnb.errors import SettingsError
from streamnb.settings.kafka import HttpSettings
from streamnb.worker.addresses import is_loopback
from streamnb.worker.state import State

log = logging.getLogger(__name__)

_TEXT = "text/plain; charset=utf-8"


class Shown(Protocol):
    @property
    def state(self) -> State: ...

    @property
    def healthy(self) -> bool: ...

    def status(self, fingerprint: bool = False) -> dict[str, Any]: ...


class Endpoints(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, worker: Shown, registry: CollectorRegistry) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.worker, self.registry = worker, registry
        super().__init__((host, port), _Request)
        self.host, self.port = str(self.server_address[0]), self.server_address[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.debug("An HTTP request failed", exc_info=True)


def listen(settings: HttpSettings, worker: Shown, registry: CollectorRegistry) -> Endpoints:
    """A second worker on one machine gets a free port, unless the port was set."""
    try:
        return Endpoints(settings.host, settings.port, worker, registry)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and "port" not in settings.model_fields_set:
            log.warning("Port %d is taken, so a free one is used", settings.port)
            return Endpoints(settings.host, 0, worker, registry)
        raise SettingsError(
            f"cannot listen on {settings.host} port {settings.port} (http.host, http.port): {error.strerror}"
        ) from None


class _Request(BaseHTTPRequestHandler):
    server: Endpoints
    timeout = 10

    def do_GET(self) -> None:
        pages: dict[str, Callable[[], None]] = {
            "/healthz": lambda: self._probe(self.server.worker.healthy),
            "/readyz": lambda: self._probe(self.server.worker.state is State.SERVING),
            "/metrics": self._metrics,
            "/status": self._status,
        }
        pages.get(urlsplit(self.path).path, lambda: self._reply(HTTPStatus.NOT_FOUND, ", ".join(pages)))()

    do_HEAD = do_GET

    def _probe(self, passed: bool) -> None:
        self._reply(HTTPStatus.OK if passed else HTTPStatus.SERVICE_UNAVAILABLE, self.server.worker.state)

    def _metrics(self) -> None:
        self._reply(HTTPStatus.OK, generate_latest(self.server.registry).decode(), CONTENT_TYPE_PLAIN_0_0_4)

    def _status(self) -> None:
        # It holds surging terms, and a web page can reach a loopback port by pointing its own name at it.
        if is_loopback(self.server.host) and not is_loopback(
            urlsplit(f"//{self.headers['Host']}").hostname or ""
        ):
            return self._reply(HTTPStatus.FORBIDDEN, "ask for localhost or 127.0.0.1")
        status = self.server.worker.status("fingerprint" in parse_qs(urlsplit(self.path).query))
        self._reply(HTTPStatus.OK, json.dumps(status, ensure_ascii=False), "application/json")

    def _reply(self, code: HTTPStatus, text: str, content_type: str = _TEXT) -> None:
        body = f"{text.rstrip()}\n".encode()
        self.send_response(code)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Probes come every few seconds, and would drown the log."""
