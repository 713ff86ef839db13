"""Who may talk to the console."""

import hmac
import ipaddress
import re
from urllib.parse import urlsplit

from flask import Request
from werkzeug.exceptions import Forbidden, MisdirectedRequest, Unauthorized

from streamnb.errors import SettingsError
from streamnb.settings.console import ConsoleSettings
from streamnb.worker.addresses import is_loopback

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


class Guard:
    """Refuses settings that would leave the console open, then each request that should not be served."""

    def __init__(self, settings: ConsoleSettings) -> None:
        self._token = settings.token.get_secret_value() if settings.token else ""
        self._local = is_loopback(settings.host)
        self._names = {name.lower() for name in (settings.host, *settings.allowed_hosts)}
        if not self._token and (settings.allowed_hosts or not self._local):
            cause = "console.allowed_hosts" if self._local else f"console.host = {settings.host!r}"
            raise SettingsError(
                f"{cause} opens the console to other machines: set console.token (STREAMNB_CONSOLE__TOKEN)"
            )
        if self._token and not re.fullmatch(r"[!-~]{16,500}", self._token):
            raise SettingsError("setting console.token: expected 16 to 500 ASCII characters and no space")

    def check(self, request: Request) -> None:
        if not self._knows(urlsplit(f"//{request.host}").hostname or ""):
            raise MisdirectedRequest("this host name is not in console.allowed_hosts")
        if self._is_cross_site(request):
            raise Forbidden("requests from other sites are refused")
        given = request.headers.get("Authorization", "").encode()
        private = self._token and request.endpoint not in ("page", "static", "health")
        if private and not hmac.compare_digest(given, f"Bearer {self._token}".encode()):
            raise Unauthorized("expected the header Authorization: Bearer <console.token>")

    def _knows(self, host: str) -> bool:
        # A foreign site can point its own name at this machine, but it cannot own an address.
        return host in self._names or is_loopback(host) or (not self._local and _address(host) is not None)

    @staticmethod
    def _is_cross_site(request: Request) -> bool:
        # A link from another site may open the page, which holds no data and changes nothing.
        if request.endpoint == "page" and request.headers.get("Sec-Fetch-Dest") == "document":
            return False
        if site := request.headers.get("Sec-Fetch-Site"):
            return site not in ("same-origin", "none")
        # Browsers send Sec-Fetch-Site only to localhost and over HTTPS.
        return request.origin not in (None, f"http://{request.host}", f"https://{request.host}")
