"""--quarantine and the quarantine command, on awkward file systems and beside other runs."""

import errno
import os
import signal

import pytest

from support.faults import failing
from support.files import KIB, MIB, contents_of, fill_disk, give_to, invert_byte, zero
from support.needs import needs_root
from support.ollama_store import Store
from support.program import NOBODY, Report, finish


def quarantined(blobcheck, store, *names):
    """Adds models, spoils their weights, moves those aside, and gives the weights."""
    blobs = [store.add_model(name).weights for name in names]
    for blob in blobs:
        invert_byte(blob.path)
    assert blobcheck.run(store, "--quarantine").returncode == 1
    assert not any(blob.path.exists() for blob in blobs)
    return blobs


def listing(blobcheck, store):
    done = blobcheck.run("quarantine", "list", store)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_clean_store_is_left_exactly_as_it_was(blobcheck, store):
    store.add_model()
    before = contents_of(store.path)
    for words in (
        ["--quarantine"],
        ["quarantine", "list"],
        ["quarantine", "restore"],
        ["quarantine", "purge", "--yes"],
    ):
        assert blobcheck.run(*words, store).returncode == 0
        assert contents_of(store.path) == before


def test_with_a_model_named_only_its_damage_is_moved(blobcheck, store):
    asked, other = store.add_model("asked"), store.add_model("other")
    zero(asked.weights.path)
    zero(other.weights.path)
    blobcheck.run(store, "--quarantine", "--model", asked.name)
    assert (asked.weights.path.exists(), other.weights.path.exists()) == (False, True)


def test_a_quarantined_model_stays_damaged_until_its_blob_is_back(blobcheck, store):
    (blob,) = quarantined(blobcheck, store, "a")
    assert blobcheck.report(store).faults == ["missing"]
    store.add_blob(blob.data)
    assert blobcheck.report(store).findings == []


def test_the_list_shows_digest_model_and_cause(blobcheck, store):
    (blob,) = quarantined(blobcheck, store, "llama")
    text = listing(blobcheck, store)
    assert blob.digest in text and "test/llama:latest" in text and "digest-mismatch" in text


def test_restore_and_purge_touch_only_the_digests_that_are_named(blobcheck, store):
    back, gone, kept = quarantined(blobcheck, store, "back", "gone", "kept")
    assert blobcheck.run("quarantine", "restore", store, back.digest).returncode == 0
    assert blobcheck.run("quarantine", "purge", store, gone.digest[7:19], "--yes").returncode == 0
    assert [blob.path.exists() for blob in (back, gone, kept)] == [True, False, False]
    text = listing(blobcheck, store)
    assert [blob.digest in text for blob in (back, gone, kept)] == [False, False, True]


@pytest.mark.parametrize("digest", ["sha256:" + "0" * 64, "sha256:", "../blobs"])
def test_purging_a_digest_that_is_not_held_fails_and_deletes_nothing(blobcheck, store, digest):
    quarantined(blobcheck, store, "a")
    before = contents_of(store.path)
    done = blobcheck.run("quarantine", "purge", store, digest, "--yes")
    assert (done.returncode, contents_of(store.path)) == (1, before)
    assert digest in done.stderr


def test_a_store_that_was_moved_can_still_restore(blobcheck, store, scratch):
    (blob,) = quarantined(blobcheck, store, "a")
    moved = store.path.rename(scratch / "moved")
    assert blobcheck.run("quarantine", "restore", moved).returncode == 0
    assert (moved / blob.name).read_bytes()[1:] == blob.data[1:]


def test_on_a_full_disk_the_blob_stays_and_the_cause_is_reported_until_there_is_room(
    blobcheck, scratch, mount
):
    store = Store(mount(scratch / "disk") / "models")
    weights = store.add_model().weights
    invert_byte(weights.path)
    filler = fill_disk(scratch / "disk")
    done = blobcheck.run(store, "--quarantine")
    assert done.returncode == 1
    assert os.strerror(errno.ENOSPC).lower() in done.stdout.lower()
    assert weights.path.read_bytes()[1:] == weights.data[1:]
    assert [path for path in store.path.glob(".blobcheck/**/*") if path.is_file()] == []

    os.truncate(filler, filler.stat().st_size - 8 * KIB)  # Room for a record, and not for a copy.
    assert "quarantined_to" in blobcheck.report(store, "--quarantine").finding("digest-mismatch")


