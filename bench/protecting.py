"""What protection costs, and what it repairs."""

import os
import random
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

from bench import Bench, openssl
from data import GIB, KIB, MIB, add_model, cache, settle
from race import Command, Runner, race

SECTOR = 4 * KIB


def spoil(blob: Path, ranges: Iterable[tuple[int, int]]) -> None:
    with blob.open("r+b") as file:
        for offset, length in ranges:
            os.pwrite(file.fileno(), bytes(length), offset)


def protect(bench: Bench) -> None:
    (blob,) = add_model(bench.store, "m", [GIB])
    settle()
    bench.blobcheck(bench.store).run()

    def prepare() -> None:
        shutil.rmtree(bench.store / ".blobcheck", ignore_errors=True)
        for path in bench.directory.glob("*.par2"):
            path.unlink()
        cache([blob])

    title = "2% of parity for 1 GiB, cached, verified once before"
    name = "blobcheck protect"
    bench.race(title, [openssl(blob), bench.blobcheck("protect", bench.store, name=name)], prepare)
    if not bench.brief:
        par2: Command = [
            "par2",
            "create",
            "-qq",
            "-r2",
            "-B",
            bench.directory,
            bench.directory / "m.par2",
            blob,
        ]
        runners = [
            Runner("par2 create -r2", par2),
            bench.blobcheck("protect", bench.store, name=name),
        ]
        race(title, runners, prepare, min(bench.rounds, 2))


def parity_repair(bench: Bench) -> None:
    (blob,) = add_model(bench.store, "m", [GIB])
    settle()
    bench.blobcheck("protect", bench.store).run()
    repair = ("repair", bench.store, "--offline")

    def prepare() -> None:
        shutil.rmtree(bench.store / ".blobcheck/quarantine", ignore_errors=True)
        bench.forget()
        spoil(blob, [(300 * MIB + 5, 15 * MIB)])
        cache([blob])

    runners = [
        openssl(blob),
        bench.blobcheck(*repair, name="blobcheck repair"),
        bench.blobcheck(*repair, "--by-copy", name="blobcheck repair --by-copy"),
    ]
    race("a hole of 15 MiB in 1 GiB, from 2% of parity, no state", runners, prepare, bench.rounds)


def scattered(bench: Bench) -> None:
    """Twenty tries for each round."""
    (blob,) = add_model(bench.store, "m", [GIB])
    settle()
    bench.blobcheck("protect", bench.store).run()
    intact = shutil.copy(blob, bench.directory / "intact")
    repair = bench.blobcheck("repair", bench.store, "--offline", "--in-place")
    tries, repaired = 20 * bench.rounds, 0
    for seed in range(tries):
        sectors = random.Random(seed).sample(range(GIB // SECTOR), 50)
        spoil(blob, [(sector * SECTOR, SECTOR) for sector in sectors])
        try:
            repair.run()
            repaired += 1
        except subprocess.CalledProcessError:
            shutil.copy(intact, blob)
    subprocess.run(["cmp", intact, blob], check=True)
    print(f"\n50 scattered sectors in 1 GiB, 2% of parity: repaired in {repaired} of {tries} tries")
