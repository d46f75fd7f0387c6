"""What `protect` keeps, renews and drops, and what `repair` then repairs with no network."""

import os
import random
import shutil

import pytest

from support.files import (
    KIB,
    MIB,
    contents_of,
    decay,
    fill_disk,
    invert_byte,
    random_bytes,
    unpack_store,
    write_at,
    zero,
)
from support.ollama_store import Store
from support.registry import Registry
from support.torture import some

LARGE = 8 * MIB + 11


def protection_of(store):
    return sorted((store.path / ".blobcheck/protection").iterdir())


def parity_of(store):
    (only,) = (path for path in protection_of(store) if path.suffix == ".parity")
    return only


@pytest.fixture
def model(blobcheck, store):
    """Protected, and with no state left that could help a repair."""
    model = store.add_model(size=LARGE)
    assert blobcheck.report("protect", store).verdict == "clean"
    shutil.rmtree(blobcheck.state, ignore_errors=True)
    return model


def repair(blobcheck, store, *options):
    return blobcheck.report("repair", store, "--offline", *options)


def test_it_keeps_copies_and_parity_and_says_what_that_costs_and_repairs(blobcheck, store):
    store.add_model(size=LARGE)
    said = blobcheck.run("protect", store).stdout
    kinds = sorted(path.suffix for path in protection_of(store))
    assert kinds == [".checkpoints", ".copy", ".copy", ".manifest", ".parity"]
    assert 0.02 * LARGE <= parity_of(store).stat().st_size < 0.04 * LARGE
    assert "a copy of 3 small files, and parity for 1 blob" in " ".join(said.split())
    assert "of contiguous damage" in " ".join(said.split())
    assert blobcheck.report(store).findings == []


FAULTS = {
    "a bit": lambda path: invert_byte(path, 3 * MIB),
    "a hole": lambda path: write_at(path, MIB + 5, bytes(100 * KIB)),
    "a lost tail": lambda path: os.truncate(path, LARGE - 50 * KIB),
    "a longer tail": lambda path: write_at(path, LARGE - 9, b"more than there was"),
}


@pytest.mark.parametrize("options", [(), ("--in-place",)])
@pytest.mark.parametrize("fault", FAULTS)
def test_parity_repairs_and_a_dry_run_foresees_it(blobcheck, store, model, fault, options):
    FAULTS[fault](model.weights.path)
    assert blobcheck.report(store).commands[0][1] == "repair"
    before = contents_of(store.path)
    (planned,) = repair(blobcheck, store, "--dry-run", *options).findings
    assert planned["action"].startswith("would") and contents_of(store.path) == before
    assert repair(blobcheck, store, *options).verdict == "clean"
    assert model.weights.path.read_bytes() == model.weights.data


