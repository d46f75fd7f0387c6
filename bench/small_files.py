"""A Hugging Face cache in which finding the files takes longer than hashing them."""

import hashlib
import json
import random
from pathlib import Path

from bench import Bench, openssl_on_every_core
from data import KIB, cache, settle

REPOS, FILES_IN_REPO = 300, 100


def add_hub_repo(hub: Path, name: str, has_tree: bool) -> list[Path]:
    """One revision of files of 4 KiB, which the hub keeps in Git and so names by SHA-1."""
    generator = random.Random(name)
    repo, commit = hub / f"models--bench--{name}", generator.randbytes(20).hex()
    for directory in ("blobs", "refs", f"snapshots/{commit}"):
        (repo / directory).mkdir(parents=True)
    (repo / "refs/main").write_text(commit)
    blobs, files = [], {}
    for i in range(FILES_IN_REPO):
        content = generator.randbytes(4 * KIB)
        digits = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
        blobs.append(repo / "blobs" / digits)
        blobs[-1].write_bytes(content)
        (repo / "snapshots" / commit / f"file-{i}.json").symlink_to(f"../../blobs/{digits}")
        files[f"file-{i}.json"] = {"size": len(content), "blob_id": digits}
    if has_tree:
        (repo / "trees").mkdir()
        (repo / f"trees/{commit}.json").write_text(
            json.dumps({"format_version": 1, "files": files})
        )
    return blobs


def race_on_cache(bench: Bench, hub: Path, has_trees: bool) -> None:
    blobs = [blob for i in range(REPOS) for blob in add_hub_repo(hub, f"m{i}", has_trees)]
    settle()
    shape = "with trees/" if has_trees else "without trees/"
    bench.race(
        f"a Hugging Face cache of {len(blobs):,} files of 4 KiB, {shape}, cached",
        [openssl_on_every_core(blobs, 1000), bench.blobcheck(hub)],
        lambda: cache(blobs),
    )
    one = bench.blobcheck(hub, "--model", "bench/m150", name="blobcheck --model")
    bench.race(f"one of its {REPOS} repos", [bench.blobcheck(hub), one], lambda: None)


def repos(bench: Bench) -> None:
    race_on_cache(bench, bench.directory / "with-trees", has_trees=True)
    race_on_cache(bench, bench.directory / "without-trees", has_trees=False)
