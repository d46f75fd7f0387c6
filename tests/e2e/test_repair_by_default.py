"""What `repair` does with no option: when it patches a large blob, and how much it reads."""

import os
import shutil
import time

import pytest

from support.disk_image import DiskImage
from support.files import KIB, MIB, decay, invert_byte, random_bytes, write_at
from support.made_store import write
from support.model_files import make_directory, seal_and_protect
from support.needs import needs_root
from support.ollama_store import Store
from support.shim import Fault, Shim

LARGE = 256 * MIB
DATA = random_bytes(MIB)


@pytest.fixture
def blob(store):
    return store.add_model(weights=DATA * 256).weights


@pytest.fixture
def repair(blobcheck, scratch, store, blob):
    """Repairs from a backup, and gives the finding and whether the blob's file is the same one."""
    assert blobcheck.run(store).returncode == 0
    backup = write(scratch / "backup", blob.data)

    def run(*options):
        inode = blob.path.stat().st_ino
        report = blobcheck.report("repair", store, "--offline", "--from", backup, *options)
        assert (blob.path.read_bytes() == blob.data) == ("--dry-run" not in options)
        return report.findings[0], blob.path.stat().st_ino == inode

    return run


def test_one_bad_byte_in_a_large_blob_is_patched_after_one_read(blobcheck, store, blob):
    blobcheck.run("protect", store)
    invert_byte(blob.path, 5 * MIB)
    damaged = blob.path.read_bytes()
    plan = blobcheck.report("repair", store, "--offline", "--dry-run").findings[0]["action"]
    assert "in place" in plan
    report = blobcheck.report("repair", store, "--offline")
    assert (report.verdict, blob.path.read_bytes() == blob.data) == ("clean", True)
    assert LARGE <= report.store["bytes_read"] < LARGE * 1.25
    assert (store.path / report.findings[0]["quarantined_to"]).stat().st_size < MIB
    assert blobcheck.run("quarantine", "restore", store, blob.digest).returncode == 0
    assert (blob.path.read_bytes() == damaged) is True


def test_by_copy_keeps_the_whole_damaged_blob(store, blob, repair):
    invert_byte(blob.path)
    assert "in place" not in repair("--by-copy", "--dry-run")[0]["action"]
    finding, is_same_file = repair("--by-copy")
    assert not is_same_file and (store.path / finding["quarantined_to"]).stat().st_size == LARGE


