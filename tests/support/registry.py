"""A schema registry's REST API on loopback, as much of it as clients use to write and read."""

import base64
import contextlib
import json
import re
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorSet


class Registry(contextlib.AbstractContextManager):
    def __init__(self, credentials=None):
        self.schemas, self.subjects, self.requests = [], {}, []
        self.credentials, self.status, self.delay = credentials, None, 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.registry, self._server.daemon_threads = self, True
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, subject, schema, kind="AVRO", references=()):
        """Gives the five bytes that start its records. A reference is a name and a subject."""
        text = schema if isinstance(schema, str) else json.dumps(schema)
        links = [{"name": name, "subject": each, "version": 1} for name, each in references]
        found = self._register(subject, {"schema": text, "schemaType": kind, "references": links})
        return b"\0" + found["id"].to_bytes(4)

    def answer(self, method, address, authorization, body):
        self.requests.append(address)
        time.sleep(self.delay)
        wanted = (
            self.credentials and f"Basic {base64.b64encode(self.credentials.encode()).decode()}"
        )
        if status := self.status or (401 if wanted and authorization != wanted else None):
            return status, {"error_code": status, "message": "No"}
        parts = urlsplit(address)
        style = parse_qs(parts.query).get("format")
        if parts.path == "/schemas/types":
            return 200, ["AVRO", "JSON", "PROTOBUF"]
        if match := re.fullmatch(r"/schemas/ids/(\d+)", parts.path):
            if 0 < int(match[1]) <= len(self.schemas):
                return 200, _shown(self.schemas[int(match[1]) - 1], style)
            return 404, {"error_code": 40403, "message": "Schema not found"}
        match = re.fullmatch(r"/subjects/([^/]+)(/versions)?(?:/(\d+))?", parts.path)
        if match is None:
            return 404, {"error_code": 404, "message": "Not Found"}
        subject = unquote(match[1])
        if method == "POST":
            return 200, self._register(subject, body)
        if subject not in self.subjects:
            return 404, {"error_code": 40401, "message": "Subject not found"}
        versions = self.subjects[subject]
        if match[3]:
            return 200, _shown(versions[int(match[3]) - 1], style)
        return 200, list(range(1, len(versions) + 1))

    def _register(self, subject, body):
        versions = self.subjects.setdefault(subject, [])
        found = next((each for each in versions if each["schema"] == body["schema"]), None)
        if found is None:
            place = {"id": len(self.schemas) + 1, "subject": subject, "version": len(versions) + 1}
            self.schemas.append(found := body | place)
            versions.append(found)
        return found


def _shown(schema, style):
    """Like Confluent's, it gives Protobuf as source text unless asked, and omits AVRO."""
    if schema.get("schemaType") == "PROTOBUF" and style != ["serialized"]:
        return schema | {"schema": 'syntax = "proto3";'}
    return {key: part for key, part in schema.items() if part != "AVRO"}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        status, answer = self.server.registry.answer(
            self.command, self.path, self.headers.get("Authorization"), body
        )
        content = json.dumps(answer).encode()
        with contextlib.suppress(OSError):  # The client gave up waiting.
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def compile_proto(folder, **sources):
    """Gives a function from a message's full name to its class. Each source is NAME.proto."""
    import confluent_kafka.schema_registry.protobuf  # noqa: F401
    from google.protobuf.descriptor_pb2 import FileDescriptorProto

    for name, source in sources.items():
        Path(folder, f"{name}.proto").write_text(source)
    decimal = descriptor_pool.Default().FindMessageTypeByName("confluent.type.Decimal").file
    known = FileDescriptorSet(file=[FileDescriptorProto.FromString(decimal.serialized_pb)])
    Path(folder, "known.bin").write_bytes(known.SerializeToString())
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "--include_imports", "-oall.bin"]
    paths = [
        "-I.",
        f"-I{resources.files('grpc_tools') / '_proto'}",
        "--descriptor_set_in=known.bin",
    ]
    subprocess.run(
        [*protoc, *paths, *(f"{name}.proto" for name in sources)], cwd=folder, check=True
    )
    pool = descriptor_pool.DescriptorPool()
    for file in FileDescriptorSet.FromString(Path(folder, "all.bin").read_bytes()).file:
        pool.Add(file)
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))
