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
