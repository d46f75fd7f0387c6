"""Manifests that their application cannot read are restored from a copy."""

import os
import shutil

import pytest

from support.files import contents_of, digest_of, invert_byte, unpack_store, zero
from support.model_files import list_of, make_directory
from support.ollama_store import Store


def repair(blobcheck, store, *options):
    return blobcheck.report("repair", store, "--offline", *options)


@pytest.mark.parametrize("source", ["protection", "another store"])
@pytest.mark.parametrize("remains", [b"", bytes(400), b'{"schemaVersion": 2, "con'])
def test_it_is_restored_with_its_blobs_and_the_damaged_one_is_kept(
    blobcheck, scratch, store, source, remains
):
    model = store.add_model()
    intact, options = contents_of(store.path), []
    if source == "protection":
        blobcheck.run("protect", store)
    else:
        options = ["--from", shutil.copytree(store.path, scratch / "backup")]
    model.manifest.write_bytes(remains)
    zero(model.config.path)
    before = contents_of(store.path)
    planned = repair(blobcheck, store, "--dry-run", *options)
    assert planned.finding("manifest-invalid")["action"].startswith("would")
    assert contents_of(store.path) == before

    report = repair(blobcheck, store, *options)
    assert report.models == {model.name: "ok"}
    assert intact.items() <= contents_of(store.path).items()
    kept = store.path / report.finding("manifest-invalid")["quarantined_to"]
    assert kept.read_bytes() == remains


def test_a_check_advises_the_repair_if_there_is_a_copy(blobcheck, store):
    model = store.add_model()
    blobcheck.run("protect", store)
    zero(model.manifest)
    (command,) = blobcheck.report(store).commands
    assert blobcheck.report(*command[1:], "--offline").verdict == "clean"


def test_a_copy_that_names_a_lost_blob_is_not_used(blobcheck, scratch, store):
    model = store.add_model()
    backup = shutil.copytree(store.path, scratch / "backup")
    for root in (store.path, backup):
        (root / model.weights.name).unlink()
    zero(model.manifest)
    damaged = model.manifest.read_bytes()
    report = repair(blobcheck, store, "--from", backup)
    assert model.weights.name in report.finding("manifest-invalid")["action"]
    assert model.manifest.read_bytes() == damaged


def test_a_copy_that_is_corrupt_is_not_used(blobcheck, store):
    model = store.add_model()
    blobcheck.run("protect", store)
    (copy,) = store.path.glob(".blobcheck/protection/*.manifest")
    invert_byte(copy, copy.read_bytes().index(b"image.template"))
    zero(model.manifest)
    assert repair(blobcheck, store).faults == ["manifest-invalid"]
    assert not model.manifest.read_bytes().strip(b"\0")


def test_newer_blobs_outlive_the_prune_of_a_real_ollama(blobcheck, ollama):
    store = Store(ollama.path)
    store.add_model()
    blobcheck.run("protect", store)
    newer = store.add_model(size=1000)
    zero(newer.manifest)
    assert newer.weights.name in " ".join(repair(blobcheck, store).store["notes"])
    os.utime(newer.weights.path, (1, 1))  # The prune spares new files.
    with ollama:
        pass
    assert not newer.weights.path.exists(), "there was no prune"
    assert digest_of(newer.weights.data) in contents_of(store.path).values()
    assert blobcheck.run("quarantine", "restore", store, newer.weights.digest).returncode == 0
    assert newer.weights.path.read_bytes() == newer.weights.data


def test_of_many_those_that_fit_are_restored(blobcheck, store):
    models = [store.add_model(f"m{i}", size=100) for i in range(9)]
    blobcheck.run("protect", store)
    for model in models:
        zero(model.manifest)
    next(store.path.glob(f".blobcheck/protection/{models[4].weights.path.name}.copy")).unlink()
    models[4].weights.path.unlink()
    statuses = repair(blobcheck, store).models
    assert [name for name, status in statuses.items() if status != "ok"] == [models[4].name]


@pytest.mark.parametrize("moved", [0, 1])
def test_a_moved_store_gets_its_own_model_from_a_shared_directory(blobcheck, scratch, moved):
    stores = [Store(scratch / name) for name in "ab"]
    models = [store.add_model(size=100 + i) for i, store in enumerate(stores)]
    for store in stores:
        blobcheck.run("protect", store, "--to", scratch / "kept")
    intact = contents_of(stores[moved].path)
    zero(models[moved].manifest)
    path = stores[moved].path.rename(scratch / "moved")
    assert repair(blobcheck, path, "--from", scratch / "kept").verdict == "clean"
    assert intact.items() <= contents_of(path).items()


def test_shards_renew_a_copy_and_restore_it(blobcheck, store):
    for size in (100, 200):
        model = store.add_model(size=size)
        for shard in ("0/2", "1/2"):
            blobcheck.run("protect", store, "--shard", shard)
    newer = model.manifest.read_bytes()
    zero(model.manifest)
    for shard in ("0/2", "1/2"):
        blobcheck.run("repair", store, "--offline", "--shard", shard)
    assert model.manifest.read_bytes() == newer


def test_protect_advises_a_repair_from_where_it_keeps_things(blobcheck, scratch, store):
    model = store.add_model()
    blobcheck.run("protect", store, "--to", scratch / "kept")
    zero(model.manifest)
    (command,) = blobcheck.report("protect", store, "--to", scratch / "kept").commands
    assert blobcheck.report(*command[1:], "--offline").verdict == "clean"


def test_an_old_list_undoes_no_edit_and_no_removal(blobcheck, scratch):
    directory = scratch / "plain"
    make_directory(directory, {"config.json": b"first", "old.txt": b"old"})
    for command in ("seal", "protect"):
        blobcheck.run(command, directory)
    (directory / "config.json").write_text("edited")
    (directory / "old.txt").unlink()
    blobcheck.run("seal", directory, "--update")
    zero(directory / "SHA256SUMS")
    before = contents_of(directory)
    assert (
        "would not be intact" in repair(blobcheck, directory).finding("manifest-invalid")["action"]
    )
    assert contents_of(directory) == before


def test_a_list_that_fits_is_restored_though_an_outdated_copy_contradicts_it(blobcheck, scratch):
    directory, backup = scratch / "plain", scratch / "backup"
    lists = {"SHA256SUMS": list_of({"m.bin": b"new"}), "m.bin.sha256": list_of({"m.bin": b"old"})}
    make_directory(backup, lists)
    make_directory(directory, {"m.bin": b"new"} | dict.fromkeys(lists, bytes(72)))
    repair(blobcheck, directory, "--from", backup)
    assert (directory / "SHA256SUMS").read_bytes() == (backup / "SHA256SUMS").read_bytes()
    assert (directory / "m.bin.sha256").read_bytes() == bytes(72)
    assert (directory / "m.bin").read_bytes() == b"new"


def test_an_empty_link_of_a_registry_is_recreated(blobcheck, scratch):
    path = unpack_store("registry", scratch)
    intact = contents_of(path)
    next(path.glob("**/_manifests/revisions/sha256/*/link")).write_bytes(b"")
    (command,) = blobcheck.report(path).commands
    assert blobcheck.report(*command[1:], "--offline").verdict == "clean"
    assert intact.items() <= contents_of(path).items()
