"""Has llama.cpp and the safetensors package write small model files."""

import json
import random
import re
import struct
import subprocess
from pathlib import Path

from support.needs import tool

WIDTH = 256  # The widest block of any type.
ROWS = 33  # Most types need padding, and it cannot hide a block that is one byte off.
MATRICES = [f"blk.0.{name}.weight" for name in ("attn_k", "attn_q", "attn_v", "ffn_down", "ffn_up")]

SAVE_SAFETENSORS = """
import json, sys
import safetensors
tensors, metadata = json.load(sys.stdin)
for tensor in tensors.values():
    tensor["data"] = b"w" * tensor["data"]
safetensors.serialize_file(tensors, sys.argv[1], metadata)
"""


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    assert done.returncode == 0, done.stderr[-2000:]


def gguf_string(text):
    return struct.pack("<Q", len(text)) + text.encode()


def padded(data, alignment):
    return data + bytes(-len(data) % alignment)


def write_llama(path, vectors=(), alignment=32):
    """Just enough of a model for llama-quantize: MATRICES in F32, and then `vectors`.

    Each of those is a type's number and the bytes that WIDTH elements of it take.
    """
    noise = random.Random(0)
    matrix = struct.pack(f"<{WIDTH * ROWS}f", *(noise.gauss(0, 1) for _ in range(WIDTH * ROWS)))
    tensors = [(name, [WIDTH, ROWS], 0, matrix) for name in MATRICES]
    tensors += [(f"vector.{n}", [WIDTH * ROWS], n, bytes(size * ROWS)) for n, size in vectors]
    numbers = {
        "general.alignment": alignment,
        "llama.block_count": 1,
        "llama.context_length": 64,
        "llama.embedding_length": WIDTH,
        "llama.feed_forward_length": WIDTH,
        "llama.attention.head_count": 1,
    }
    header = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(numbers) + 2)
    header += gguf_string("general.architecture") + struct.pack("<I", 8) + gguf_string("llama")
    header += gguf_string("llama.attention.layer_norm_rms_epsilon") + struct.pack("<If", 6, 1e-5)
    for key, number in numbers.items():
        header += gguf_string(key) + struct.pack("<II", 4, number)
    body = b""
    for name, shape, kind, data in tensors:
        header += gguf_string(name)
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, len(body))
        body += padded(data, alignment)
    path.write_bytes(padded(header, alignment) + body)
    return path


def write_importance_matrix(path):
    """The narrowest types cannot be made without one. In this one, all weights count the same."""
    data = struct.pack("<i", len(MATRICES))
    for name in MATRICES:
        data += struct.pack("<i", len(name)) + name.encode()
        data += struct.pack(f"<ii{WIDTH}f", 1, WIDTH, *[1.0] * WIDTH)
    path.write_bytes(data)
    return path


def quantizations():
    """The names of all that llama-quantize offers, less its aliases."""
    usage = subprocess.run([tool("llama-quantize"), "--help"], capture_output=True, text=True)
    return re.findall(r"^ *\d+ +or +(\w+) *:(?! alias)", usage.stdout, re.MULTILINE)


def quantize(source, target, quantization, *options):
    run(tool("llama-quantize"), *options, source, target, quantization, "1")
    return target


def split(source, directory, *options):
    directory.mkdir()
    run(tool("llama-gguf-split"), *options, source, directory / "model")
    return sorted(directory.iterdir())


def tensor_types(path):
    """The numbers of the types in a file that was made from write_llama's."""
    data = path.read_bytes()
    types = set()
    for name in re.finditer(rb"(blk\.0\.\w+\.weight|vector\.\d+)([\1\2])\0{3}", data):
        types.add(struct.unpack_from("<I", data, name.end() + 8 * ord(name[2]))[0])
    return types


def save_safetensors(path, tensors, metadata=None):
    """`tensors` maps a name to a dtype, a shape and a count of bytes."""
    python = Path(tool("hf")).with_name("python")  # The one that conda-forge's packages are for.
    fields = ("dtype", "shape", "data")
    specs = {name: dict(zip(fields, spec, strict=True)) for name, spec in tensors.items()}
    run(python, "-c", SAVE_SAFETENSORS, path, input=json.dumps([specs, metadata]))
    return path
