"""What it costs to give files as arguments. A miss ends the run with an error."""

import hashlib
import resource
import sys
from pathlib import Path

from bench import Bench
from data import settle
from model_files import gguf_header
from race import Runner
from scale import judge

FILE_COUNTS = (1_000, 10_000)
LINE_COUNTS = (82_000, 820_000)


def cpu_seconds(runner: Runner, rounds: int) -> float:
    """Of the fastest round."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    seconds = []
    for _ in range(rounds):
        before = spent()
        runner.run()
        seconds.append(spent() - before)
    return min(seconds)


def listed_models(directory: Path, count: int, other_lines: int = 0) -> list[Path]:
    """Tiny models and their checksum list, which may also name files that are not there."""
    directory.mkdir()
    files = [directory / f"m{i}.gguf" for i in range(count)]
    with (directory / "SHA256SUMS").open("w") as sums:
        for i, file in enumerate(files):
            data = gguf_header(32) + b"%032d" % i
            file.write_bytes(data)
            sums.write(f"{hashlib.sha256(data).hexdigest()}  {file.name}\n")
        sums.writelines(f"{i:064x}  f{i}.gguf\n" for i in range(other_lines))
    settle()
    return files


def arguments(bench: Bench) -> None:
    print("\nlisted files as arguments (at most 3x the CPU time of their directory)")
    results = []
    for count in FILE_COUNTS:
        directory = bench.directory / str(count)
        files = listed_models(directory, count)
        as_one = cpu_seconds(bench.blobcheck(directory), bench.rounds)
        each = cpu_seconds(bench.blobcheck(*files), bench.rounds)
        line = f"{count:7,} files{each:7.3f} s, their directory{as_one:7.3f} s{each / as_one:6.1f}x"
        results.append(judge(line, each <= 3 * as_one))
    if not all(results):
        sys.exit("MISS: arguments")


def long_list(bench: Bench) -> None:
    print("\none file under a long checksum list (in at most 2 s of CPU time and 256 MiB)")
    results = []
    for count in LINE_COUNTS:
        check = bench.blobcheck(*listed_models(bench.directory / str(count), 1, count - 1))
        seconds, mib = cpu_seconds(check, bench.rounds), check.peak_mib()
        line = f"{count:7,} lines{seconds:7.3f} s{mib:7.1f} MiB"
        results.append(judge(line, seconds <= 2 and mib <= 256))
    if not all(results):
        sys.exit("MISS: long_list")
