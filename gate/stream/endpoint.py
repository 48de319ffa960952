"""`/metrics`, `/healthz` and `/readyz`."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.exposition import choose_encoder

from gate.errors import GateError
from gate.stream.metrics import StatusCollector
from gate.stream.status import Status

DEFAULT_PORT = 9464

log = logging.getLogger("gate")


@contextlib.contextmanager
def serving(host: str, port: int | None, read_status: Callable[[], Status]) -> Iterator[int]:
    """Without a port, the default one, or any that is free if another gate has that."""
    handler = _handler(read_status)
    for candidate in (DEFAULT_PORT, 0) if port is None else (port,):
        try:
            server = ThreadingHTTPServer((host, candidate), handler)
            break
        except OSError as error:
            reason = error.strerror
    else:
        raise GateError(f"cannot serve metrics on {host}:{candidate}: {reason}")
    threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
    log.info("Metrics are at http://%s:%d/metrics", host, server.server_port)
    try:
        yield server.server_port
    finally:
        server.shutdown()
        server.server_close()


def _handler(read_status: Callable[[], Status]) -> type[BaseHTTPRequestHandler]:
    registry = CollectorRegistry()
    registry.register(StatusCollector(read_status))
    ProcessCollector(registry=registry)

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path in ("/metrics", "/"):
                encode, content_type = choose_encoder(self.headers.get("Accept", ""))
                self._reply(HTTPStatus.OK, encode(registry), content_type)
            elif path in ("/healthz", "/readyz"):
                status = read_status()
                is_well = status.is_alive and (status.is_ready or path == "/healthz")
                self._reply(HTTPStatus.OK if is_well else HTTPStatus.SERVICE_UNAVAILABLE)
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
