"""`repair --in-place`, and the overwritten bytes in quarantine."""

import os
import shlex
import shutil

import pytest

from support.files import KIB, MIB, contents_of, fill_disk, invert_byte, random_bytes, write_at
from support.ollama_store import Store

SIZE = 6 * MIB + 5
FAULTS = {
    "noise": lambda path: write_at(path, MIB + 1, random_bytes(20 * KIB)),
    "zeros": lambda path: write_at(path, MIB, bytes(64 * KIB)),
    "cut": lambda path: os.truncate(path, SIZE - 70 * KIB),
    "grown": lambda path: write_at(path, SIZE, b"the user's own words"),
}


def with_backup(store, scratch):
    """Gives a blob, and the command that repairs it from a backup."""
    weights = store.add_model(size=SIZE).weights
    (scratch / "backup").mkdir()
    (scratch / "backup/weights.gguf").write_bytes(weights.data)
    return weights, ["repair", store, "--offline", "--from", scratch / "backup"]


@pytest.mark.parametrize("fault", FAULTS)
def test_only_what_is_overwritten_is_kept_and_restore_gives_it_back(
    blobcheck, scratch, store, fault
):
    weights, repair = with_backup(store, scratch)
    FAULTS[fault](weights.path)
    damaged, inode = weights.path.read_bytes(), weights.path.stat().st_ino
    (finding,) = blobcheck.report(*repair, "--in-place").findings
    assert finding["repaired"] and "in place" in finding["action"]
    assert (weights.path.read_bytes(), weights.path.stat().st_ino) == (weights.data, inode)
    assert (store.path / finding["quarantined_to"]).stat().st_size < 64 * KIB
    assert "overwr" in blobcheck.run("quarantine", "list", store).stdout

    blobcheck.run("quarantine", "restore", store)
    assert weights.path.read_bytes() == weights.data, "a repair was undone unasked"
    for content in (damaged, weights.data):
        assert blobcheck.run("quarantine", "restore", store, weights.digest).returncode == 0
        assert weights.path.read_bytes() == content
    assert blobcheck.run("quarantine", "purge", store, "--yes").returncode == 0
    assert not list(store.path.glob(".blobcheck/quarantine/*"))
    assert blobcheck.report(store).verdict == "clean"


def test_old_bytes_are_not_put_into_a_file_that_has_changed_there(blobcheck, scratch, store):
    weights, repair = with_backup(store, scratch)
    invert_byte(weights.path, 9)
    blobcheck.run(*repair, "--in-place")
    invert_byte(weights.path, 10)
    before = contents_of(store.path)
    done = blobcheck.run("quarantine", "restore", store, weights.digest)
    assert done.returncode == 1 and "has changed" in done.stdout + done.stderr
    assert contents_of(store.path) == before


def test_a_wrong_source_writes_nothing(blobcheck, scratch, store):
    weights, repair = with_backup(store, scratch)
    for path, offset in ((weights.path, 9), (scratch / "backup/weights.gguf", 10)):
        invert_byte(path, offset)
    damaged = weights.path.read_bytes()
    assert blobcheck.report(*repair, "--in-place").verdict == "damaged"
    assert weights.path.read_bytes() == damaged


@pytest.mark.parametrize("name", ["hard link", "link's target"])
def test_a_file_with_another_name_is_copied_instead(blobcheck, scratch, store, name):
    weights, repair = with_backup(store, scratch)
    invert_byte(weights.path)
    os.link(weights.path, scratch / "mine")
    if name == "link's target":
        weights.path.unlink()
        weights.path.symlink_to(scratch / "mine")
    damaged = weights.path.read_bytes()
    plan = blobcheck.report(*repair, "--in-place", "--dry-run").finding("digest-mismatch")
    assert "in place" not in plan["action"]
    assert blobcheck.report(*repair, "--in-place").verdict == "clean"
    assert (scratch / "mine").read_bytes() == damaged


@pytest.mark.parametrize("first", [(), ("--dry-run",)])
def test_it_is_the_advice_when_a_copy_does_not_fit(blobcheck, scratch, mount, first):
    weights, repair = with_backup(Store(mount(scratch / "disk", "size=8m") / "models"), scratch)
    FAULTS["noise"](weights.path)
    (command,) = blobcheck.report(*repair, *first).commands
    assert "--in-place" in command and "--dry-run" not in command
    assert blobcheck.report(*command[1:]).verdict == "clean"


def test_the_hook_patches_in_place_where_a_copy_does_not_fit(blobcheck, scratch, mount):
    weights, repair = with_backup(Store(mount(scratch / "disk", "size=8m") / "models"), scratch)
    FAULTS["noise"](weights.path)
    said = blobcheck.run("prestart", *repair[1:], "--repair", "--quarantine").stdout
    assert weights.path.read_bytes() == weights.data
    assert "the overwritten bytes are in" in said


def test_a_restore_is_advised_for_a_quarantined_blob_with_no_room(blobcheck, scratch, mount):
    store = Store(mount(scratch / "disk", "size=8m") / "models")
    weights, repair = with_backup(store, scratch)
    FAULTS["noise"](weights.path)
    blobcheck.run(store, "--quarantine")
    assert "quarantine restore" in " ".join(blobcheck.report(*repair).store["notes"])
    blobcheck.run("quarantine", "restore", store)
    assert blobcheck.report(*repair, "--in-place").verdict == "clean"


def test_where_not_even_the_patch_fits_the_way_that_is_named_works(blobcheck, scratch, mount):
    store = Store(mount(scratch / "disk", "size=8m") / "models")
    weights, repair = with_backup(store, scratch)
    FAULTS["noise"](weights.path)
    damaged = weights.path.read_bytes()
    filler = fill_disk(scratch / "disk")
    assert "not even" in blobcheck.report(*repair, "--in-place", "--dry-run").findings[0]["action"]
    os.truncate(filler, filler.stat().st_size - 16 * KIB)
    report = blobcheck.report(*repair, "--in-place")
    assert f"move {shlex.quote(str(weights.path))} to" in report.findings[0]["action"]
    assert report.commands == [] and weights.path.read_bytes() == damaged
    shutil.move(weights.path, scratch / "backup")
    assert blobcheck.report(*repair).verdict == "clean"
