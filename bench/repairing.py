"""How much a repair downloads, as counted by the registry that sends it, and its CPU time."""

import os
import re
import resource
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from bench import Bench
from data import GIB, KIB, MIB, add_model, settle
from race import Runner

MOST_MEMORY_MIB = 64
MOST_CHECKS = 5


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
    """Repairs the store, and returns whether that stayed within the limits."""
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


def cpu_seconds(runner: Runner) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    runner.run()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def checks_per_repair(bench: Bench, unreadable: int) -> float:
    """One manifest in 20 is unreadable, and its copy references a blob that is gone."""
    backup = bench.directory / "backup"
    for directory in (bench.store, backup):
        shutil.rmtree(directory, ignore_errors=True)
    models = [add_model(bench.store, f"m{i}", [64, 64, 64]) for i in range(20 * unreadable)]
    shutil.copytree(bench.store / "manifests", backup / "manifests")
    for i in range(0, len(models), 20):
        next(bench.store.glob(f"manifests/*/bench/m{i}/latest")).write_bytes(bytes(400))
        models[i][0].unlink()
    settle()
    check = bench.blobcheck(bench.store, status=1)
    attempt = bench.blobcheck("repair", bench.store, "--from", backup, "--offline", status=1)
    checks, repairs = [], []
    for _ in range(bench.rounds):
        checks.append(cpu_seconds(check))
        repairs.append(cpu_seconds(attempt))
        shutil.rmtree(bench.store / ".blobcheck")
    ratio = min(repairs) / min(checks)
    print(
        f"  {unreadable:6,} of {len(models):6,} models: check {min(checks):6.2f} s,"
        f" repair {min(repairs):6.2f} s, {ratio:4.1f} checks",
        flush=True,
    )
    return ratio


def manifests(bench: Bench) -> None:
    print(f"\nunreadable manifests whose copies do not fit (CPU; at most {MOST_CHECKS} checks)")
    if max(checks_per_repair(bench, count) for count in (100, 1000)) > MOST_CHECKS:
        raise SystemExit("MISS: manifests")
