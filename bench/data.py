"""Makes the stores that the benchmarks read, and moves them in and out of the page cache."""

import hashlib
import json
import os
import random
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30


def write_blob(
    directory: Path, size: int, seed: str, prefix: str = "sha256-", head: bytes = b""
) -> Path:
    """Random bytes after `head`, under the name of their digest."""
    directory.mkdir(parents=True, exist_ok=True)
    generator, digest, draft = random.Random(seed), hashlib.sha256(), directory / "draft"
    block = generator.randbytes(min(size, MIB))
    with draft.open("wb") as file:
        digest.update(head)
        file.write(head)
        for offset in range(0, size, MIB):
            chunk = (generator.randbytes(16) + block[16:])[: size - offset]
            digest.update(chunk)
            file.write(chunk)
    return draft.rename(directory / f"{prefix}{digest.hexdigest()}")


def add_model(
    store: Path, name: str, sizes: Sequence[int], host: str = "127.0.0.1:1", head: bytes = b""
) -> list[Path]:
    """An Ollama model with one layer of each size."""
    blobs = [
        write_blob(store / "blobs", size, f"{name} {i}", head=head) for i, size in enumerate(sizes)
    ]
    layers = [
        {
            "mediaType": "application/vnd.ollama.image.model",
            "digest": blob.name.replace("-", ":"),
            "size": len(head) + size,
        }
        for blob, size in zip(blobs, sizes, strict=True)
    ]
    manifest = store / "manifests" / host / "bench" / name / "latest"
    manifest.parent.mkdir(parents=True)
    manifest.write_text(json.dumps({"schemaVersion": 2, "layers": layers}))
    return blobs


def settle() -> None:
    """Gets new files onto the disk, and old enough to earn stamps."""
    os.sync()
    time.sleep(2.1)


def evict(files: Iterable[Path]) -> None:
    for path in files:
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cache(files: Iterable[Path]) -> None:
    buffer = bytearray(MIB)
    for path in files:
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass
