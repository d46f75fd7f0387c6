"""Makes model files, directories of them, and Hugging Face caches of them."""

import io
import json
import os
import struct
import zipfile

from support.files import KIB, random_bytes
from support.hub import COMMIT, REPO
from support.made_store import hex_of, write

TENSOR = 128 * KIB
GGUF_I8 = 24  # As floats, random bytes would be full of NaN.
SHARDS = [f"model-0000{n}-of-00003.safetensors" for n in (1, 2, 3)]
INDEX = "model.safetensors.index.json"
WEB_PAGE = b"<!DOCTYPE html>\n<html><title>Sign in</title></html>"


def gguf(seed=0, names=("first", "second", "third"), size=TENSOR):
    def counted(name):
        return struct.pack("<Q", len(name)) + name.encode()

    head = struct.pack("<4sIQQ", b"GGUF", 3, len(names), 0)
    for place, name in enumerate(names):
        head += counted(name) + struct.pack("<IQIQ", 1, size, GGUF_I8, place * size)
    return head.ljust(-(-len(head) // 32) * 32, b"\0") + random_bytes(len(names) * size, seed)


def safetensors(seed=0, names=("first", "second", "third"), size=TENSOR):
    entries = {
        name: {"dtype": "U8", "shape": [size], "data_offsets": [i * size, (i + 1) * size]}
        for i, name in enumerate(names)
    }
    head = json.dumps(entries).encode()
    return struct.pack("<Q", len(head)) + head + random_bytes(len(names) * size, seed)


def torch_zip(seed=0):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr(zipfile.ZipInfo("archive/data/0"), random_bytes(3 * TENSOR, seed))
    return archive.getvalue()


def lfs_pointer(data):
    lines = ["version https://git-lfs.github.com/spec/v1", f"oid sha256:{hex_of(data)}"]
    return "\n".join([*lines, f"size {len(data)}", ""]).encode()


def index_of(parts):
    return json.dumps({"weight_map": {f"w{i}": part for i, part in enumerate(parts)}}).encode()


def sharded():
    return {INDEX: index_of(SHARDS)} | {name: safetensors(name) for name in SHARDS}


def make_directory(path, files):
    path.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        write(path / name, data)
    return path


def seal_and_protect(blobcheck, directory):
    assert blobcheck.run("seal", directory).returncode == 0
    assert blobcheck.report("protect", directory).verdict == "clean"
    return directory


def list_of(files):
    return "".join(f"{hex_of(data)}  {name}\n" for name, data in files.items()).encode()


def make_old(path):
    os.utime(path, (1e9, 1e9))


def kinds_by_path(report):
    return {f["path"]: f["kind"] for f in report.findings if f["severity"] != "notice"}


def all_kinds(report):
    return {finding["path"]: finding["kind"] for finding in report.findings}


def etag_of(data):
    return hex_of(data, "sha256" if len(data) > KIB else "git")


class Cache:
    """One repo. Older clients and llama.cpp write no trees/."""

    def __init__(self, path, files, *, has_tree=True):
        self.path, self.files, self.has_tree = path, files, has_tree
        self.repo = path / ("models--" + REPO.replace("/", "--"))
        self.snapshot = self.add_revision("main", COMMIT, files)

    def __fspath__(self):
        return str(self.path)

    def add_revision(self, ref, commit, files):
        snapshot, tree = self.repo / "snapshots" / commit, {}
        for name, data in files.items():
            blob = write(self.repo / "blobs" / etag_of(data), data)
            (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
            (snapshot / name).symlink_to(os.path.relpath(blob, (snapshot / name).parent))
            tree[name] = {"size": len(data), "blob_id": hex_of(data, "git")}
            if len(data) > KIB:
                tree[name]["lfs_sha256"] = hex_of(data)
        if self.has_tree:
            listing = json.dumps({"format_version": 1, "files": tree})
            write(self.repo / f"trees/{commit}.json", listing)
        write(self.repo / "refs" / ref, commit)
        return snapshot

    def blob(self, name):
        return self.repo / "blobs" / etag_of(self.files[name])

    def forget(self, name):
        """As if it had never been downloaded."""
        self.blob(name).unlink()
        (self.snapshot / name).unlink()


def download_into(directory, files):
    """As `hf download --local-dir` does."""
    for name, data in files.items():
        write(directory / name, data)
        record = directory / f".cache/huggingface/download/{name}.metadata"
        write(record, f"{COMMIT}\n{etag_of(data)}\n1.0\n")
    return directory