@pytest.mark.parametrize("seed", some(range(40), 3))
def test_random_damage_is_repaired_or_left_exactly_as_it_was(blobcheck, store, model, seed):
    chance = random.Random(seed)
    for length in (chance.randint(1, LARGE // 100), chance.randint(LARGE // 20, LARGE // 2)):
        write_at(model.weights.path, chance.randrange(LARGE - length), chance.randbytes(length))
        damaged = model.weights.path.read_bytes()
        repair(blobcheck, store, *chance.choice([(), ("--in-place",)]))
        wanted = model.weights.data if length <= LARGE // 100 else damaged
        assert model.weights.path.read_bytes() == wanted


def test_parity_and_a_damaged_backup_repair_what_neither_could(blobcheck, scratch, store, model):
    backup = scratch / "backup" / model.weights.path.name
    backup.parent.mkdir()
    backup.write_bytes(model.weights.data)
    write_at(backup, 2 * MIB, bytes(3 * MIB))
    write_at(model.weights.path, 0, bytes(2 * MIB + 20 * KIB))
    assert "parity can repair up to" in repair(blobcheck, store).findings[0]["action"]
    assert repair(blobcheck, store, "--from", backup.parent).verdict == "clean"


def test_parity_comes_before_the_network_and_tells_it_what_to_fetch(blobcheck, store):
    with Registry() as registry:
        weights = registry.publish(store.add_model(host=registry.host, size=LARGE)).weights
        blobcheck.run("protect", store)
        invert_byte(weights.path, MIB)
        assert blobcheck.report("repair", store, "--insecure").verdict == "clean"
        assert not registry.requests
        shutil.rmtree(blobcheck.state)
        write_at(weights.path, MIB, random_bytes(MIB))
        assert blobcheck.report("repair", store, "--insecure").verdict == "clean"
        assert 0 < registry.bytes_sent < 2 * MIB


def test_parity_repairs_a_blob_that_is_in_quarantine(blobcheck, store, model):
    invert_byte(model.weights.path)
    blobcheck.run(store, "--quarantine")
    blobcheck.run("protect", store)
    assert repair(blobcheck, store).verdict == "clean"


def test_damage_to_the_parity_costs_only_the_damaged_slices_and_is_renewed(blobcheck, store, model):
    parity = parity_of(store)
    whole = parity.read_bytes()
    for offset in (0, len(whole) // 2):
        invert_byte(parity, offset)
    invert_byte(model.weights.path)
    assert repair(blobcheck, store).verdict == "clean"
    blobcheck.run("protect", store)
    assert parity.read_bytes() == whole


def test_what_is_current_is_not_written_again_unless_more_is_asked(blobcheck, store, model):
    def inodes():
        return [path.stat().st_ino for path in protection_of(store)]

    before = inodes()
    assert "was current" in " ".join(blobcheck.run("protect", store).stdout.split())
    assert inodes() == before
    blobcheck.run("protect", store, "--parity", "10")
    invert_byte(parity_of(store), 100 * KIB)
    blobcheck.run("protect", store)
    assert parity_of(store).stat().st_size >= len(model.weights.data) / 10


@pytest.mark.parametrize("part", ["weights", "config", "manifest", "a digest in the manifest"])
def test_damage_never_replaces_or_drops_good_protection(blobcheck, store, model, part):
    before = contents_of(store.path / ".blobcheck/protection")
    if part == "a digest in the manifest":
        old = model.template.digest
        model.manifest.write_text(model.manifest.read_text().replace(old, old[:-4] + "0000"))
        model.template.path.unlink()  # As Ollama's sweep would.
    else:
        zero(model.manifest if part == "manifest" else getattr(model, part).path)
    report = blobcheck.report("protect", store)
    assert report.verdict == "damaged"
    assert contents_of(store.path / ".blobcheck/protection") == before
    notes = " ".join(report.store.get("notes", []))
    assert ("No old recovery data was deleted" in notes) == ("manifest" in part)


def test_a_damaged_blob_stays_unprotected(blobcheck, store):
    invert_byte(store.add_model(size=LARGE).weights.path)
    report = blobcheck.report("protect", store)
    assert (report.verdict, report.json.get("errors")) == ("damaged", None)
    assert ".parity" not in [path.suffix for path in protection_of(store)]


def remove(model):
    for path in (model.manifest, model.config.path, model.weights.path, model.template.path):
        path.unlink()


def test_a_removed_model_stays_removed_and_its_protection_is_dropped(blobcheck, store, model):
    other = store.add_model("other")
    remove(model)
    assert repair(blobcheck, store).findings == []
    assert not model.manifest.exists() and not model.config.path.exists()
    blobcheck.run("protect", store, "--model", other.name)
    assert len(protection_of(store)) == 9
    blobcheck.run("protect", store)
    assert len(protection_of(store)) == 4


def test_stores_share_a_directory_and_drop_only_their_own(blobcheck, scratch, store):
    other, elsewhere = Store(scratch / "other"), scratch / "elsewhere"
    gone, kept = store.add_model(), other.add_model(size=LARGE)
    store.add_model("stays")
    for each in (store, other):
        blobcheck.run("protect", each, "--to", elsewhere)
    (elsewhere / "mine.copy").write_text("mine")
    remove(gone)
    assert blobcheck.report("protect", store, "--to", elsewhere).verdict == "clean"
    assert (elsewhere / "mine.copy").exists() and not (other.path / ".blobcheck").exists()
    invert_byte(kept.weights.path)
    zero(kept.config.path)
    zero(kept.manifest)
    assert repair(blobcheck, other, "--from", elsewhere).verdict == "clean"


def test_a_store_whose_disk_is_not_mounted_keeps_its_protection(blobcheck, scratch, store):
    store.add_model()
    blobcheck.run("protect", store, "--to", scratch / "kept")
    before = contents_of(scratch / "kept")
    store.path.rename(scratch / "unmounted")
    assert (
        "not mounted"
        in blobcheck.run("protect", Store(store.path), "--to", scratch / "kept").stdout
    )
    assert contents_of(scratch / "kept") == before


@pytest.mark.parametrize(("of_store", "of_copies"), [(0o700, 0o600), (0o755, 0o644)])
def test_copies_are_as_private_as_their_store(blobcheck, scratch, store, of_store, of_copies):
    store.add_model()
    store.path.chmod(of_store)
    blobcheck.run("protect", store, "--to", scratch / "kept")
    assert {path.stat().st_mode & 0o777 for path in scratch.glob("kept/*/*")} == {of_copies}


def test_with_no_room_it_says_so_first_and_keeps_the_copies(blobcheck, scratch, mount):
    store = Store(mount(scratch / "disk", "size=9m") / "models")
    store.add_model(size=LARGE)
    filler = fill_disk(store.path.parent)
    os.truncate(filler, filler.stat().st_size - 60 * KIB)
    done = blobcheck.run("protect", store)
    assert done.returncode == 3 and "lower --parity" in " ".join(
        (done.stdout + done.stderr).split()
    )
    assert sorted(path.suffix for path in protection_of(store)) == [".copy", ".copy", ".manifest"]


@pytest.mark.parametrize("value", ["0", "-1", "101", "nan", "some"])
def test_a_share_of_parity_that_makes_no_sense_is_refused(blobcheck, store, value):
    done = blobcheck.run("protect", store, f"--parity={value}")
    assert done.returncode == 2 and "--parity" in done.stderr


def test_a_sealed_directory_is_protected_and_repaired(blobcheck, scratch):
    directory = scratch / "plain"
    directory.mkdir()
    (directory / "weights.tflite").write_bytes(random_bytes(LARGE))
    (directory / "small.tflite").write_bytes(random_bytes(KIB))
    assert blobcheck.run("seal", directory).returncode == 0
    whole = {name: what for name, what in contents_of(directory).items() if name[0] != "."}
    assert blobcheck.report("protect", directory).verdict == "clean"
    decay(directory / "weights.tflite", MIB)
    zero(directory / "small.tflite")
    assert repair(blobcheck, directory).verdict == "clean"
    assert whole.items() <= contents_of(directory).items()


@pytest.mark.parametrize("name", ["hf-hub", "ollama", "oci-multiarch", "registry", "git-lfs"])
def test_every_blob_of_a_real_store_comes_back(blobcheck, scratch, name):
    path = unpack_store(name, scratch)
    whole = contents_of(path)
    assert blobcheck.report("protect", path).verdict == "clean"
    kept = {copy.read_bytes() for copy in path.rglob("*.copy")}
    blobs = [
        file
        for file in path.rglob("*")
        if ".blobcheck" not in file.parts and file.is_file() and not file.is_symlink()
        if {"blobs", "objects"} & set(file.parts) and file.read_bytes() in kept
    ]
    assert blobs
    for blob in blobs:
        zero(blob)
    assert repair(blobcheck, path).verdict == "clean"
    assert whole.items() <= contents_of(path).items()
