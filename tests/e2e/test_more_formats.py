"""Older PyTorch, ONNX and whisper.cpp files, and the cause that each state of a file is given."""

import pickle
import random
import struct

import pytest

from support.files import KIB, random_bytes
from support.made_store import write
from support.model_files import (
    WEB_PAGE,
    gguf,
    kinds_by_path,
    lfs_pointer,
    list_of,
    make_directory,
    safetensors,
    torch_zip,
)
from support.more_formats import gguf_part, proto_field, unpack_real_models, varint, whisper

TORCH_START = b"".join(pickle.dumps(one, 2) for one in (0x1950A86A20F9469CFC6C, 1001, {}))


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    directory = unpack_real_models(tmp_path_factory.mktemp("real"))
    return {path.name: path.read_bytes() for path in directory.iterdir()} | {
        "ggml-tiny.bin": whisper()
    }


def finding_for(blobcheck, name, data):
    (finding,) = blobcheck.report(write(blobcheck.scratch / "w" / name, data)).findings
    return finding


@pytest.mark.parametrize(
    "name", ["older-2.pth", "older-4.pth", "older-module.pth.tar", "model.onnx", "ggml-tiny.bin"]
)
def test_a_cut_anywhere_is_truncated(blobcheck, scratch, samples, name):
    data = samples[name]
    lengths = [
        60,
        100,
        len(data) - 1,
        len(data) - 4,
        *random.Random(0).sample(range(100, len(data)), 20),
    ]
    cuts = {f"{length}/{name}": data[:length] for length in lengths}
    report = blobcheck.report(make_directory(scratch / "cuts", cuts))
    assert kinds_by_path(report) == dict.fromkeys(cuts, "truncated")


def test_a_cut_of_an_older_checkpoint_gives_its_real_size(blobcheck, samples):
    data = samples["older-2.pth"]
    assert finding_for(blobcheck, "m.pth", data[: len(data) // 2])["declared_size"] == len(data)


def nested_graphs(depth):
    graph = b""
    for _ in range(depth):
        graph = proto_field(1, proto_field(5, proto_field(6, graph)))
    return b"\x08\x08" + proto_field(7, graph) + proto_field(8, b"\x10\x11")


def storage(elements, count):
    one = b"\x80\x02(X\x07\0\0\0storagectorch\nByteStorage\nX\x01\0\0\x000X\x03\0\0\0cpu"
    one += pickle.dumps(elements, 2)[2:-1] + b"NtQ."
    return TORCH_START + one + pickle.dumps(["0"], 2) + struct.pack("<q", count) + bytes(64)


LIES = {
    "deep.onnx": (nested_graphs(40), "limit of 100 levels"),
    "inner.onnx": (b"\x08\x08" + proto_field(7, b"\x2a\x7f") + bytes(200), "claims 127 bytes"),
    "outer.onnx": (b"\x08\x08\x3a" + varint(1 << 60), "more than there is room for"),
    "zeros.onnx": (b"\x08\x08" + bytes(5000), "is zeros"),
    "deep.pth": (TORCH_START + b"(" * 20_000, "limit of 10000 levels"),
    "string.pth": (TORCH_START + b"\x8d" + struct.pack("<Q", 1 << 60), "impossible"),
    "count.pth": (storage(64, 63), "should have 64"),
    "huge.pth": (storage(1 << 62, 1 << 62), "impossible"),
    "ggml-tokens.bin": (whisper()[:696] + b"\xff" * 4 + whisper()[700:], "impossible"),
    "ggml-tensor.bin": (whisper() + bytes(64), "no tensor begins"),
    "deep.safetensors": (struct.pack("<Q", 205) + b'{"a":' + b"[" * 200, "limit of 100 levels"),
}


@pytest.mark.parametrize("name", LIES)
def test_a_header_that_lies_or_nests_too_deeply_is_malformed_with_the_cause(blobcheck, name):
    data, cause = LIES[name]
    finding = finding_for(blobcheck, name, data)
    assert (finding["kind"], cause in finding["message"]) == ("malformed", True), finding


def test_what_is_valid_or_merely_unknown_raises_no_alarm(blobcheck, scratch, samples):
    files = {
        "nested.onnx": nested_graphs(30),
        "runtime.onnx": b"\x14\0\0\0ORTM" + random_bytes(99),
        "saved-twice.pt": storage(64, 64) * 2,
        "ggml-old-blocks.bin": whisper(version=1)[:-9],
        "gpt-2.bin": b"lmgg" + struct.pack("<6i", 50257, 1024, 768, 12, 12, 1) + b"w" * 99,
        "really-gguf.bin": gguf(),
        "m.sft": safetensors(),
    }
    others = {
        "plain-pickle.pt": pickle.dumps([1]),
        "data.bin": struct.pack("<Q", 9) + b"{" + bytes(99),
    }
    report = blobcheck.report(make_directory(scratch / "w", files | others))
    assert kinds_by_path(report) == dict.fromkeys(files, "no-digest")


def test_a_pickle_is_never_run(blobcheck, scratch):
    payload = b"\x80\x02cos\nsystem\nX\x09\0\0\0touch ran\x85R."
    finding_for(blobcheck, "m.pt", TORCH_START + payload + pickle.dumps([], 2))
    assert not (scratch / "ran").exists()


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("m.safetensors", gguf(), "it is a GGUF file"),
        ("m.safetensors", torch_zip(), "it is a zip archive"),
        ("m.gguf", safetensors(), "it is a safetensors file"),
        ("m.gguf", b"tjgg" + random_bytes(99), "from before GGUF"),
        ("m.ckpt", safetensors(), "it is a safetensors file"),
        ("m.onnx", torch_zip(), "it is a zip archive"),
        ("m.onnx", WEB_PAGE, "web page"),
        ("m.pth", nested_graphs(1), "Give it the extension .onnx"),
        ("m.safetensors", nested_graphs(1), "it is an ONNX file"),
        ("ggml-base.bin", WEB_PAGE, "web page"),
    ],
    ids=range(10),
)
def test_one_format_under_the_name_of_another_is_malformed(blobcheck, name, data, words):
    finding = finding_for(blobcheck, name, data)
    assert (finding["kind"], words in finding["message"]) == ("malformed", True), finding