@pytest.mark.parametrize("how", ["mounted", "linked"])
def test_blobs_on_another_file_system_are_renamed_there_and_back(blobcheck, scratch, mount, how):
    blobs = scratch / "models/blobs"
    if how == "mounted":
        mount(blobs)
    else:
        (mount(scratch / "drive") / "blobs").mkdir()
        blobs.parent.mkdir()
        blobs.symlink_to(scratch / "drive/blobs")
    store = Store(blobs.parent)
    weights = store.add_model().weights
    zero(weights.path)
    original = weights.path.stat()

    finding = blobcheck.report(store, "--quarantine").finding("zero-filled")
    assert os.path.samestat((store.path / finding["quarantined_to"]).stat(), original)
    assert [finding["kind"] for finding in blobcheck.report(store).findings] == ["missing"]
    assert blobcheck.run("quarantine", "restore", store).returncode == 0
    assert os.path.samestat(weights.path.stat(), original)


@pytest.mark.parametrize("effect", ["signal=KILL", "error=EIO"])
def test_whichever_sync_kills_or_fails_a_quarantine_the_blob_can_be_had_back(
    blobcheck, scratch, effect
):
    was_moved = set()
    for count in range(1, 12):
        store = Store(scratch / str(count))
        weights = store.add_model().weights
        invert_byte(weights.path)
        before = contents_of(store.path / "blobs")
        wrapper = failing("fsync", f"{effect}:when={count}")
        with blobcheck.start(store, "--quarantine", "--no-state", wrapper=wrapper) as run:
            run.communicate()
        assert run.returncode in (1, -signal.SIGKILL)
        was_moved.add(not weights.path.exists())
        assert blobcheck.run("quarantine", "restore", store).returncode == 0
        assert contents_of(store.path / "blobs") == before
    assert was_moved == {False, True}


def test_runs_at_once_move_each_damaged_blob_once_and_no_other(blobcheck, store):
    models = [store.add_model(f"m{i}", size=MIB) for i in range(8)]
    for model in models[:4]:
        invert_byte(model.weights.path)
    before = contents_of(store.path / "blobs")
    runs = [blobcheck.start(store, "--quarantine", "--format=json") for _ in range(3)]
    findings = [finding for run in runs for finding in Report(finish(run)).findings]
    moved = sorted(finding["digest"] for finding in findings if "quarantined_to" in finding)
    assert moved == sorted(model.weights.digest for model in models[:4])
    assert blobcheck.run("quarantine", "restore", store).returncode == 0
    assert contents_of(store.path / "blobs") == before


@needs_root
def test_who_may_only_read_moves_nothing_and_is_told_as_whom_to_run(blobcheck, store):
    zero(store.add_model().weights.path)
    give_to("daemon", store.path)
    before = contents_of(store.path)
    report = blobcheck.report(store, "--quarantine", "--no-state", unprivileged=True)
    assert "quarantined_to" not in report.finding("zero-filled")
    assert report.commands[0][:4] == ["sudo", "-u", "daemon", "blobcheck"]
    assert contents_of(store.path) == before


@needs_root
def test_what_root_puts_in_quarantine_is_the_owners_whatever_the_umask(blobcheck, store):
    weights = store.add_model().weights
    zero(weights.path)
    give_to(NOBODY, store.path)
    blobcheck.run(store, "--quarantine", umask=0o077)
    assert not weights.path.exists()
    assert {(p.stat().st_uid, p.stat().st_gid) for p in store.path.rglob("*")} == {(NOBODY, NOBODY)}
    assert blobcheck.run("quarantine", "restore", store, unprivileged=True).returncode == 0
    assert weights.path.exists()


@needs_root
@pytest.mark.parametrize("planted", [".blobcheck", ".blobcheck/quarantine"])
def test_root_follows_no_symlink_in_place_of_its_own_directories(
    blobcheck, store, scratch, planted
):
    weights = store.add_model().weights
    zero(weights.path)
    (scratch / "elsewhere").mkdir()
    (store.path / planted).parent.mkdir(exist_ok=True)
    (store.path / planted).symlink_to(scratch / "elsewhere")
    give_to(NOBODY, store.path)
    done = blobcheck.run(store, "--quarantine")
    assert "not moved" in done.stdout and planted in done.stdout
    assert weights.path.exists()
    assert contents_of(scratch / "elsewhere") == {}
