"""What sealing and reading the headers of model files cost."""

import os
import struct

from bench import Bench, openssl, openssl_on_every_core
from data import GIB, KIB, MIB, add_model, cache, settle, write_blob
from race import race

INCOMPLETE = 3


def gguf_header(size: int, tensors: int = 1, words: int = 0) -> bytes:
    """For `size` bytes of weights, and a vocabulary of that many words."""

    def counted(text: str) -> bytes:
        return struct.pack("<Q", len(text)) + text.encode()

    head = struct.pack("<4sIQQ", b"GGUF", 3, tensors, 1) + counted("tokenizer.ggml.tokens")
    head += struct.pack("<IIQ", 9, 8, words) + b"".join(counted(f"w{i}") for i in range(words))
    for i in range(tensors):
        head += counted(f"blk.{i}") + struct.pack(
            "<IQIQ", 1, size // tensors, 24, size // tensors * i
        )
    return head + bytes(-len(head) % 32)


def seal(bench: Bench) -> None:
    directory, files = bench.directory / "weights", []
    for i in range(16):
        size = 64 * MIB + (i - 8) * 70_016
        blob = write_blob(directory, size, str(i), head=gguf_header(size))
        files.append(blob.rename(directory / f"{i}.gguf"))
    settle()

    def prepare() -> None:
        (directory / "SHA256SUMS").unlink(missing_ok=True)
        bench.forget()
        cache(files)

    runners = [
        openssl_on_every_core(files, 1),
        bench.blobcheck("seal", directory, name="blobcheck seal"),
    ]
    race("sealing 16 files of about 64 MiB, cached", runners, prepare, bench.rounds)


def digestless(bench: Bench) -> None:
    runners = []
    for name, size in (("of 64 KiB", 64 * KIB), ("of 64 GiB, sparse", 64 * GIB)):
        directory, head = bench.directory / str(size), gguf_header(size, 8)
        directory.mkdir()
        for i in range(10_000):
            (directory / f"{i}.gguf").write_bytes(head)
            os.truncate(directory / f"{i}.gguf", len(head) + size)
        runners.append(
            bench.blobcheck(directory, name=f"blobcheck, files {name}", status=INCOMPLETE)
        )
        runners[-1].run()
    settle()
    race("10,000 model files with no digest, cached", runners, lambda: None, bench.rounds)


def headers(bench: Bench) -> None:
    """With --before, this shows what looking for unloadable models adds to a check."""
    blobs = add_model(bench.store, "m", [GIB], head=gguf_header(GIB, 256, 400_000))
    settle()
    check = bench.blobcheck(bench.store)
    check.run()
    title = "a GGUF of 1 GiB with a header of 6 MiB, cached, verified once before"
    bench.race(title, [openssl(blobs[0]), check], lambda: cache(blobs))