def test_a_misnamed_file_that_matches_its_digest_is_clean(blobcheck, scratch):
    files = {"m.safetensors": gguf()}
    directory = make_directory(scratch / "w", files | {"SHA256SUMS": list_of(files)})
    assert blobcheck.report(directory, "--loadable").verdict == "clean"


CAUSES = {
    "mark.safetensors": (
        safetensors() + b"a mark",
        f"cut a copy of it to {len(safetensors())} bytes",
    ),
    "restarted.safetensors": (safetensors()[: 5 * KIB] + safetensors(), "restarted download"),
    "twice.gguf": (gguf() * 2, "restarted download"),
    "parts.gguf": (gguf_part(0, 2) + gguf_part(1, 2), "llama-gguf-split --merge"),
    "shards.safetensors": (safetensors() + safetensors(names=["other"]), "joined with cat"),
    "resumed.gguf": (gguf() + random_bytes(99 * KIB), "resumed at the wrong offset"),
    "pointer.gguf": (lfs_pointer(gguf()), "git lfs pull"),
}


@pytest.mark.parametrize("name", CAUSES)
def test_each_state_gets_its_own_cause_and_no_other(blobcheck, name):
    data, cause = CAUSES[name]
    message = finding_for(blobcheck, name, data)["message"]
    assert {words for _, words in CAUSES.values() if words in message} - {"joined with cat"} <= {
        cause
    }
    assert cause in message


def test_a_part_under_the_name_of_another_is_malformed(blobcheck, scratch):
    names = ["m-00001-of-00002.gguf", "m-00002-of-00002.gguf"]
    directory = make_directory(scratch / "w", dict.fromkeys(names, gguf_part(0, 2)))
    assert kinds_by_path(blobcheck.report(directory)) == {
        names[0]: "no-digest",
        names[1]: "malformed",
    }
    write(directory / names[1], gguf_part(1, 2))
    assert kinds_by_path(blobcheck.report(directory)) == dict.fromkeys(names, "no-digest")


def test_a_renamed_part_calls_for_the_other_parts(blobcheck, scratch):
    directory = make_directory(
        scratch / "w", {"m.gguf": gguf_part(0, 3), "b.gguf": gguf_part(1, 3)}
    )
    report = blobcheck.report(directory)
    assert "of 3 of a split model" in report.finding("missing")["message"]
    assert report.finding("missing")["path"].endswith("-00003-of-00003.gguf")
    assert "missing" not in blobcheck.report(directory, "--ignore-missing").faults
    assert blobcheck.run("seal", directory).returncode == 1
    assert blobcheck.report(directory).faults == ["missing"]

    write(directory / "c.gguf", gguf_part(2, 3))
    assert blobcheck.report(directory).faults == ["no-digest"]
