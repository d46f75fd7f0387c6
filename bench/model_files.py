"""What the content check, sealing and reading the headers of model files cost."""

import os
import random
import shutil
import struct
from pathlib import Path

from bench import Bench, openssl, openssl_on_every_core
from data import GIB, KIB, add_model, cache, settle
from race import Runner, race

INCOMPLETE = 3


def counted(text: str) -> bytes:
    return struct.pack("<Q", len(text)) + text.encode()


def gguf_header(size: int, tensors: int = 1, words: int = 0) -> bytes:
    """For `size` bytes of weights, and a vocabulary of that many words."""
    head = struct.pack("<4sIQQ", b"GGUF", 3, tensors, 1) + counted("tokenizer.ggml.tokens")
    head += struct.pack("<IIQ", 9, 8, words) + b"".join(counted(f"w{i}") for i in range(words))
    for i in range(tensors):
        head += counted(f"blk.{i}") + struct.pack(
            "<IQIQ", 1, size // tensors, 24, size // tensors * i
        )
    return head + bytes(-len(head) % 32)


def write_llama(path: Path, layers: int, width: int = 2048, seed: int = 0) -> Path:
    """A model that llama.cpp loads. A layer has 16 times `width` squared F16 weights."""
    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    shapes = {"token_embd": [width, len(tokens)], "output_norm": [width]}
    for layer in range(layers):
        sizes = {f"attn_{name}": [width, width] for name in ("q", "k", "v", "output")}
        sizes |= {"attn_norm": [width], "ffn_norm": [width], "ffn_down": [4 * width, width]}
        sizes |= {"ffn_gate": [width, 4 * width], "ffn_up": [width, 4 * width]}
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in sizes.items()}
    numbers = {"block_count": layers, "context_length": 64, "embedding_length": width}
    numbers |= {"feed_forward_length": 4 * width, "attention.head_count": width // 64}

    head = struct.pack("<4sIQQ", b"GGUF", 3, len(shapes), len(numbers) + 4)
    for key in ("general.architecture", "tokenizer.ggml.model"):
        head += counted(key) + struct.pack("<I", 8) + counted("llama")
    head += counted("llama.attention.layer_norm_rms_epsilon") + struct.pack("<If", 6, 1e-5)
    head += counted("tokenizer.ggml.tokens") + struct.pack("<IIQ", 9, 8, len(tokens))
    head += b"".join(map(counted, tokens))
    for key, number in numbers.items():
        head += counted(f"llama.{key}") + struct.pack("<II", 4, number)
    size = 0
    for name, shape in shapes.items():
        head += counted(f"{name}.weight")
        head += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, len(shape) - 1, size)
        size += 4 * shape[0] if len(shape) == 1 else 2 * shape[0] * shape[1]

    noise = random.Random(seed)
    block = struct.pack("<4096e", *(noise.gauss(0, 0.02) for _ in range(4096))) * 128
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write(head + bytes(-len(head) % 32))
        for offset in range(0, size, len(block)):
            file.write(block[: size - offset])
    return path


def content(bench: Bench) -> None:
    path = write_llama(bench.directory / "weights/m.gguf", 8)
    settle()
    runners = [openssl(path), bench.blobcheck(path, status=INCOMPLETE)]
    if llama := shutil.which("llama-completion"):
        load: list[str | Path] = [llama, "-m", path, "-p", "a", "-n", "0", "-c", "64"]
        load += ["--no-warmup", "--no-repack", "--log-disable", "-no-cnv"]
        runners.append(Runner("llama-completion --check-tensors", [*load, "--check-tensors"]))
        runners.append(Runner("  the same without --check-tensors", load))
    else:
        print("llama.cpp's llama-completion is not on PATH, so it is not raced.")
    title = "the content check of 1 GiB of F16 weights with no digest, cached"
    race(title, runners, lambda: cache([path]), bench.rounds)


def seal(bench: Bench) -> None:
    directory = bench.directory / "weights"
    files = [write_llama(directory / f"{i}.gguf", 2, 1024, i) for i in range(16)]
    race_sealing(bench, "sealing F16 weights in 16 files of 64 MiB, cached", files)
    shutil.rmtree(directory)
    files = [write_llama(directory / "m.gguf", 8)]
    race_sealing(bench, "sealing F16 weights in one file of 1 GiB, cached", files)


def race_sealing(bench: Bench, title: str, files: list[Path]) -> None:
    directory = files[0].parent
    settle()

    def prepare() -> None:
        (directory / "SHA256SUMS").unlink(missing_ok=True)
        shutil.rmtree(directory / ".blobcheck", ignore_errors=True)
        bench.forget()
        cache(files)

    sealing = bench.blobcheck("seal", directory, name="blobcheck seal")
    bench.race(title, [openssl_on_every_core(files, 1), sealing], prepare)


def digestless(bench: Bench) -> None:
    runners = []
    for name, size in (("of 64 KiB", 64 * KIB), ("of 64 GiB, sparse", 64 * GIB)):
        directory, head = bench.directory / str(size), gguf_header(size, 8)
        directory.mkdir()
        for i in range(10_000):
            (directory / f"{i}.gguf").write_bytes(head)
            os.truncate(directory / f"{i}.gguf", len(head) + size)
        runners.append(
            bench.blobcheck(
                directory, "--quick", name=f"blobcheck --quick, files {name}", status=INCOMPLETE
            )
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
