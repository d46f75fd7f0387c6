"""The Windows program under Wine, beside the Linux one."""

import os
import statistics
from dataclasses import dataclass

from bench import Bench
from data import GIB, add_model, cache, settle
from race import Command, Runner


@dataclass
class UnderWine(Runner):
    """Its time is that of its command, less that of one that only starts Wine and the program."""

    def run(self, wrapper: Command = ()) -> float:
        start = Runner("", [*self.command[:2], "--help"])
        return super().run(wrapper) - statistics.median(start.run() for _ in range(3))


def windows(bench: Bench) -> None:
    if "WINEPREFIX" not in os.environ:
        print("\nwindows: NOT RUN, unless it is named: bench/run windows")
        return
    blobs = add_model(bench.store, "m", [2 * GIB], host="127.0.0.1")
    settle()
    linux = bench.blobcheck(bench.store, name="blobcheck for Linux")
    program = bench.build.parent / "windows/blobcheck.exe"
    words = [f"Z:{bench.store}", "--state-dir", f"Z:{bench.directory}/state"]
    linux.run()
    runners = [linux, UnderWine("for Windows, less Wine's start", ["wine", program, *words])]
    bench.race("one blob of 2 GiB, cached, verified once before", runners, lambda: cache(blobs))
