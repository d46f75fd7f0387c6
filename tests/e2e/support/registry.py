"""A registry on loopback that misbehaves on request, and certificates for it."""

import contextlib
import re
import socket
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.files import digest_of
from support.needs import tool


@dataclass(frozen=True)
class Certificate:
    path: Path
    key: Path

    @property
    def trusted(self):
        """The environment of a program that trusts it."""
        return {"SSL_CERT_FILE": str(self.path)}


def make_certificate(directory, names="IP:127.0.0.1,DNS:localhost"):
    made = Certificate(directory / "certificate.pem", directory / "key.pem")
    command = [tool("openssl"), "req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=test"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-addext", f"subjectAltName={names}", "-out", made.path, "-keyout", made.key]
    subprocess.run(command, check=True, capture_output=True)
    return made


class Server(ThreadingHTTPServer):
    """Gives each request to `answer`, which a test may replace, while it is entered."""

    def __init__(self, answer, certificate=None, address=("127.0.0.1", 0)):
        super().__init__(address, Request)
        self.answer = answer
        self.host = f"{address[0]}:{self.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.host}"
        self.requests = []
        self.bytes_sent = 0
        self.closing = threading.Event()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate.path, certificate.key)
            self.socket = context.wrap_socket(self.socket, True, do_handshake_on_connect=False)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,)).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Registry(Server):
    """Serves what was published. `answer` starts as `serve`."""

    def __init__(self, certificate=None, **options):
        super().__init__(self.serve, certificate, **options)
        self.files = {}

    def publish(self, model, *more_blobs):
        name, _, tag = model.name.partition("/")[2].rpartition(":")
        manifest = model.manifest.read_bytes()
        for reference in (tag, digest_of(manifest)):
            self.files[f"/v2/{name}/manifests/{reference}"] = manifest
        for blob in (model.config, model.weights, model.template, *more_blobs):
            self.files[f"/v2/{name}/blobs/{blob.digest}"] = blob.data
        return model

    def serve(self, request, **how):
        data = self.files.get(request.route)
        if data is None:
            request.reply(404, b'{"errors": [{"code": "BLOB_UNKNOWN"}]}')
        else:
            request.reply_with_range(data, **how)

    def answer_first(self, count, answer):
        """Lets `answer` have the next few requests, and serves the rest."""
        last = len(self.requests) + count
        self.answer = lambda r: answer(r) if len(self.requests) <= last else self.serve(r)


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):  # A client may hang up, or distrust the certificate.
            super().handle()

    def do_GET(self):
        seen = Seen(self.command, self.path, self.headers, time.monotonic())
        self.server.requests.append(seen)
        self.server.answer(self)

    do_HEAD = do_CONNECT = do_GET

    def log_message(self, *_):
        pass

    @property
    def route(self):
        """The path alone, also of a request to a proxy."""
        return re.sub(r"^http://[^/]+|\?.*", "", self.path)

    def reply(self, status, body=b"", headers=None, *, cut_at=None, stall=False):
        """A header whose value is None is left out. After `cut_at` bytes, hangs up or stalls."""
        headers = {"Content-Length": len(body)} | (headers or {})
        self.send_response(status)
        for name, value in headers.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        sent = body[:cut_at] if self.command == "GET" else b""
        self.server.bytes_sent += len(sent)
        self.wfile.write(sent)
        if body[:cut_at] != body or headers["Content-Length"] is None:
            self.close_connection = True
            if stall:
                self.server.closing.wait()

    def reply_with_range(self, data, **how):
        asked = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not asked:
            self.reply(200, data, **how)
            return
        first, last = int(asked[1]), min(int(asked[2]), len(data) - 1)
        extent = {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
        self.reply(206, data[first : last + 1], extent, **how)

    def tunnel_to(self, server):
        """Answers CONNECT as a proxy does."""

        def pump(source, target):
            with contextlib.suppress(OSError):
                while data := source.recv(65536):
                    target.sendall(data)
                target.shutdown(socket.SHUT_WR)

        self.close_connection = True
        with socket.create_connection(server.server_address) as far:
            self.reply(200)
            threading.Thread(target=pump, args=(self.connection, far), daemon=True).start()
            pump(far, self.connection)


@dataclass(frozen=True)
class Seen:
    method: str
    path: str
    headers: object
    time: float
