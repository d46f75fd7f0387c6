"""`copy` through disks that lack symlinks, some names or large files."""

import os
import subprocess

import pytest

from support import hub
from support.copies import copy, files_in, portable_disk
from support.files import GIB, KIB, contents_of, decay, zero
from support.model_files import Cache, gguf, make_directory, safetensors
from support.needs import tool
from support.ollama_server import OllamaServer
from support.program import PATIENCE


@pytest.fixture
def exfat(scratch):
    with portable_disk(scratch / "usb") as path:
        yield path


@pytest.mark.parametrize("kind", ["exfat", "ntfs"])
def test_the_real_ollama_gives_the_same_answer_after_a_portable_disk(
    blobcheck, scratch, ollama, tiny_registry, kind
):
    model = tiny_registry.model
    with ollama:
        ollama.pull(model)
        answer = ollama.generate(model)
    with portable_disk(scratch / "usb", kind) as usb:
        assert "colon" in copy(blobcheck, ollama.path, usb / "models").stdout
        with OllamaServer(usb / "models", blobcheck.home):
            pass  # Its pruning must spare the blobs of a name that it cannot read.
        report = blobcheck.report(usb / "models")
        assert report.models == {model: "ok"} and "colon" in report.store["notes"][0]
        assert "colon" not in copy(blobcheck, usb / "models", scratch / "laptop").stdout
    assert files_in(scratch / "laptop") == files_in(ollama.path)
    with OllamaServer(scratch / "laptop", blobcheck.home) as laptop:
        assert laptop.generate(model) == answer


def test_hf_finds_every_file_offline_on_exfat_and_after_it(blobcheck, scratch, exfat):
    def hf(*args, **env):
        for feature in ("UPDATE_CHECK", "TELEMETRY", "XET"):
            env[f"HF_HUB_DISABLE_{feature}"] = "1"
        settings = {"env": blobcheck.env | env, "timeout": PATIENCE, "text": True}
        done = subprocess.run([tool("hf"), *args], capture_output=True, **settings)
        assert done.returncode == 0 and "inconsisten" not in done.stdout + done.stderr, done.stderr
        return done.stdout.strip()

    source, laptop = scratch / "source", scratch / "laptop"
    with hub.Hub() as server:
        hf("download", hub.REPO, "--cache-dir", source, HF_ENDPOINT=server.url)
    copy(blobcheck, source, exfat / "hub")
    copy(blobcheck, exfat / "hub", laptop)
    for cache in (exfat / "hub", laptop):
        snapshot = hf("download", hub.REPO, "--cache-dir", cache, "--quiet", HF_HUB_OFFLINE="1")
        for name, data in server.files.items():
            assert (cache / snapshot / name).read_bytes() == data
        assert hub.REPO in hf("cache", "ls", "--cache-dir", cache)
        assert blobcheck.report(cache).blobs["verified"] == len(server.files)
    repo = "models--acme--tiny"
    assert files_in(laptop / repo) == files_in(source / repo)


def test_a_cache_with_no_trees_keeps_its_digests_where_there_are_no_symlinks(
    blobcheck, scratch, exfat
):
    files = {"model.safetensors": safetensors(), "config.json": b"{}", "twin.json": b"{}"}
    cache = Cache(scratch / "source", files, has_tree=False)
    copy(blobcheck, cache, exfat / "hub")
    assert blobcheck.report(exfat / "hub").blobs["verified"] == 3
    assert "0 models copied" in copy(blobcheck, cache, exfat / "hub").stdout
    copy(blobcheck, exfat / "hub", scratch / "laptop")
    assert files_in(scratch / "laptop") == files_in(cache.path)

    weights = exfat / "hub" / (cache.snapshot / "model.safetensors").relative_to(cache.path)
    decay(weights, KIB)
    assert blobcheck.report(exfat / "hub").faults == ["digest-mismatch"]
    copy(blobcheck, exfat / "hub", scratch / "other", status=1)
    assert "Repaired" in copy(blobcheck, cache, exfat / "hub").stdout


def test_a_blob_that_was_zeroed_on_exfat_is_repaired(blobcheck, store, exfat):
    weights = store.add_model().weights
    copy(blobcheck, store, exfat)
    zero(exfat / weights.name)
    copy(blobcheck, store, exfat)
    assert (exfat / weights.name).read_bytes() == weights.data


@pytest.mark.parametrize(
    ("names", "words"),
    [
        (["what?.gguf"], "does not allow the name what?.gguf"),
        (["a:b/m.gguf"], "does not allow the name a:b"),
        (["M.gguf", "m.gguf"], "letter case"),
        (["É.gguf", "é.gguf"], "letter case"),
    ],
)
def test_a_name_that_the_disk_cannot_hold_is_refused_and_the_rest_is_copied(
    blobcheck, scratch, exfat, names, words
):
    files = {name: gguf(name) for name in names}
    source = make_directory(scratch / "source", files | {"fine é.gguf": gguf()})
    assert words in copy(blobcheck, source, exfat, "--replace", status=1).stderr
    assert blobcheck.report(exfat).models == dict.fromkeys([*names[:-1], "fine é.gguf"], "ok")
    assert all((exfat / name).read_bytes() == files[name] for name in names[:-1])


def test_a_file_past_the_disks_limit_is_refused_before_anything_is_written(blobcheck, scratch):
    """No FAT32 can be mounted everywhere. The kernel gives its limit just as it gives ext2's."""
    source = make_directory(scratch / "source", {"m.gguf": gguf(), "big.dat": b""})
    os.truncate(source / "big.dat", 17 * GIB)
    with portable_disk(scratch / "usb", "ext2") as usb:
        before = contents_of(usb)
        done = copy(blobcheck, source, usb, "--dry-run", status=1)
        assert "cannot hold a file that large" in done.stderr and contents_of(usb) == before
        copy(blobcheck, source, usb, status=1)
        assert set(files_in(usb)) == {"m.gguf", "SHA256SUMS"}
