"""The lock that keeps two blobchecks from changing one store."""

import fcntl
import os
import time
from contextlib import ExitStack, contextmanager

import pytest

from support.files import MIB, contents_of, decay, fill_disk, invert_byte
from support.ollama_store import Store

REFUSAL = "another blobcheck is changing"


@contextmanager
def lock_on_directory(store):
    """As the last release takes it."""
    directory = os.open(store.path, os.O_RDONLY)
    try:
        fcntl.flock(directory, fcntl.LOCK_EX)
        yield
    finally:
        os.close(directory)


@contextmanager
def lock_on_file(store):
    """All that can be seen of another client of a network file system."""
    (store.path / ".blobcheck").mkdir()
    with open(store.path / ".blobcheck/lock", "w") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        yield


def damage(store, count):
    """Gives blobs that a repair can repair with no source, by cutting them back."""
    blobs = [store.add_model(f"m{i}").weights for i in range(count)]
    for blob in blobs:
        blob.path.write_bytes(blob.data + b"more")
    return blobs


@pytest.mark.parametrize("lock", [lock_on_directory, lock_on_file])
@pytest.mark.parametrize("command", [["--quarantine"], ["repair", "--quarantine"]])
def test_either_lock_keeps_changes_out_for_no_longer_than_the_deadline_and_its_holder(
    blobcheck, store, lock, command
):
    blobs = damage(store, 20)
    with lock(store):
        names = sorted(store.path.rglob("*"))  # To close the lock file would end its lock.
        began = time.monotonic()
        report = blobcheck.report(*command, store, "--deadline", "1s")
        assert time.monotonic() - began < 4
        assert sorted(store.path.rglob("*")) == names
    assert all(REFUSAL in finding["action"] for finding in report.findings)
    assert all(blob.path.read_bytes() == blob.data + b"more" for blob in blobs)
    report = blobcheck.report(*command, store)
    assert sum("quarantined_to" in finding for finding in report.findings) == len(blobs)


def test_with_no_deadline_the_lock_is_waited_for_once_and_not_for_each_blob(blobcheck, store):
    damage(store, 5)
    with lock_on_directory(store):
        began = time.monotonic()
        report = blobcheck.report("repair", store, "--quarantine")
        assert 5 <= time.monotonic() - began < 10
    assert [REFUSAL in finding["action"] for finding in report.findings] == [True] * 5


@pytest.mark.parametrize("is_taken", [True, False])
def test_after_a_failed_download_a_manifest_is_restored_only_if_the_lock_is_free(
    blobcheck, store, registry, is_taken
):
    model = store.add_model(host=registry.host, size=2 * MIB)  # Too large to get a copy.
    blobcheck.run("protect", store)
    intact = model.manifest.read_bytes()
    model.weights.path.unlink()
    decay(model.manifest)  # Its copy is then exact, and is used although a blob stays missing.
    with ExitStack() as other_run:

        def refuse(request):
            if is_taken and len(registry.requests) == 1:
                other_run.enter_context(lock_on_directory(store))
            request.reply(404)

        registry.answer = refuse
        report = blobcheck.report("repair", store, "--insecure")
    assert registry.requests
    action = report.finding("manifest-invalid")["action"]
    assert (REFUSAL in action) == is_taken and "may be older" not in action
    assert (model.manifest.read_bytes() == intact) != is_taken


def test_a_check_a_dry_run_and_a_listing_need_no_lock(blobcheck, store):
    damage(store, 1)
    with lock_on_directory(store):
        for command in ([], ["repair", "--dry-run"], ["quarantine", "list"]):
            done = blobcheck.run(*command, store)
            assert done.stdout and REFUSAL not in done.stdout + done.stderr


def test_a_fruitless_repair_leaves_the_store_as_it_was(blobcheck, store):
    invert_byte(store.add_model().weights.path)
    before = contents_of(store.path)
    assert blobcheck.report("repair", store, "--offline").verdict == "damaged"
    assert contents_of(store.path) == before


def test_a_lock_file_that_a_kill_left_stops_nothing_and_goes(blobcheck, store):
    damage(store, 1)
    with lock_on_file(store):
        pass
    assert blobcheck.report("repair", store).verdict == "clean"
    assert os.listdir(store.path / ".blobcheck") == ["quarantine"]


def test_a_purge_works_on_a_disk_with_no_room_for_the_lock_file(blobcheck, scratch, mount):
    disk = mount(scratch / "disk", "size=1m,nr_inodes=64")
    store = Store(disk / "models")
    damage(store, 1)
    blobcheck.run(store, "--quarantine")
    fill_disk(disk)
    with pytest.raises(OSError, match="No space"):
        for number in range(64):
            (disk / str(number)).touch()
    assert blobcheck.run("quarantine", "purge", store, "--yes").returncode == 0
    assert os.listdir(store.path / ".blobcheck/quarantine") == []
