"""Manifests that parse and are damaged, and the weights that newer Ollama converts."""

import json
import re
from pathlib import Path

import pytest

from support.files import digest_of, invert_byte
from support.made_store import write
from support.ollama_store import HOST

PLAIN = "application/vnd.docker.distribution.manifest.v2+json"
LIST = "application/vnd.ollama.manifest.list.v2+json"


def compact(content):
    return json.dumps(content, separators=(",", ":")).encode()


def what_ollama_loads(manifest):
    """Go's decoder matches keys in any letter case, and skips those that it does not know."""
    try:
        top = json.loads(
            manifest.decode(errors="replace"),
            object_pairs_hook=lambda pairs: {key.lower(): value for key, value in pairs},
        )
    except ValueError:
        return None
    config = top.get("config", {})
    layers = [(e.get("mediatype"), e.get("digest"), e.get("size")) for e in top.get("layers", [])]
    return config.get("digest"), config.get("size"), layers


def test_no_flipped_bit_that_changes_what_ollama_loads_is_clean(blobcheck, store):
    model = store.add_model()
    good = compact(json.loads(model.manifest.read_bytes()))
    harmful, only_in_case = set(), set()
    for bit in range(8 * len(good)):
        flipped = bytearray(good)
        flipped[bit // 8] ^= 1 << bit % 8
        write(model.manifest.parent.with_name(f"bit{bit}") / "latest", flipped)
        if what_ollama_loads(flipped) != what_ollama_loads(good):
            harmful.add(f"{HOST}/test/bit{bit}:latest")
        elif flipped.lower() == good.lower():
            only_in_case.add(f"{HOST}/test/bit{bit}:latest")
    clean = {name for name, status in blobcheck.report(store).models.items() if status == "ok"}
    assert harmful and harmful & clean == set()
    assert only_in_case and only_in_case <= clean


def test_a_manifest_without_a_layers_key_is_invalid(blobcheck, store):
    manifest = store.add_model().manifest
    manifest.write_bytes(compact({"config": json.loads(manifest.read_bytes())["config"]}))
    assert "layers" in blobcheck.report(store).finding("manifest-invalid")["message"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda m: m.update(layers=None),
        lambda m: m.update(layers=[]),
        lambda m: m.pop("config"),
        lambda m: m.update(lasers=1, subject={}),
        lambda m: m["layers"][0].update(side="left"),
        lambda m: m["layers"][0].pop("size"),
        lambda m: m["layers"][1].update(mediaType="application/vnd.ollama.image.vocoder"),
    ],
)
def test_a_cloud_model_and_keys_or_types_that_are_merely_new_are_valid(blobcheck, store, edit):
    manifest = store.add_model().manifest
    content = json.loads(manifest.read_bytes())
    edit(content)
    manifest.write_bytes(compact(content))
    assert blobcheck.report(store).verdict == "clean"


class Converted:
    """A model whose first load has rewritten its weights."""

    def __init__(self, store):
        self.model = store.add_model()
        old = json.loads(self.model.manifest.read_bytes())
        self.source_manifest = store.add_blob(compact(old))
        self.copy = store.add_blob(b"converted weights")
        weights = old["layers"][0] | {"digest": self.copy.digest, "size": len(self.copy.data)}
        self.copy_manifest = store.add_blob(compact(old | {"layers": [weights]}))
        keeper = "manifests/registry.ollama.ai/library/llamacpp/" + self.copy_manifest.digest[7:]
        write(store.path / keeper, self.copy_manifest.data)
        children = [
            {"mediaType": PLAIN, "digest": blob.digest, "runner": runner}
            for runner, blob in (("ggml", self.source_manifest), ("llamacpp", self.copy_manifest))
        ]
        listing = store.add_blob(compact({"mediaType": LIST, "manifests": children})).data
        write(store.path / "manifests-v2" / HOST.replace(":", "%3A") / "test/tiny/latest", listing)
        old["layers"] += [*children, {"mediaType": LIST, "digest": digest_of(listing)}]
        self.model.manifest.write_bytes(compact(old))


@pytest.mark.parametrize("damaged", ["source", "copy"])
def test_the_advice_on_converted_weights_moves_their_manifest_too_and_leaves_a_clean_store(
    blobcheck, store, damaged
):
    made = Converted(store)
    assert blobcheck.report(store).verdict == "clean"
    invert_byte((made.model.weights if damaged == "source" else made.copy).path)
    (note,) = (note for note in blobcheck.report(store).store["notes"] if "convert" in note)
    to_move = set(map(Path, re.findall(r"/\S+", note.partition(" move ")[2])))
    assert to_move == {made.copy.path, made.copy_manifest.path}
    made.model.weights.path.write_bytes(made.model.weights.data)
    for path in to_move:
        path.unlink()
    assert blobcheck.report(store).verdict == "clean"


def test_converted_weights_are_missing_while_ollama_would_pick_them(blobcheck, store):
    made = Converted(store)
    made.copy.path.unlink()
    assert blobcheck.report(store).finding("missing")["path"] == made.copy.name


def test_the_manifest_of_a_copy_is_missing_if_that_of_its_source_is_gone_too(blobcheck, store):
    made = Converted(store)
    for blob in (made.copy_manifest, made.source_manifest):
        blob.path.unlink()
    assert blobcheck.report(store).faults == ["missing", "missing"]
