"""What `status` takes with a long history."""

from bench import Bench
from data import KIB, MIB, add_model, settle

DAYS = 365


def status(bench: Bench) -> None:
    sizes = [2 * MIB, 12 * KIB, 1500, 500, 100]
    small = [blob for i in range(200) for blob in add_model(bench.store, f"m{i}", sizes)[1:]]
    bench.blobcheck("protect", bench.store).run()
    # A repair a day, none of them purged. Verdicts replace each other, so they do not add up.
    for blob in small[:DAYS]:
        blob.write_bytes(b"x" * blob.stat().st_size)
    bench.blobcheck("repair", bench.store, "--offline").run()
    settle()
    runners = [
        bench.blobcheck("status", name="blobcheck status"),
        bench.blobcheck("status", "--format", "json", name="blobcheck status --format json"),
    ]
    bench.race(f"status of 200 models, with {DAYS} repairs on record", runners, lambda: None)
