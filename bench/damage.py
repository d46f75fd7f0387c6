"""How long it takes to find one bad byte, and to repair it, beside a check of the intact blob."""

import json
import os
import shutil
import subprocess

from bench import Bench
from data import GIB, MIB, add_model, cache, settle
from race import Runner


def damage(bench: Bench) -> None:
    (intact,) = add_model(bench.directory / "intact", "m", [GIB])
    (blob,) = add_model(bench.store, "m", [GIB])
    settle()
    bench.blobcheck("protect", bench.store).run()
    bench.blobcheck(bench.directory / "intact").run()
    offset = 300 * MIB + 5
    with intact.open("rb") as file:
        wrong = bytes([os.pread(file.fileno(), 1, offset)[0] ^ 1])

    def prepare() -> None:
        shutil.rmtree(bench.store / ".blobcheck/quarantine", ignore_errors=True)
        # A stamp that tells of damage changes how the next contender reads.
        shutil.rmtree(bench.directory / "state/stamps", ignore_errors=True)
        with blob.open("r+b") as file:
            os.pwrite(file.fileno(), wrong, offset)
        os.sync()  # Or the next contender waits for the last one's copy to be freed.
        cache([intact, blob])

    repair = ("repair", bench.store, "--offline")
    runners = [
        bench.blobcheck(bench.directory / "intact", name="blobcheck, on the intact blob"),
        bench.blobcheck(bench.directory / "intact", "--from-disk", name="the same, --from-disk"),
        bench.blobcheck(bench.store, status=1),
        bench.blobcheck(bench.store, "--format", "json", name="blobcheck --format json", status=1),
        bench.blobcheck(*repair, name="blobcheck repair"),
        bench.blobcheck(*repair, "--by-copy", name="blobcheck repair --by-copy"),
    ]
    bench.race("one bad byte in 1 GiB, cached, with checkpoints and parity", runners, prepare)


def advised(bench: Bench) -> None:
    """The repair that a check advises, beside that check."""
    add_model(bench.store, "large", [GIB] * (1 if bench.brief else 8))
    (blob,) = add_model(bench.store, "small", [2 * MIB])
    backup = shutil.copy(blob, bench.directory / "backup")
    settle()
    check = bench.blobcheck(bench.store, "--format", "json", name="the check", status=1)

    def spoil_and_check() -> bytes:
        with blob.open("r+b") as file:
            file.write(bytes(16))
        return subprocess.run(check.command, stdout=subprocess.PIPE, check=False).stdout

    def prepare() -> None:
        spoil_and_check()

    (step,) = json.loads(spoil_and_check())["stores"][0]["advice"]
    words = [check.command[0], *step["command"][1:], "--offline", "--from", backup]
    runners = [check, Runner("the advised repair", words)]
    bench.race("a damaged blob of 2 MiB in a large store, just after a check", runners, prepare)
