"""Which stores a path means."""

import shutil

from support.every_store import generate
from support.files import unpack_store
from support.made_store import hex_of


def kinds_in(report):
    return sorted(store["kind"] for store in report.json["stores"])


def test_a_directory_means_every_store_that_it_holds_under_a_usual_name(blobcheck, scratch):
    for layout, name in (("ollama", "models"), ("hf-cache", "hub"), ("git-lfs", ".git")):
        generate(layout, scratch / "data" / name)
    assert kinds_in(blobcheck.report(scratch / "data")) == ["git-lfs", "huggingface", "ollama"]
    assert kinds_in(blobcheck.report(scratch / "data", "--kind", "ollama")) == ["ollama"]


def test_a_git_directory_does_not_hide_the_store_that_it_lies_in(blobcheck, scratch):
    store = generate("hf-local-dir", scratch / "model")
    generate("git-lfs", store.path / ".git")
    assert kinds_in(blobcheck.report(store.path)) == ["git-lfs", "huggingface"]


def test_ollamas_blobs_beside_a_caches_refs_are_not_taken_for_ramalama(blobcheck, scratch):
    generate("ollama", scratch / "data/store/a")
    generate("hf-cache", scratch / "data/store/b")
    assert kinds_in(blobcheck.report(scratch / "data")) == ["huggingface", "ollama"]


def test_a_named_kind_needs_its_blobs_but_not_its_markers(blobcheck, scratch):
    store = generate("bazel", scratch / "cache")
    for name in ("ac", "blake3"):
        shutil.rmtree(store.path / name)
    assert kinds_in(blobcheck.report(store.path)) == ["generic"]
    assert blobcheck.report(store.path, "--kind", "bazel").blobs["verified"] == len(store.blobs)
    assert blobcheck.report(store.path, "--kind", "npm").faults == ["no-store"]


def test_a_directory_of_lookalikes_means_its_store_and_raises_no_alarm(blobcheck, scratch):
    directories = {
        "bazel": "ac",
        "git-lfs": "lfs/bad",
        "npm": "_cacache/index-v5",
        "hf-cache": ".locks",
    }
    for layout, directory in directories.items():
        store = generate(layout, scratch / layout)
        report = blobcheck.report(store.path / directory)
        assert (report.store["path"], report.verdict) == (str(store.path), "clean")


def test_an_intact_store_that_is_called_generic_raises_no_alarm(blobcheck, scratch):
    for root in (unpack_store("hf-hub-shared", scratch), generate("bazel", scratch / "bazel").path):
        report = blobcheck.report(root, "--kind", "generic")
        assert (report.store["kind"], report.verdict) == ("generic", "clean")


def test_a_ramalama_blob_named_after_its_file_is_unverified_and_not_damaged(blobcheck, scratch):
    store = generate("ramalama", scratch / "ramalama")
    store.add_file(store.victim.with_name("sha256-" + hex_of(b"tiny.gguf")), "weights")
    assert blobcheck.report(store.path).faults == ["no-digest"]
