"""The main job, beside a real Ollama that keeps running throughout."""

import json

from support.files import digest_of, zero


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
