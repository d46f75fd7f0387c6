"""The main job, beside a real Ollama."""

import json
import os

import pytest

from support.files import digest_of, write_at, zero
from support.model_files import make_old


def test_quarantine_and_a_pull_bring_back_a_model_that_a_pull_alone_leaves_zeroed(
    blobcheck, ollama, tiny_registry
):
    model = tiny_registry.model
    digest = json.loads(tiny_registry.manifest)["layers"][0]["digest"]
    weights = ollama.path / "blobs" / digest.replace(":", "-")
    with ollama:
        ollama.pull(model)
        answer = ollama.generate(model)
        ollama.wait_until_unloaded()
        assert blobcheck.report(ollama.path).models == {model: "ok"}

        zero(weights)
        ollama.pull(model)
        assert blobcheck.report(ollama.path).faults == ["zero-filled"]

        assert "quarantined_to" in blobcheck.report(ollama.path, "--quarantine").finding(
            "zero-filled"
        )
        ollama.pull(model)

        assert digest_of(weights.read_bytes()) == digest
        assert ollama.generate(model) == answer
    assert blobcheck.report(ollama.path).findings == []


def test_of_real_models_prestart_asks_the_registry_only_for_the_one_that_was_pulled(
    blobcheck, ollama, tiny_registry
):
    hook = ("prestart", ollama.path, "--strict", "--repair", "--insecure")
    pulled = tiny_registry.model
    digest = json.loads(tiny_registry.manifest)["layers"][0]["digest"]
    weights = ollama.path / "blobs" / digest.replace(":", "-")
    imported, derived = (pulled.replace("tiny", name) for name in ("imported", "derived"))
    with ollama:
        ollama.pull(pulled)
        ollama.post("create", model=imported, files={"tiny.gguf": digest})
        ollama.post("create", model=derived, system="Be brief.", **{"from": pulled})
    zero(weights)
    assert blobcheck.report(*hook).verdict == "clean"
    (ollama.path / "manifests" / pulled.replace(":latest", "/latest")).unlink()
    zero(weights)
    report = blobcheck.report(*hook)  # The registry would serve the blob under either name.
    assert report.verdict == "damaged"
    assert "created in this store" in report.finding("zero-filled")["action"]


@pytest.mark.parametrize("keeps_mtime", [True, False])
@pytest.mark.parametrize("place", ["key", "digest"])
def test_a_flipped_bit_in_a_manifest_does_not_cost_the_weights_at_ollamas_next_start(
    blobcheck, ollama, tiny_registry, place, keeps_mtime
):
    with ollama:
        ollama.pull(tiny_registry.model)
    for blob in (ollama.path / "blobs").iterdir():
        make_old(blob)  # Ollama prunes no blob that is less than an hour old.
    (manifest,) = (path for path in (ollama.path / "manifests").rglob("*") if path.is_file())
    good, before = manifest.read_bytes(), manifest.stat()
    digest = json.loads(good)["layers"][0]["digest"]
    weights = ollama.path / "blobs" / digest.replace(":", "-")
    digit = next(at for at, letter in enumerate(digest) if at > 6 and letter.isdigit())
    at = good.index(b"layers") if place == "key" else good.index(digest.encode()) + digit
    assert blobcheck.report("protect", ollama.path).verdict == "clean"
    write_at(manifest, at, bytes([good[at] ^ 1]))
    if keeps_mtime:
        os.utime(manifest, ns=(before.st_atime_ns, before.st_mtime_ns))

    blobcheck.run("prestart", ollama.path, "--repair", "--offline", "--quarantine")
    with ollama:
        pass
    if place == "digest" and not keeps_mtime:
        assert not weights.exists()
        manifest.write_bytes(good)
        blobcheck.run("repair", ollama.path, "--offline")
    assert (digest_of(weights.read_bytes()), manifest.read_bytes()) == (digest, good)