def test_a_quarter_is_patched_and_more_is_copied(blob, repair):
    write_at(blob.path, 0, b"x" * (LARGE // 4))
    assert repair()[1]
    write_at(blob.path, 0, b"x" * (LARGE // 4 + 4 * KIB))
    finding, is_same_file = repair()
    assert not is_same_file and "in place" not in finding["action"]


def test_a_blob_that_a_program_may_write_to_is_copied(blob, repair):
    invert_byte(blob.path)
    with blob.path.open("r+b"):
        assert not repair()[1]


def test_a_large_blob_that_holds_another_one_is_copied(blobcheck, store, blob, repair):
    other = store.add_model("other", weights=b"other" + blob.data[5:]).weights
    other.path.replace(blob.path)
    assert not repair()[1]
    assert blobcheck.report("repair", store, "--offline").verdict == "clean"
    assert (other.path.read_bytes() == other.data) is True


def test_a_patch_that_fails_before_it_writes_goes_on_by_copy(blobcheck, store, blob):
    blobcheck.run("protect", store)
    args, shim = ["repair", store, "--offline"], Shim(blobcheck)
    invert_byte(blob.path)
    shim.run(args)
    place = next(n for call, n, at in shim.calls if (call, at.name) == ("mkdir", "quarantine"))
    shutil.rmtree(store.path / ".blobcheck/quarantine")
    invert_byte(blob.path)
    inode = blob.path.stat().st_ino
    assert shim.run(args, Fault("mkdir", place, "EIO")).returncode == 0
    assert blob.path.stat().st_ino != inode and (blob.path.read_bytes() == blob.data) is True


@needs_root
def test_the_page_cache_hides_no_damage_from_the_default_patch(blobcheck, scratch):
    with DiskImage(scratch, "ext4") as disk:
        store = Store(disk.path / "models")
        tail = random_bytes(MIB, 1)
        blob = store.add_model(weights=DATA * 255 + tail).weights
        assert blobcheck.run("protect", store, "--to", scratch / "safe").returncode == 0
        invert_byte(blob.path)
        disk.decay(tail[: 4 * KIB])
        report = blobcheck.report("repair", store, "--offline", "--from", scratch / "safe")
        assert report.verdict == "clean", report.findings
        assert blobcheck.report(store, "--from-disk").verdict == "clean"


def test_a_smaller_blob_is_copied(blobcheck, scratch, store):
    blob = store.add_model(weights=DATA * 255).weights
    invert_byte(blob.path)
    backup = write(scratch / "backup", blob.data)
    (finding,) = blobcheck.report("repair", store, "--offline", "--from", backup).findings
    assert (store.path / finding["quarantined_to"]).stat().st_size == len(blob.data)


def test_revert_keeps_all_of_a_large_edited_file(blobcheck, scratch):
    directory = seal_and_protect(blobcheck, make_directory(scratch / "w", {"m.dat": DATA * 256}))
    invert_byte(directory / "m.dat")
    (finding,) = blobcheck.report("repair", directory, "--offline", "--revert").findings
    assert (directory / finding["quarantined_to"]).stat().st_size == LARGE


@pytest.mark.parametrize("command", [["repair"], ["watch", "--repair"]])
def test_in_place_and_by_copy_rule_each_other_out(blobcheck, store, command):
    done = blobcheck.run(*command, store, "--in-place", "--by-copy")
    assert done.returncode == 2 and "only one" in done.stderr


@pytest.fixture
def half_patched(blobcheck, scratch):
    """A plain file whose repair was killed between its two writes."""

    def damaged():
        shutil.rmtree(scratch / "w", ignore_errors=True)
        seal_and_protect(blobcheck, make_directory(scratch / "w", {"m.dat": DATA}))
        decay(path, 100)
        decay(path, 500 * KIB)

    path = scratch / "w/m.dat"
    args = ["repair", path.parent, "--offline", "--in-place"]
    shim = Shim(blobcheck)
    damaged()
    shim.run(args)
    *_, last = (place for call, place, at in shim.calls if (call, at) == ("write", path))
    damaged()
    shim.kill_at(args, "write", last)
    assert path.read_bytes()[:KIB] == DATA[:KIB] and path.read_bytes() != DATA
    return path


def test_an_interrupted_patch_of_a_plain_file_is_finished(blobcheck, half_patched):
    (command,) = blobcheck.report(half_patched.parent).commands
    assert "repair" in command and "--revert" not in command
    assert blobcheck.report("repair", half_patched.parent, "--offline").verdict == "clean"
    assert half_patched.read_bytes() == DATA


@pytest.mark.parametrize("offset", [101, 900 * KIB, MIB])
def test_an_edit_after_an_interrupted_patch_is_not_undone(blobcheck, half_patched, offset):
    write_at(half_patched, offset, b"mine")
    edited = half_patched.read_bytes()
    report = blobcheck.report("repair", half_patched.parent, "--offline")
    assert "--revert" in report.findings[0]["action"]
    assert half_patched.read_bytes() == edited


def test_the_advised_repair_reads_only_what_the_check_did_not_verify(blobcheck, store, registry):
    store.add_model("big", size=40 * MIB)
    small = registry.publish(store.add_model(host=registry.host, size=2 * MIB)).weights
    time.sleep(2.1)  # Younger files earn no stamp.
    assert blobcheck.report(store).verdict == "clean"
    invert_byte(small.path)
    (command,) = blobcheck.report(store).commands
    report = blobcheck.report(*command[1:], "--insecure")
    assert (report.verdict, small.path.read_bytes() == small.data) == ("clean", True)
    assert report.store["bytes_read"] < 20 * MIB


def test_quick_is_advised_only_if_the_check_has_left_its_stamps(blobcheck, scratch, store):
    store.add_model("big", size=2 * MIB)
    invert_byte(store.add_model(size=2 * MIB).weights.path)

    def is_quick(*options):
        (command,) = blobcheck.report(store, *options).commands
        assert "repair" in command
        return "--quick" in command

    assert is_quick()
    assert not is_quick("--no-state")
    assert not is_quick("--state-dir", write(scratch / "file", b"") / "state")
    assert not is_quick("--shard", "0/1")


def test_quick_is_not_advised_if_it_would_pass_over_a_suspect_file(blobcheck, scratch):
    files = {"a.dat": DATA * 2, "b.dat": DATA}
    directory = seal_and_protect(blobcheck, make_directory(scratch / "w", files))
    decay(directory / "b.dat")
    assert "--quick" in blobcheck.report(directory).commands[0]
    os.truncate(write(directory / "new.gguf", b"GGUF"), 6)
    assert "--quick" not in blobcheck.report(directory).commands[0]
