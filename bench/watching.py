"""What the guard adds to an open, and what a watch costs when idle, at its start and per change."""

import contextlib
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from bench import Bench
from data import KIB, MIB, add_model, settle, write_blob
from scale import cost_of, judge
from small_files import FILES_IN_REPO, add_hub_repo

IDLE_SECONDS = 130  # Long enough for two routine scans.
AGE_OF_SYNCED_FILES = 60  # A watch also syncs each file that is newer.
MODEL_COUNTS, FILE_COUNTS = (200, 2000), (10_000, 100_000)
SMALL_LAYERS = [12 * KIB, 1500, 500, 100]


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


def add_models(bench: Bench, count: int = 200, size: int = 2 * MIB) -> list[Path]:
    shutil.rmtree(bench.store, ignore_errors=True)
    bench.forget()
    weights = [add_model(bench.store, f"m{i}", [size, *SMALL_LAYERS])[0] for i in range(count)]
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


def cpu_seconds_of_process(pid: int) -> float:
    """To a tick, but with the threads that have ended, as each of the scrub's does."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid: int) -> float:
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kib) / 1024


def idle(bench: Bench) -> None:
    """With the options of both services at once: a user's has no guard, and root's no desktop."""
    options = ("--guard", "--repair", "--protect", "--seal", "--notify")
    add_models(bench)
    bench.blobcheck("protect", bench.store).run()
    with watching(bench, *options, "--offline") as pid:
        time.sleep(3)
        before = cpu_seconds_of_process(pid)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds_of_process(pid) - before) / IDLE_SECONDS
        peak = peak_mib(pid)
    print(f"\nan idle watch {' '.join(options)} of 200 models, for {IDLE_SECONDS} s")
    print(f"  {share:.3%} of a core, and {peak:.1f} MiB at most")


class LoggedWatch:
    """A running watch, whose events go to a file."""

    def __init__(self, bench: Bench, *options: str | Path) -> None:
        self.log = bench.directory / "events"
        command = bench.blobcheck("watch", bench.store, "--format", "json", *options).command
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log)

    def close(self) -> None:
        self.process.terminate()
        self.process.wait()

    def count(self, event: str) -> int:
        return self.log.read_bytes().count(f'"event":"{event}"'.encode())

    def cpu_seconds_after(self, event: str, count: int) -> float:
        """Since its start, once it has logged that many and has then been idle for a second."""
        while self.count(event) < count:
            if self.process.poll() is not None:
                sys.exit(f"the watch ended with status {self.process.returncode}")
            time.sleep(0.5)
        earlier = -1.0
        while (now := cpu_seconds(self.process.pid)) - earlier > 0.003:
            earlier = now
            time.sleep(1)
        return now


def cost_of_arrival(bench: Bench, models: int, *options: str | Path) -> float:
    """The median for a model of five blobs, of which one is large enough for a stamp."""
    costs = []
    with contextlib.closing(LoggedWatch(bench, *options)) as watch:
        before = watch.cpu_seconds_after("verified", 5 * models)
        for _ in range(max(3, bench.rounds)):
            expected = watch.count("verified") + 5
            add_model(bench.store, f"new{time.time_ns()}", [MIB + KIB, *SMALL_LAYERS])
            after = watch.cpu_seconds_after("verified", expected)
            costs.append(after - before)
            before = after
    return statistics.median(costs)


def arrival(bench: Bench) -> None:
    print("\none model arrives in a watched store (at most 0.05 s of CPU with no option)")
    service = ("--guard", "--repair", "--offline", "--report", bench.directory / "now.json")
    results = []
    for models in MODEL_COUNTS:
        add_models(bench, models, 64 * KIB)
        plain = cost_of_arrival(bench, models)
        line = f"among {models:5,} models {plain:7.3f} s"
        line += f"; as the service {cost_of_arrival(bench, models, *service):.3f} s"
        line += f"; with --protect {cost_of_arrival(bench, models, '--protect'):.3f} s"
        results.append(judge(line, plain <= 0.05))
    if not all(results):
        sys.exit("MISS: arrival")


def watch_repair(bench: Bench) -> None:
    print("\nrepairing a blob in every 20th model (at most 3x the CPU of `repair`)")
    backup, results = bench.directory / "backup", []
    options = ("--offline", "--from", str(backup))
    for models in MODEL_COUNTS:
        victims = add_models(bench, models, 64 * KIB)[::20]
        shutil.rmtree(backup, ignore_errors=True)
        backup.mkdir()
        for path in victims:
            shutil.copy(path, backup)
            path.write_bytes(bytes(64 * KIB))
        before = os.times()
        bench.blobcheck("repair", bench.store, *options).run()
        by_hand = sum(os.times()[2:4]) - sum(before[2:4])
        with contextlib.closing(LoggedWatch(bench, "--repair", *options)) as watch:
            at_rest = watch.cpu_seconds_after("verified", 5 * models)
            for path in victims:
                path.write_bytes(bytes(64 * KIB))
            cost = watch.cpu_seconds_after("verified", 5 * models + len(victims)) - at_rest
        line = f"{len(victims):3} among {models:5,} models {cost:7.3f} s; by hand {by_hand:.2f} s"
        results.append(judge(line, cost <= 3 * by_hand))
    if not all(results):
        sys.exit("MISS: watch_repair")


def watch_start(bench: Bench) -> None:
    print("\nstarting a watch on a Hugging Face cache (at most 2x a check, in CPU and in memory)")
    results = []
    for files in FILE_COUNTS:
        shutil.rmtree(bench.store, ignore_errors=True)
        for i in range(files // FILES_IN_REPO):
            add_hub_repo(bench.store, f"m{i}", has_tree=True)
        settle()
        time.sleep(AGE_OF_SYNCED_FILES)
        check = cost_of(bench, seconds=600)
        with contextlib.closing(LoggedWatch(bench)) as watch:
            cost, mib = watch.cpu_seconds_after("verified", files), peak_mib(watch.process.pid)
        line = f"{files:7,} files {cost:6.2f} s, {mib:4.0f} MiB"
        line += f"; a check {check.cpu_seconds:.2f} s, {check.mib:.0f} MiB"
        results.append(judge(line, cost <= 2 * check.cpu_seconds and mib <= 2 * check.mib))
    if not all(results):
        sys.exit("MISS: watch_start")
