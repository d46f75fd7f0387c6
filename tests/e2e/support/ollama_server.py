"""A real Ollama server on loopback, and the least of a registry that it will pull from."""

import contextlib
import json
import re
import socket
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from support.needs import tool
from support.program import PATIENCE
from support.watch import wait_until


class OllamaServer:
    """Serves the store at `path` while it is entered; may be entered again."""

    proc = Path("/proc")

    def __init__(self, path, home):
        self.path = path
        self.program = tool("ollama")
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.address = probe.getsockname()
        self.env = {
            "HOME": str(home),
            "OLLAMA_HOST": "{}:{}".format(*self.address),
            "OLLAMA_MODELS": str(path),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_REMOTES": "127.0.0.1",
            "OLLAMA_KEEP_ALIVE": "0",
        }

    def __enter__(self):
        self._process = subprocess.Popen([self.program, "serve"], env=self.env)
        give_up = time.monotonic() + PATIENCE
        while self._process.poll() is None and time.monotonic() < give_up:
            if self._answers():
                return self
            time.sleep(0.02)
        self.__exit__()
        raise AssertionError("Ollama did not start")

    def _answers(self):
        """It listens before its sweep, and answers only after."""
        url = f"http://{self.env['OLLAMA_HOST']}/"
        with contextlib.suppress(OSError):
            build_opener(ProxyHandler({})).open(url, timeout=PATIENCE).close()
            return True
        return False

    @property
    def pid(self):
        return self._process.pid

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait(PATIENCE)

    def post(self, route, **fields):
        assert fields["model"].startswith("127.0.0."), "that name means the public registry"
        url = f"http://{self.env['OLLAMA_HOST']}/api/{route}"
        request = json.dumps(fields | {"stream": False}).encode()
        with build_opener(ProxyHandler({})).open(url, request, PATIENCE) as response:
            return json.load(response)

    def pull(self, model):
        assert self.post("pull", model=model, insecure=True)["status"] == "success"

    def rename(self, model, name):
        for method, route, fields in (
            ("POST", "copy", {"source": model, "destination": name}),
            ("DELETE", "delete", {"model": model}),
        ):
            url = f"http://{self.env['OLLAMA_HOST']}/api/{route}"
            request = Request(url, json.dumps(fields).encode(), method=method)
            build_opener(ProxyHandler({})).open(request, timeout=PATIENCE).close()

    def generate(self, model):
        """The same text every time, for the same weights."""
        greedy = {"temperature": 0, "seed": 7, "num_predict": 8, "num_ctx": 256, "num_thread": 1}
        return self.post("generate", model=model, prompt="Once", options=greedy)["response"]

    def wait_until_unloaded(self):
        """Not by api/ps, which takes no lock in 0.24.0 and can panic while a model is unloaded."""
        wait_until(lambda: not self._has_runner(), lambda: "Ollama did not unload the model")

    def _has_runner(self):
        is_child = f"PPid:\t{self.pid}\n".encode()
        for process in filter(lambda path: path.name.isdigit(), self.proc.iterdir()):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                if is_child in (process / "status").read_bytes():
                    return True
        return False


class TinyRegistry(ThreadingHTTPServer):
    """Offers the model test/tiny of the unpacked `ollama` fixture store, under the name `model`."""

    def __init__(self, source):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.source = source
        self.manifest = (source / "manifests/127.0.0.1:21001/test/tiny/latest").read_bytes()
        self.model = f"127.0.0.1:{self.server_port}/test/tiny:latest"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.rpartition("/")[2]
        blob = self.server.source / "blobs" / name.replace(":", "-")
        if self.path == "/v2/test/tiny/manifests/latest":
            self._answer(200, self.server.manifest)
        elif not blob.is_file():
            self._answer(404)
        elif self.command == "GET" and self.path.startswith("/v2/"):
            # Ollama insists on a redirect to a host of another name.
            self._answer(307, Location=f"http://localhost:{self.server.server_port}/data/{name}")
        elif asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            data = blob.read_bytes()
            first, last = int(asked[1]), min(int(asked[2]), len(data) - 1)
            extent = {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
            self._answer(206, data[first : last + 1], **extent)
        else:
            self._answer(200, blob.read_bytes())

    do_HEAD = do_GET

    def _answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)
