"""How fast a check is."""

from collections.abc import Callable
from pathlib import Path

from bench import Bench, openssl, openssl_on_every_core
from data import GIB, KIB, MIB, add_model, cache, evict, settle
from race import Runner


def never_seen(bench: Bench, blobs: list[Path]) -> Callable[[], None]:
    def prepare() -> None:
        bench.forget()
        cache(blobs)

    return prepare


def other_kernels(bench: Bench) -> list[Runner]:
    return [
        bench.blobcheck(bench.store, "--kernel", kernel, name=f"blobcheck --kernel {kernel}")
        for kernel in ([] if bench.brief else bench.kernels()[1:])
    ]


def sixteen(bench: Bench) -> None:
    blobs = add_model(bench.store, "m", [64 * MIB + (i - 8) * 70_001 for i in range(16)])
    settle()
    runners = [openssl_on_every_core(blobs, 1), bench.blobcheck(bench.store), *other_kernels(bench)]
    title = "16 blobs of about 64 MiB, cached, never seen"
    bench.race(title, runners, never_seen(bench, blobs))


def one(bench: Bench) -> None:
    blobs = add_model(bench.store, "m", [GIB])
    settle()
    kernel, blob = bench.kernels()[0], blobs[0]

    def peers() -> list[Runner]:
        others = [
            Runner("rhash", ["rhash", "--sha256", blob]),
            Runner("sha256sum", ["sha256sum", blob]),
        ]
        return [openssl(blob), *([] if bench.brief else others), bench.blobcheck(bench.store)]

    title = "one blob of 1 GiB, cached, never seen"
    bench.race(title, peers(), never_seen(bench, blobs))
    title = "one blob of 1 GiB, cached, verified once before"
    bench.race(title, [*peers(), *other_kernels(bench)], lambda: cache(blobs))
    alone = bench.limit(f"{kernel} alone, on every core", "hash", kernel, str(GIB))
    bench.race(title, [alone, bench.blobcheck(bench.store)], lambda: None)


def disk(bench: Bench) -> None:
    blobs = add_model(bench.store, "m", [GIB])
    settle()
    bench.blobcheck(bench.store).run()
    title = "one blob of 1 GiB, not cached, verified once before"
    runners = [Runner("cat", ["cat", *blobs]), bench.blobcheck(bench.store)]
    bench.race(title, runners, lambda: evict(blobs))
    runners = [
        bench.limit("direct reads, 16 in flight", "direct", blobs[0]),
        bench.blobcheck(bench.store, "--from-disk", name="blobcheck --from-disk"),
    ]
    bench.race(title, runners, lambda: evict(blobs))


def tiny(bench: Bench) -> None:
    blobs = add_model(bench.store, "m", [4 * KIB] * 20_000)
    settle()
    runners = [openssl_on_every_core(blobs, 1000), bench.blobcheck(bench.store)]
    bench.race("20,000 blobs of 4 KiB, cached", runners, lambda: cache(blobs))


def quick(bench: Bench) -> None:
    blobs = add_model(bench.store, "m", [64 * MIB] * 32)
    settle()
    bench.blobcheck(bench.store).run()
    runners = [
        openssl_on_every_core(blobs, 1),
        bench.blobcheck(bench.store, "--quick", name="blobcheck --quick"),
    ]
    title = "an unchanged store of 32 blobs and 2 GiB, cached"
    bench.race(title, runners, lambda: cache(blobs))
