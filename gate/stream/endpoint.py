"""`/metrics`, `/healthz` and `/readyz`."""

import contextlib
import logging
import socket
import threading
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from gate.errors import GateError

DEFAULT_PORT = 9464

log = logging.getLogger("gate")

IsWell = Callable[[bool], bool]
"""Takes whether readiness is asked for, and not only life."""


class _Server(ThreadingHTTPServer):
    def __init__(self, address: tuple[str, int], handler: type[BaseHTTPRequestHandler]) -> None:
        self.address_family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        super().__init__(address, handler)


@contextlib.contextmanager
def listening(
    what: str, host: str, port: int | None, default: int, handler: type[BaseHTTPRequestHandler]
) -> Iterator[str]:
    """Gives the URL. Without a port it takes the default, or any that is free if that is not."""
    for candidate in (default, 0) if port is None else (port,):
        try:
            server = _Server((host, candidate), handler)
            break
        except OSError as error:
            reason = error.strerror
    else:
        raise GateError(f"cannot serve {what} on {host}:{candidate}: {reason}")
    threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
    try:
        yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


@contextlib.contextmanager
def serving(
    host: str, port: int | None, collector: Collector, is_well: IsWell, default: int = DEFAULT_PORT
) -> Iterator[None]:
    with listening("metrics", host, port, default, _handler(collector, is_well)) as url:
        log.info("Metrics are at %s/metrics", url)
        yield


def _handler(collector: Collector, is_well: IsWell) -> type[BaseHTTPRequestHandler]:
    registry = CollectorRegistry()
    registry.register(collector)
    ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path in ("/metrics", "/"):
                encode, content_type = choose_encoder(self.headers.get("Accept", ""))
                self._reply(HTTPStatus.OK, encode(registry), content_type)
            elif path in ("/healthz", "/readyz"):
                is_ok = is_well(path == "/readyz")
                self._reply(HTTPStatus.OK if is_ok else HTTPStatus.SERVICE_UNAVAILABLE)
            else:
                self._reply(HTTPStatus.NOT_FOUND)

        def _reply(
            self, code: HTTPStatus, body: bytes = b"", content_type: str = "text/plain"
        ) -> None:
            body = body or f"{code.phrase}\n".encode()
            with contextlib.suppress(ConnectionError):
                self.send_response(code)
                self.send_header("Content-Type", content_type)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    return Handler
