"""A verified copy, beside the commands that people use for one."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from bench import Bench
from data import GIB, add_model, cache, evict, settle
from race import Runner

# dd with no count drops a file from the page cache.
BY_HAND = """cp -r "$1" "$2" && sync -f "$2" && for blob in "$2"/blobs/*; do
    dd if="$blob" iflag=nocache count=0 status=none && openssl dgst -sha256 "$blob"; done"""


def copy(bench: Bench) -> None:
    blobs = add_model(bench.store, "m", [GIB])
    settle()
    bench.blobcheck(bench.store).run()
    destination = bench.directory / "copy"
    for state, place in (("cached", cache), ("not cached", evict)):

        def prepare(place: Callable[[list[Path]], None] = place) -> None:
            shutil.rmtree(destination, ignore_errors=True)
            os.sync()
            place(blobs)

        ends: list[str | Path] = [f"{bench.store}/", destination]
        runners = [
            Runner("cp, sync and an uncached openssl dgst", ["sh", "-c", BY_HAND, "sh", *ends]),
            Runner("rsync --checksum --fsync, no read-back", ["rsync", "-ac", "--fsync", *ends]),
            bench.blobcheck("copy", *ends, name="blobcheck copy"),
        ]
        bench.race(f"copying a known blob of 1 GiB, {state}", runners, prepare)
