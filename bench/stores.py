"""Whether the kind and the number of stores change how fast a check is."""

import json
import os
from collections.abc import Sequence
from pathlib import Path

from bench import Bench, openssl_on_every_core
from checking import never_seen
from data import MIB, add_model, cache, settle
from race import Runner


def add_hub_model(hub: Path, blobs: Sequence[Path]) -> None:
    """Hard links to an Ollama store's blobs, so that both stores read the very same pages."""
    repo, commit = hub / "models--bench--m", "c0" * 20
    for directory in ("blobs", "trees", f"snapshots/{commit}"):
        (repo / directory).mkdir(parents=True)
    files = {}
    for i, blob in enumerate(blobs):
        name, digits = f"model-{i}.safetensors", blob.name.removeprefix("sha256-")
        os.link(blob, repo / "blobs" / digits)
        (repo / "snapshots" / commit / name).symlink_to(f"../../blobs/{digits}")
        files[name] = {"size": blob.stat().st_size, "blob_id": digits[:40], "lfs_sha256": digits}
    tree = {"format_version": 1, "files": files}
    (repo / "trees" / f"{commit}.json").write_text(json.dumps(tree))


def huggingface(bench: Bench) -> None:
    blobs = add_model(bench.store, "m", [256 * MIB + i * 70_001 for i in range(4)])
    hub = bench.directory / "hub"
    add_hub_model(hub, blobs)
    settle()

    def runners() -> list[Runner]:
        return [
            bench.blobcheck(bench.store, name="blobcheck, an Ollama store"),
            bench.blobcheck(hub, name="blobcheck, a Hugging Face cache"),
        ]

    title = "the same 4 blobs of 256 MiB in two stores, cached, {}"
    first = [*runners(), openssl_on_every_core(blobs, 1)]
    bench.race(title.format("never seen"), first, never_seen(bench, blobs))
    for runner in runners():
        runner.run()
    bench.race(title.format("verified once before"), runners(), lambda: cache(blobs))


def thousand(bench: Bench) -> None:
    stores = [bench.directory / f"store-{i}" for i in range(1000)]
    for store in stores:
        add_model(store, store.name, [500])
    settle()
    runners = [
        Runner("blobcheck --no-state", [bench.build / "blobcheck", *stores, "--no-state"]),
        bench.blobcheck(*stores),
    ]
    runners[1].run()
    bench.race("1,000 stores of one small blob, verified once before", runners, lambda: None)
