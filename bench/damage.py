"""How long it takes to find one bad byte, and to repair it, beside a check of the intact blob."""

import os
import shutil

from bench import Bench
from data import GIB, MIB, add_model, cache, settle


def damage(bench: Bench) -> None:
    (intact,) = add_model(bench.directory / "intact", "m", [GIB])
    (blob,) = add_model(bench.store, "m", [GIB])
    settle()
    bench.blobcheck("protect", bench.store).run()
    offset = 300 * MIB + 5
    with intact.open("rb") as file:
        wrong = bytes([os.pread(file.fileno(), 1, offset)[0] ^ 1])

    def prepare() -> None:
        shutil.rmtree(bench.store / ".blobcheck/quarantine", ignore_errors=True)
        with blob.open("r+b") as file:
            os.pwrite(file.fileno(), wrong, offset)
            os.fsync(file.fileno())
        cache([intact, blob])

    repair = ("repair", bench.store, "--offline")
    runners = [
        bench.blobcheck(bench.directory / "intact", name="blobcheck, on the intact blob"),
        bench.blobcheck(bench.store, status=1),
        bench.blobcheck(bench.store, "--format", "json", name="blobcheck --format json", status=1),
        bench.blobcheck(*repair, "--in-place", name="blobcheck repair --in-place"),
        bench.blobcheck(*repair, name="blobcheck repair"),
    ]
    bench.race("one bad byte in 1 GiB, cached, with checkpoints and parity", runners, prepare)
