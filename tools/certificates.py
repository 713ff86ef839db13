"""A throwaway certificate authority for testing TLS."""

from pathlib import Path

from tools.programs import run


class Certificates:
    """PEM files: the authority `ca`, and one `certificate` with its `key` for servers and clients alike."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.ca, self.certificate, self.key = (
            folder / f"{part}.pem" for part in ("ca", "certificate", "key")
        )
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 30 "
        authority = "-subj /CN=authority -keyout ca-key.pem -out ca.pem -addext keyUsage=critical,keyCertSign"
        leaf = (
            "-subj /CN=localhost -keyout key.pem -out certificate.pem -CA ca.pem -CAkey ca-key.pem "
            "-addext subjectAltName=DNS:localhost,IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
        )
        for options in (authority, leaf):
            run(*(request + options).split(), cwd=folder)
