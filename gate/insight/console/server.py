"""HTTP for the console, and who may use it."""

import base64
import binascii
import contextlib
import hmac
import ipaddress
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from gate.errors import UsageError
from gate.stream.endpoint import listening

DEFAULT_PORT = 8464
LEAST_TOKEN_LENGTH = 16

log = logging.getLogger("gate")

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Response:
    parts: Iterable[str]
    status: HTTPStatus = HTTPStatus.OK
    type: str = "text/html"
    file_name: str | None = None


Answer = Callable[[str, dict[str, str]], Response]


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def _is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


@dataclass(frozen=True)
class Access:
    host: str = "127.0.0.1"
    port: int | None = None
    token: str | None = None
    names: tuple[str, ...] = ()
    """By which it may be reached. Any other name could be a page's, rebound to this address."""

    def __post_init__(self) -> None:
        if not self.token and not all(map(_is_loopback, (self.host, *self.names))):
            raise UsageError("beyond loopback the console needs a token; set GATE_CONSOLE_TOKEN")
        if self.token and len(self.token) < LEAST_TOKEN_LENGTH:
            raise UsageError(f"the console's token needs at least {LEAST_TOKEN_LENGTH} characters")

    def knows(self, host_header: str) -> bool:
        try:
            name = urlsplit(f"//{host_header}").hostname or ""
        except ValueError:
            return False
        is_named = name in (each.lower() for each in (self.host, *self.names))
        return "@" not in host_header and (
            _is_loopback(name) or is_named or bool(self.token and _address(name))
        )

    def admits(self, authorization: str) -> bool:
        """The token is a bearer token, or the password under any name."""
        scheme, _, given = authorization.partition(" ")
        offered = given.encode(errors="replace")
        if scheme.lower() == "basic":
            with contextlib.suppress(binascii.Error):
                offered = base64.b64decode(offered).partition(b":")[2]
        return not self.token or hmac.compare_digest(offered, self.token.encode())


@contextlib.contextmanager
def serving_console(access: Access, answer: Answer) -> Iterator[str]:
    """Gives its URL."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 60

        def do_GET(self) -> None:
            if not access.knows(self.headers.get("Host", "")):
                self._refuse(
                    HTTPStatus.FORBIDDEN, "That name is not this console's; see --allow-host."
                )
            elif not access.admits(self.headers.get("Authorization", "")):
                self._refuse(HTTPStatus.UNAUTHORIZED, "Give the console's token as the password.")
            else:
                path, _, query = self.path.partition("?")
                try:
                    response = answer(path, dict(parse_qsl(query, keep_blank_values=True)))
                except Exception:
                    log.exception("The console failed at %r", path)
                    self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, "That failed; the log says why.")
                else:
                    self._send(response)

        def _refuse(self, status: HTTPStatus, reason: str) -> None:
            self._send(Response([reason + "\n"], status, "text/plain"))

        def _send(self, response: Response) -> None:
            headers = _HEADERS | {"Content-Type": f"{response.type}; charset=utf-8"}
            if response.file_name:
                headers["Content-Disposition"] = f'attachment; filename="{response.file_name}"'
            if response.status is HTTPStatus.UNAUTHORIZED:
                headers["WWW-Authenticate"] = 'Basic realm="gate"'
            with contextlib.suppress(ConnectionError, TimeoutError):
                self.send_response(response.status)
                for header in headers.items():
                    self.send_header(*header)
                self.end_headers()
                for part in response.parts:
                    self.wfile.write(part.encode(errors="replace"))

        def log_message(self, *_: object) -> None:
            pass

    with listening("the console", access.host, access.port, DEFAULT_PORT, Handler) as url:
        yield url
