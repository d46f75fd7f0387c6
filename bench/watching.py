"""What the guard adds to an open, and what an idle watch costs."""

import contextlib
import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from bench import Bench
from data import KIB, MIB, add_model, settle, write_blob

IDLE_SECONDS = 130  # Long enough for two routine looks.


@contextlib.contextmanager
def watching(bench: Bench, *options: str) -> Iterator[int]:
    """Gives the process's id, once it has found the store clean."""
    report = bench.directory / "now.json"
    command = bench.blobcheck("watch", bench.store, "--report", report, *options).command
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while not (report.exists() and '"verdict":"clean"' in report.read_text()):
                if process.poll() is not None:
                    raise subprocess.CalledProcessError(process.returncode, command)
                time.sleep(0.1)
            yield process.pid
        finally:
            process.terminate()


def add_models(bench: Bench) -> list[Path]:
    sizes = [2 * MIB, 12 * KIB, 1500, 500, 100]
    weights = [add_model(bench.store, f"m{i}", sizes)[0] for i in range(200)]
    settle()
    return weights


def milliseconds_to_open(path: Path) -> float:
    time.sleep(0.001)  # A guard that sleeps takes longer to answer.
    began = time.perf_counter()
    descriptor = os.open(path, os.O_RDONLY)
    took = time.perf_counter() - began
    os.close(descriptor)
    return took * 1000


def guard(bench: Bench) -> None:
    weights = add_models(bench)
    peer = write_blob(bench.directory / "peer", 2 * MIB, "peer")
    with watching(bench, "--guard"):
        times = [(milliseconds_to_open(peer), milliseconds_to_open(path)) for path in weights * 10]
    print("\nopening a verified blob among 200 models")
    for name, column in zip(
        ("outside the store", "guarded"), zip(*times, strict=True), strict=True
    ):
        slow = statistics.quantiles(column, n=100)[-1]
        print(f"  {name:44}{statistics.median(column):8.3f} ms; 99% within {slow:.3f} ms")


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def idle(bench: Bench) -> None:
    add_models(bench)
    with watching(bench, "--guard", "--repair", "--offline") as pid:
        time.sleep(3)
        before = cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(pid) - before) / IDLE_SECONDS
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    print(f"\nan idle watch of 200 models, for {IDLE_SECONDS} s")
    print(f"  {share:.3%} of a core, and {int(peak) / 1024:.1f} MiB at most")
