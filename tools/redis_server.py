"""A redis-server on 127.0.0.1 that keeps nothing on disk."""

from pathlib import Path

import redis

from tools.certificates import Certificates
from tools.process import Process, free_port
from tools.programs import require


class RedisServer(Process):
    def __init__(self, folder: Path, port: int | None = None) -> None:
        self.port = port or free_port()
        options = ["--bind", "127.0.0.1", "--dir", folder, "--save", "", *self._listener()]
        super().__init__([require("redis-server"), *options], folder / "redis.log")

    def _listener(self) -> list[str | Path]:
        return ["--port", str(self.port)]

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def client(self) -> redis.Redis:
        return redis.Redis.from_url(self.url)

    def ready(self) -> bool:
        return "Ready to accept connections" in self.log()


class SecureRedisServer(RedisServer):
    """Takes only TLS, and wants a password."""

    PASSWORD = "redis-secret"

    def __init__(self, folder: Path) -> None:
        self.certificates = Certificates(folder)
        super().__init__(folder)

    def _listener(self) -> list[str | Path]:
        return [
            *("--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"),
            *("--tls-cert-file", self.certificates.certificate, "--tls-key-file", self.certificates.key),
            *("--requirepass", self.PASSWORD),
        ]

    @property
    def url(self) -> str:
        return f"rediss://:{self.PASSWORD}@127.0.0.1:{self.port}/0?ssl_ca_certs={self.certificates.ca}"
