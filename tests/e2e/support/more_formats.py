"""Makes model files with float weights, and in the formats that have no table of tensors."""

import json
import random
import struct
import subprocess

from support.files import KIB
from support.needs import ROOT

ROW = 1000
MATRIX = 200 * ROW * 2


def halves(count, seed=0):
    noise = random.Random(seed)
    pool = struct.pack("<1009e", *(noise.gauss(0, 0.02) for _ in range(1009)))
    return (pool * (count // 1009 + 1))[: 2 * count]


def float_weights(metadata=None, matrices=3):
    """A safetensors file of F16 matrices m0, m1 and so on, whose data begins at 1 KiB + 8."""
    entries = {
        f"m{i}": {
            "dtype": "F16",
            "shape": [200, ROW],
            "data_offsets": [i * MATRIX, (i + 1) * MATRIX],
        }
        for i in range(matrices)
    }
    head = json.dumps(entries | ({"__metadata__": metadata} if metadata else {})).encode()
    head = head.ljust(KIB * (len(head) // KIB + 1))
    return struct.pack("<Q", len(head)) + head + halves(matrices * MATRIX // 2)


def whisper(version=2):
    """Its tensors are an F16 matrix and a Q8_0 one."""
    head = b"lmgg" + struct.pack(
        "<11i", 51865, 1500, 384, 6, 4, 448, 384, 6, 4, 80, version * 1000 + 7
    )
    head += struct.pack("<ii", 80, 2) + bytes(80 * 2 * 4)
    head += struct.pack("<i", 3) + b"".join(
        struct.pack("<i", 2) + word for word in (b"ab", b"cd", b"ef")
    )
    head += struct.pack("<5i", 2, 7, 1, ROW, 200) + b"encoder" + halves(200 * ROW)
    return head + struct.pack("<5i", 2, 7, 8, 64, 10) + b"decoder" + halves(20 * 17)


def gguf_part(number, count):
    def counted(text):
        return struct.pack("<Q", len(text)) + text.encode()

    head = struct.pack("<4sIQQ", b"GGUF", 3, 1, 2)
    head += counted("split.no") + struct.pack("<IH", 2, number)
    head += counted("split.count") + struct.pack("<IH", 2, count)
    head += counted(f"w{number}") + struct.pack("<IQIQ", 1, 64 * KIB, 1, 0)
    return head + bytes(-len(head) % 32) + halves(64 * KIB)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def proto_field(number, data):
    return varint(number << 3 | 2) + varint(len(data)) + data


def unpack_real_models(directory):
    """What tests/fixtures/models/make.py had PyTorch, ONNX and safetensors write."""
    archive = ROOT / "tests/fixtures/models/real-writers.tar.gz"
    subprocess.run(["tar", "--no-same-owner", "-xzf", archive, "-C", directory], check=True)
    return directory / "real-writers"
