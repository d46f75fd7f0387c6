"""`protect` keeps the means of recovery, and a manifest that has lost a bit costs no weights."""

import contextlib
import json
import re
import shlex
import shutil

import pytest

from support.files import MIB, contents_of, decay, digest_of, random_bytes, unnoticed, zero
from support.hub import COMMIT
from support.made_store import hex_of, write
from support.model_files import Cache, gguf, make_directory, seal_and_protect
from support.needs import ROOT
from support.ollama_store import Store

FILES = {"m.gguf": gguf(size=MIB // 2), "tokenizer.json": b"{}", "vocab.txt": b"a b c"}


@pytest.fixture
def directory(blobcheck, scratch):
    return seal_and_protect(blobcheck, make_directory(scratch / "weights", FILES))


def repair(blobcheck, store, *options):
    return blobcheck.report("repair", store, "--offline", *options)


def protection_of(path):
    return contents_of(path / ".blobcheck/protection")


def holds(path, data):
    return any(data in file.read_bytes() for file in (path / ".blobcheck/protection").iterdir())


@pytest.mark.parametrize("lines_left", [None, 1, 2])
def test_nothing_is_deleted_when_the_list_vanishes_or_is_cut_short(
    blobcheck, directory, lines_left
):
    before, listed = protection_of(directory), (directory / "SHA256SUMS").read_bytes()
    (directory / "SHA256SUMS").unlink()
    if lines_left:
        write(directory / "SHA256SUMS", b"".join(listed.splitlines(keepends=True)[:lines_left]))
    for _ in range(2):
        blobcheck.run("protect", directory)
    assert before.keys() <= protection_of(directory).keys() and holds(directory, listed)


def test_data_that_no_record_explains_is_kept(blobcheck, directory):
    (directory / ".blobcheck/file-records").unlink()
    write(
        directory / "SHA256SUMS",
        (directory / "SHA256SUMS").read_text().splitlines(keepends=True)[0],
    )
    for _ in range(2):
        assert blobcheck.report("protect", directory).verdict == "clean"
    assert holds(directory, FILES["vocab.txt"])


@pytest.mark.parametrize("lost", ["manifests", "manifests/127.0.0.1:1"])
def test_the_copy_of_a_vanished_manifest_is_kept_while_its_blobs_are_there(blobcheck, store, lost):
    manifest = store.add_model().manifest.read_bytes()
    blobcheck.run("protect", store)
    shutil.rmtree(store.path / lost)
    blobcheck.run("protect", store)
    assert holds(store.path, manifest)


def test_the_data_of_a_file_that_was_deleted_goes_once_the_verdict_is_clean(blobcheck, directory):
    copy = f"sha256-{hex_of(FILES['vocab.txt'])}.copy"
    (directory / "vocab.txt").unlink()
    blobcheck.run("seal", directory, "--update")
    write(directory / "unsealed.gguf", gguf())
    assert blobcheck.report("protect", directory).verdict == "incomplete"
    assert copy in protection_of(directory)
    blobcheck.run("seal", directory)
    blobcheck.run("protect", directory)
    assert copy not in protection_of(directory)


@pytest.mark.parametrize("has_tree", [False, True])
def test_a_cached_file_keeps_its_data_until_its_whole_revision_is_gone(
    blobcheck, scratch, has_tree
):
    cache = Cache(scratch / "hub", {"a.json": b"[1]", "b.json": b"[22]"}, has_tree=has_tree)
    cache.add_revision("other", "b" * 40, {"c.json": b"[333]"})
    blobcheck.run("protect", cache)
    cache.forget("a.json")
    for _ in range(2):
        blobcheck.run("protect", cache)
    assert holds(cache.repo, b"[1]")

    cache.forget("b.json")
    cache.snapshot.rmdir()
    for path in ("refs/main", f"trees/{COMMIT}.json"):
        (cache.repo / path).unlink(missing_ok=True)
    assert blobcheck.report("protect", cache).verdict == "clean"
    assert [holds(cache.repo, data) for data in (b"[1]", b"[22]", b"[333]")] == [False, False, True]


def test_the_previous_copy_of_a_ref_is_kept(blobcheck, scratch):
    cache = Cache(scratch / "hub", {"a.json": b"[1]"}, has_tree=False)
    blobcheck.run("protect", cache)
    cache.add_revision("main", "b" * 40, {"c.json": b"[333]"})
    blobcheck.run("protect", cache)
    assert holds(cache.repo, COMMIT.encode()) and holds(cache.repo, b"b" * 40)


def test_an_older_model_does_not_come_back_from_the_previous_copy(blobcheck, store):
    store.add_model()
    blobcheck.run("protect", store)
    tuned = store.add_model(weights=random_bytes(2 * MIB, "tuned"))
    blobcheck.run("protect", store)
    zero(tuned.manifest)
    tuned.weights.path.unlink()
    assert repair(blobcheck, store).verdict == "damaged"


def flip(path, bit):
    data = bytearray(path.read_bytes())
    data[bit // 8] ^= 1 << bit % 8
    path.write_bytes(data)


@pytest.mark.parametrize("is_elsewhere", [False, True])
@pytest.mark.parametrize("kind", ["manifest", "ref", "list"])
def test_metadata_that_lost_a_bit_and_still_parses_is_corrupt_and_comes_back_each_time(
    blobcheck, scratch, kind, is_elsewhere
):
    root = scratch / "root"
    if kind == "manifest":
        file = Store(root).add_model().manifest
    elif kind == "ref":
        file = Cache(root, {"a.json": b"[1]"}).repo / "refs/main"
    else:
        blobcheck.run("seal", make_directory(root, FILES))
        file = root / "SHA256SUMS"
    good = file.read_bytes()
    digit = re.search(rb"[0-9](?=[0-9a-f]{20})", good).start()
    to, source = (
        (["--to", scratch / "disk"], ["--from", scratch / "disk"]) if is_elsewhere else ([], [])
    )
    blobcheck.run("protect", root, *to)
    for _ in range(1 if is_elsewhere else 2):
        with unnoticed(file):
            flip(file, 8 * digit)
        assert "manifest-invalid" in blobcheck.report("protect", root, *to).faults
        assert repair(blobcheck, root, *source).verdict == "clean"
        assert file.read_bytes() == good


def test_a_manifest_that_was_written_again_is_left_alone(blobcheck, store):
    model = store.add_model()
    blobcheck.run("protect", store)
    written = model.manifest.read_bytes() + b"\n"
    write(model.manifest, written)
    assert (repair(blobcheck, store).faults, model.manifest.read_bytes()) == ([], written)


def test_a_decayed_list_comes_back_beside_an_edit_which_stays(blobcheck, directory):
    listed = (directory / "SHA256SUMS").read_bytes()
    write(directory / "vocab.txt", b"edited")
    decay(directory / "SHA256SUMS", 3)
    repair(blobcheck, directory)
    assert (directory / "SHA256SUMS").read_bytes() == listed
    assert (directory / "vocab.txt").read_bytes() == b"edited"


def test_another_stores_manifest_is_used_only_if_its_very_directory_is_named(blobcheck, scratch):
    shared, ours, theirs = scratch / "shared", Store(scratch / "ours"), Store(scratch / "theirs")
    model = ours.add_model()
    theirs.add_model()
    blobcheck.run("protect", theirs, "--to", shared)
    zero(model.manifest)
    refused = repair(blobcheck, ours, "--from", shared).finding("manifest-invalid")
    (directory,) = shared.iterdir()
    assert "another store" in refused["action"] and str(directory) in refused["action"]
    assert repair(blobcheck, ours, "--from", directory).verdict == "clean"


def test_a_store_that_was_renamed_still_has_its_protection(blobcheck, scratch, store):
    model = store.add_model()
    blobcheck.run("protect", store, "--to", scratch / "shared")
    zero(model.manifest)
    renamed = store.path.rename(scratch / "renamed")
    assert repair(blobcheck, renamed, "--from", scratch / "shared").verdict == "clean"


def quarantined(store):
    return {
        digest_of(file.read_bytes()) for file in store.path.glob(".blobcheck/quarantine/*.blob")
    }


def test_an_unreferenced_blob_is_linked_into_quarantine_only_if_a_manifest_may_have_lost_it(
    blobcheck, store
):
    model, orphan = store.add_model(), store.add_blob(b"left over from an old pull")
    model.template.path.unlink()
    repair(blobcheck, store)
    assert quarantined(store) == set()
    zero(model.manifest)
    repair(blobcheck, store, "--dry-run")
    assert quarantined(store) == set()
    for _ in range(2):
        repair(blobcheck, store)
    assert quarantined(store) == {model.weights.digest, model.config.digest, orphan.digest}
    assert model.weights.path.stat().st_nlink == 2


def hook_command():
    unit = (ROOT / "packaging/systemd/ollama.service.d/blobcheck.conf").read_text()
    words = re.search(r"exec blobcheck (prestart .*) --state-dir", unit)[1]
    return shlex.split(words.replace("$$move", re.search(r"move=([-\w]+)", unit)[1]))


def referenced_by(manifest, store):
    """The digests of the files that Ollama keeps for it. Go ignores unknown keys, and case."""
    try:
        parsed = json.loads(
            manifest.read_bytes().decode(errors="replace"),
            object_hook=lambda fields: {key.lower(): value for key, value in fields.items()},
        )
        names = [layer["digest"] for layer in parsed["layers"] if ":" in layer["digest"]]
        return {digest_of((store.path / "blobs" / n.replace(":", "-")).read_bytes()) for n in names}
    except (ValueError, KeyError, OSError):
        return set()


def add_small_model(store, number):
    """Each has weights of a size of its own, and a manifest of the same length."""
    weights, config = store.add_blob(random_bytes(1000 + number, number)), store.add_blob(b"{}")

    def layer(blob, kind):
        return {"mediaType": kind, "digest": blob.digest, "size": len(blob.data)}

    manifest = {
        "schemaVersion": 2,
        "config": layer(config, "application/vnd.docker.container.image.v1+json"),
        "layers": [layer(weights, "application/vnd.ollama.image.model")],
    }
    path = store.path / f"manifests/127.0.0.1:1/team/m{number}/latest"
    return write(path, json.dumps(manifest, separators=(",", ":"))), weights


@pytest.mark.parametrize("keeps_mtime", [True, False])
def test_after_the_shipped_hook_no_flipped_bit_of_a_manifest_costs_the_weights(
    blobcheck, scratch, mount, keeps_mtime
):
    """Each model of a store gets another bit, and memory stands in for a disk that syncs slowly."""
    at_once, memory = 256, mount(scratch / "memory", "size=200m")
    bits = range(8 * add_small_model(Store(scratch / "sample"), 0)[0].stat().st_size)
    for first in bits[::at_once]:
        store = Store(memory / "models")
        models = {bit: add_small_model(store, bit) for bit in bits[first : first + at_once]}
        good = {bit: manifest.read_bytes() for bit, (manifest, _) in models.items()}
        assert blobcheck.report("protect", store).verdict == "clean"
        for bit, (manifest, _) in models.items():
            with unnoticed(manifest) if keeps_mtime else contextlib.nullcontext():
                flip(manifest, bit)
        flipped = {bit: manifest.read_bytes() for bit, (manifest, _) in models.items()}
        invalid = {
            store.path / finding["path"]
            for finding in blobcheck.report(store).findings
            if finding["kind"] == "manifest-invalid"
        }

        # One invalid manifest gets every unreferenced blob kept, so the valid ones go first.
        for is_invalid in (False, True):
            for bit, (manifest, _) in models.items():
                if manifest in invalid:
                    with unnoticed(manifest):
                        write(manifest, flipped[bit] if is_invalid else good[bit])
            blobcheck.run(*hook_command(), store)
            kept = quarantined(store)
            for bit, (manifest, weights) in models.items():
                assert weights.digest in kept | referenced_by(manifest, store), flipped[bit]
                assert manifest.read_bytes() == good[bit] or not keeps_mtime
        shutil.rmtree(store.path)
