"""What the pre-start hook adds to a server's start."""

from bench import Bench, openssl
from data import KIB, MIB, add_model, cache, settle, write_blob


def hook(bench: Bench) -> None:
    for i in range(200):
        add_model(bench.store, f"m{i}", [2 * MIB, 12 * KIB, 1500, 500, 100])
    yardstick = write_blob(bench.directory / "peer", 100 * MIB, "peer")
    settle()
    prestart = bench.blobcheck("prestart", bench.store, "--strict", name="blobcheck prestart")
    prestart.run()
    title = "prestart on 200 unchanged models, beside hashing 100 MiB"
    bench.race(title, [openssl(yardstick), prestart], lambda: cache([yardstick]))
