"""How much a repair downloads, as counted by the registry that sends it."""

import os
import re
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from bench import Bench
from data import GIB, KIB, MIB, add_model

MOST_MEMORY_MIB = 64


class Registry(HTTPServer):
    """Serves ranges of one file on loopback, whatever is asked for."""

    def __init__(self, original: Path) -> None:
        super().__init__(("127.0.0.1", 0), RangeHandler)
        self.original = original
        self.bytes_sent = 0


class RangeHandler(BaseHTTPRequestHandler):
    server: Registry

    def do_GET(self) -> None:
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{last}/{GIB}")
        self.send_header("Content-Length", str(last + 1 - first))
        self.end_headers()
        self.server.bytes_sent += last + 1 - first
        with self.server.original.open("rb") as file:
            self.connection.sendfile(file, first, last + 1 - first)

    def log_message(self, *_: object) -> None:
        pass


def measure(bench: Bench, registry: Registry, title: str, most_bytes: int) -> bool:
    """Repairs the store, and tells whether that stayed within the limits."""
    registry.bytes_sent = 0
    began = time.perf_counter()
    memory = bench.blobcheck("repair", bench.store, "--insecure").peak_mib()
    seconds = time.perf_counter() - began
    shutil.rmtree(bench.store / ".blobcheck")
    print(
        f"  {title:44}{registry.bytes_sent:12,} bytes sent (limit {most_bytes:,})"
        f"{memory:6.1f} MiB{seconds:8.3f} s",
        flush=True,
    )
    return registry.bytes_sent <= most_bytes and memory <= MOST_MEMORY_MIB


def repair(bench: Bench) -> None:
    os.environ["no_proxy"] = "127.0.0.1"
    with Registry(bench.directory / "original") as registry:
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        (blob,) = add_model(bench.store, "m", [GIB], f"127.0.0.1:{registry.server_port}")
        shutil.copy(blob, registry.original)
        print(f"\nrepairing one blob of 1 GiB (limit {MOST_MEMORY_MIB} MiB of memory)")
        within_limits = []
        for title, offset, is_known in (
            ("a hole of 1 MiB, never seen", 512 * MIB, False),
            ("the same, unaligned", 512 * MIB - 300 * KIB - 1, False),
            ("the same, across two known segments", 512 * MIB - 300 * KIB - 1, True),
        ):
            if is_known:
                bench.blobcheck(bench.store).run()
            else:
                bench.forget()
            with blob.open("r+b") as file:
                os.pwrite(file.fileno(), bytes(MIB), offset)
            within_limits.append(measure(bench, registry, title, 2 * MIB))
        bench.blobcheck(bench.store).run()
        with blob.open("r+b") as file:
            (byte,) = os.pread(file.fileno(), 1, 701 * MIB)
            os.pwrite(file.fileno(), bytes([byte ^ 1]), 701 * MIB)
        within_limits.append(measure(bench, registry, "one flipped bit in a known blob", 4 * MIB))
        registry.shutdown()
    if not all(within_limits):
        raise SystemExit("a repair went past its limit")
