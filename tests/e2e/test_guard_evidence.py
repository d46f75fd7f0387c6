"""The guard judges an open by its name, and at the deadline refuses on any evidence of damage."""

import json
import os
import shutil
import signal
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.files import KIB, MIB, give_to, invert_byte
from support.needs import needs_root
from support.program import NOBODY
from support.watch import Watch, end_load, load, start_load, wait_until

pytestmark = needs_root

# No read of these weights ends within the deadline.
SLOW = ("--guard", "--deadline", "300ms", "--rate-limit", "100K")


@pytest.fixture
def weights(store):
    return store.add_model(size=9 * MIB).weights


def wait_until_held(reader):
    wait_until(lambda: "fanotify" in Path(f"/proc/{reader.pid}/wchan").read_text())


@contextmanager
def paused(watch):
    watch.process.send_signal(signal.SIGSTOP)
    wait_until(lambda: watch.figure("status", "State") == "T")
    yield
    watch.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("is_touched", [False, True])
def test_damage_that_a_check_recorded_is_refused_at_the_deadline(
    blobcheck, store, weights, is_touched
):
    invert_byte(weights.path, 8 * MIB)
    assert blobcheck.report(store).verdict == "damaged"
    if is_touched:
        os.utime(weights.path)
    with Watch(blobcheck, store, *SLOW) as watch:
        assert load(weights.path) is None
        assert "wrong content" in watch.wait_for("refused", weights.path)["finding"]["message"]


def test_a_new_download_is_not_refused_for_the_recorded_damage_of_a_deleted_file(
    blobcheck, store, weights
):
    invert_byte(weights.path)
    assert blobcheck.report(store).verdict == "damaged"
    weights.path.unlink()
    weights.path.write_bytes(weights.data)  # On ext4, with the same inode number.
    with Watch(blobcheck, store, *SLOW) as watch:
        assert load(weights.path) == weights.data
        watch.wait_for("unverified", weights.path)


@pytest.mark.parametrize("size", [8 * MIB, 10 * MIB])
def test_a_blob_of_the_wrong_size_is_refused_at_the_deadline(blobcheck, store, weights, size):
    os.truncate(weights.path, size)
    with Watch(blobcheck, store, *SLOW) as watch:
        assert load(weights.path) is None
        assert str(size) in watch.wait_for("refused", weights.path)["finding"]["message"]


def test_a_blob_that_was_refused_is_refused_again_after_a_touch_until_it_verifies(blobcheck, store):
    blob = store.add_model(size=MIB).weights
    invert_byte(blob.path)
    options = ("--guard", "--no-state", "--deadline", "100ms", "--rate-limit", "2M")
    with blob.path.open("r+b", 0) as writer, Watch(blobcheck, store, *options) as watch:
        wait_until(lambda: load(blob.path) is None)
        os.utime(blob.path)
        assert load(blob.path) is None
        writer.write(blob.data[:1])
        writer.close()
        watch.wait_for("verified", blob.path)
        os.utime(blob.path)
        assert load(blob.path) == blob.data


def test_a_licence_and_a_restored_blob_open_at_the_deadline_despite_the_evidence(
    blobcheck, store, weights
):
    other = store.add_model("other", size=9 * MIB)
    manifest = json.loads(other.manifest.read_text())
    manifest["layers"][0]["mediaType"] = "application/vnd.ollama.image.license"
    other.manifest.write_text(json.dumps(manifest))
    os.truncate(weights.path, 8 * MIB)
    blobcheck.run(store, "--quarantine")
    assert blobcheck.run("quarantine", "restore", store).returncode == 0
    os.truncate(other.weights.path, 8 * MIB)
    assert blobcheck.report(store).blobs["damaged"] == 2
    with Watch(blobcheck, store, *SLOW):
        for blob in (weights, other.weights):
            assert load(blob.path) == blob.data[: 8 * MIB]


def test_a_blob_that_the_guard_may_not_read_opens_unless_there_is_evidence_against_it(
    blobcheck, scratch, store
):
    intact, short = (store.add_model(name).weights for name in "ab")
    os.truncate(short.path, KIB)
    give_to(NOBODY, scratch)
    wrapper = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    wrapper += ["--inh-caps=+sys_admin", "--ambient-caps=+sys_admin"]
    for blob in (intact, short):
        blob.path.chmod(0)
    with Watch(blobcheck, store, "--guard", wrapper=wrapper):
        assert [load(intact.path), load(intact.path)] == [intact.data] * 2
        assert load(short.path) is None


def test_no_open_reads_a_blob_that_was_renamed_over_another(blobcheck, store):
    for number in range(50):  # So that the opens arrive before the listing ends.
        store.add_model(f"filler{number}", size=100)
    a, b = (store.add_model(name).weights for name in "ab")
    with Watch(blobcheck, store, "--guard", "--strict") as watch:
        assert [load(a.path), load(b.path)] == [a.data, b.data]
        with paused(watch):
            b.path.rename(a.path)
            readers = [start_load(a.path) for _ in range(4)]
            for reader in readers:
                wait_until_held(reader)
        assert [end_load(reader) for reader in readers] == [None] * 4


def test_a_verified_blob_under_another_name_is_refused_at_the_deadline(blobcheck, store, weights):
    other = store.add_model("other", size=9 * MIB).weights
    time.sleep(2.1)  # A file earns a stamp once it has been still for 2 s.
    assert blobcheck.report(store).verdict == "clean"
    with Watch(blobcheck, store, *SLOW) as watch:
        assert load(other.path) == other.data
        assert watch.logged("unverified") == []
        other.path.rename(weights.path)
        assert load(weights.path) is None


def test_a_file_with_two_blobs_names_opens_only_by_its_own(blobcheck, store):
    a, b = (store.add_model(name).weights for name in "ab")
    a.path.unlink()
    a.path.hardlink_to(b.path)
    with Watch(blobcheck, store, "--guard"):
        for _ in range(2):
            assert [load(b.path), load(a.path)] == [b.data, None]


def test_a_hard_link_outside_the_store_is_judged_as_the_blob_that_it_is(blobcheck, scratch, store):
    blob = store.add_model().weights
    (scratch / "outside").hardlink_to(blob.path)
    with Watch(blobcheck, store, "--guard", "--strict"):
        assert [load(scratch / "outside"), load(scratch / "outside")] == [blob.data] * 2
        invert_byte(blob.path)
        assert load(scratch / "outside") is None


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_file_that_came_and_went_unseen_is_judged_by_the_name_of_its_open(
    blobcheck, scratch, store, is_damaged
):
    blob = store.add_model().weights
    first, second = (Path(shutil.copy(blob.path, scratch / name)) for name in "ab")
    if is_damaged:
        invert_byte(first)
    with Watch(blobcheck, store, "--guard") as watch:
        with paused(watch):
            first.rename(blob.path)
            reader = start_load(blob.path)
            wait_until_held(reader)
            second.rename(blob.path)
        assert end_load(reader) == (None if is_damaged else blob.data)
