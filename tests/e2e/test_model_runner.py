"""Docker Model Runner: its index, its manifests, and the bundles that it loads."""

import json
import os

import pytest

from support.files import digest_of, invert_byte, random_bytes, zero
from support.made_store import hex_of, write

TAG = "127.0.0.1:1/ai/tiny:latest"
TYPE = "application/vnd.docker.ai."


class Runner:
    """One model of two shards, whose bundle has them under the names that its format gives."""

    def __init__(self, path, version="v0.1", tags=(TAG,)):
        self.path = path
        self.data = [random_bytes(9000, shard) for shard in "ab"]
        self.shards = [write(path / "blobs/sha256" / hex_of(data), data) for data in self.data]
        write(path / "blobs/sha256" / hex_of(b"{}"), b"{}")
        config = {"mediaType": f"{TYPE}model.config.{version}+json", "digest": digest_of(b"{}")}
        annotated = ["q4/first.gguf", "q4/second.gguf"]
        layers = [
            {
                "mediaType": TYPE + "gguf.v3",
                "digest": digest_of(data),
                "size": len(data),
                "annotations": {"org.cncf.model.filepath": name},
            }
            for data, name in zip(self.data, annotated, strict=True)
        ]
        manifest = json.dumps({"config": config, "layers": layers}).encode()
        self.manifest = write(path / "manifests/sha256" / hex_of(manifest), manifest)
        files = [entry["digest"] for entry in (*layers, config)]
        index = {"models": [{"id": digest_of(manifest), "tags": tags, "files": files}]}
        self.index = write(path / "models.json", json.dumps(index))
        write(path / "layout.json", '{"version": "1.0.0"}')
        bundle = path / "bundles/sha256" / hex_of(manifest)
        write(bundle / "config.json", '{"format": "gguf"}')
        write(bundle / "model/tokenizer.json", "from an archive")
        fixed = [f"model-0000{number}-of-00002.gguf" for number in (1, 2)]
        self.loaded = [bundle / "model" / n for n in (fixed if version == "v0.1" else annotated)]
        for shard, loaded in zip(self.shards, self.loaded, strict=True):
            loaded.parent.mkdir(exist_ok=True)
            os.link(shard, loaded)

    def name_of(self, path):
        return str(path.relative_to(self.path))

    def unlink_bundle_from_blob(self, shard):
        self.loaded[shard].unlink()
        self.loaded[shard].write_bytes(self.data[shard])


@pytest.fixture(params=["v0.1", "v0.2"])
def runner(request, scratch):
    return Runner(scratch / "runner", request.param)


def test_an_intact_store_names_its_model_and_reads_no_hard_link_twice(blobcheck, runner):
    report = blobcheck.report(runner.path)
    assert (report.findings, report.models, report.blobs["verified"]) == ([], {TAG: "ok"}, 4)


def test_absent_weights_are_missing_even_if_the_manifest_is_corrupt_too(blobcheck, runner):
    runner.shards[0].unlink()
    finding = blobcheck.report(runner.path).finding("missing")
    assert (finding["models"], finding["role"], finding["declared_size"]) == ([TAG], "model", 9000)
    zero(runner.manifest)
    assert blobcheck.report(runner.path).faults == ["missing", "zero-filled"]


def test_an_absent_manifest_is_missing(blobcheck, runner):
    runner.manifest.unlink()
    assert blobcheck.report(runner.path).finding("missing")["role"] == "manifest"


def test_a_bundle_file_with_its_own_inode_is_verified_and_repaired_from_the_blob(blobcheck, runner):
    runner.unlink_bundle_from_blob(1)
    report = blobcheck.report(runner.path)
    assert (report.verdict, report.blobs["verified"]) == ("clean", 5)
    invert_byte(runner.loaded[1], 100)
    finding = blobcheck.report(runner.path).finding("digest-mismatch")
    assert (finding["path"], finding["models"]) == (runner.name_of(runner.loaded[1]), [TAG])
    assert blobcheck.report("repair", runner.path, "--offline").verdict == "clean"
    assert runner.loaded[1].read_bytes() == runner.data[1]


def test_a_bundle_file_that_is_a_hard_link_to_the_wrong_blob_is_damaged(blobcheck, runner):
    runner.loaded[1].unlink()
    os.link(runner.shards[0], runner.loaded[1])
    assert blobcheck.report(runner.path).faults == ["digest-mismatch"]


def test_a_bundle_file_in_quarantine_is_missing(blobcheck, runner):
    runner.unlink_bundle_from_blob(0)
    zero(runner.loaded[0])
    blobcheck.run(runner.path, "--quarantine")
    finding = blobcheck.report(runner.path).finding("missing")
    assert finding["path"] == runner.name_of(runner.loaded[0])


@pytest.mark.parametrize("text", ["", '{"models": 1}', '{"models": [{}]}', '{"mndels": []}'])
def test_an_index_that_hides_the_models_is_invalid(blobcheck, runner, text):
    runner.index.write_text(text)
    assert blobcheck.report(runner.path).finding("manifest-invalid")["path"] == "models.json"


@pytest.mark.parametrize("text", ["{}", '{"models": null}', '{"models": []}'])
def test_an_index_of_no_models_is_valid(blobcheck, runner, text):
    runner.index.write_text(text)
    assert blobcheck.report(runner.path).verdict == "clean"


def test_a_model_is_selected_as_docker_spells_it_and_one_without_tags_by_its_id(blobcheck, scratch):
    tagged = Runner(scratch / "tagged", tags=["docker.io/ai/tiny:latest", "docker.io/ai/tiny:Q4"])
    report = blobcheck.report(tagged.path, "--model", "tiny")
    assert report.models == {"docker.io/ai/tiny:latest": "ok"}
    untagged = Runner(scratch / "untagged", tags=None)
    report = blobcheck.report(untagged.path, "--model", f"sha256:{untagged.manifest.name}")
    assert report.models == {untagged.manifest.name[:12]: "ok"}
