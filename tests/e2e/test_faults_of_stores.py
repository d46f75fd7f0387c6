"""Stores that are read-only, lie on two file systems, or change under a read."""

import os
import subprocess

import pytest

from support.files import KIB, MIB, contents_of, invert_byte, zero
from support.ollama_store import Store
from support.program import Report
from support.shim import Fault, Shim
from support.torture import tally


@pytest.fixture
def backup(scratch):
    """A store with the right bytes of the model that `add_model()` makes."""
    store = Store(scratch / "backup")
    store.add_model()
    return store


def test_a_read_only_store_is_checked_and_each_change_is_refused_with_the_cause(
    blobcheck, scratch, mount, backup
):
    store = Store(mount(scratch / "models"))
    zero(store.add_model("moved").weights.path)
    blobcheck.run(store, "--quarantine")
    weights = store.add_model().weights
    zero(weights.path)
    subprocess.run(["mount", "-o", "remount,ro", store.path], check=True)

    assert blobcheck.report(store).faults == ["missing", "zero-filled"]
    for args in (["check", "--quarantine"], ["repair", "--offline", "--from", backup]):
        finding = blobcheck.report(args[0], store, *args[1:]).finding("zero-filled")
        assert "Read-only file system" in finding["action"]
    for args in (["restore"], ["purge", "--yes"]):
        done = blobcheck.run("quarantine", *args, store)
        assert done.returncode == 1 and "Read-only file system" in done.stderr
    assert "holds 1 file" in blobcheck.run("quarantine", "list", store).stdout


@pytest.mark.parametrize("how", ["mounted", "linked"])
def test_blobs_on_another_file_system_are_repaired_there(blobcheck, scratch, mount, backup, how):
    blobs = scratch / "models/blobs"
    if how == "linked":
        blobs.parent.mkdir()
        blobs.symlink_to(mount(scratch / "drive"))
    else:
        mount(blobs)
    store = Store(blobs.parent)
    model = store.add_model()
    zero(model.weights.path)
    model.template.path.unlink()

    report = blobcheck.report("repair", store, "--offline", "--from", backup)
    assert report.verdict == "clean"
    for blob in (model.weights, model.template):
        assert blob.path.read_bytes() == blob.data
    original = store.path / report.finding("zero-filled")["quarantined_to"]
    assert original.read_bytes() == bytes(64 * KIB)
    assert original.stat().st_dev == blobs.stat().st_dev
    assert blobcheck.report(store).findings == []


@pytest.mark.parametrize("read", ["first", "second"])
def test_a_damaged_blob_whose_two_reads_differ_is_unstable_and_stays(blobcheck, store, read):
    weights = store.add_model().weights
    invert_byte(weights.path)
    before, shim = contents_of(store.path), Shim(blobcheck)
    args = [store, "--no-state", "--format", "json"]
    assert Report(shim.run(args)).faults == ["digest-mismatch"]
    places = [n for call, n, path in shim.calls if (call, path) == ("read", weights.path)]
    fault = Fault("read", places[0 if read == "first" else 1], "garble")
    report = Report(shim.run([*args, "--quarantine"], fault))
    assert report.finding("unstable")["path"] == weights.name
    assert contents_of(store.path) == before
    tally("faults injected")


@pytest.mark.parametrize("state", ["first sight", "checkpoints"])
def test_a_large_blob_cut_short_while_it_is_mapped_is_unstable_and_stays(blobcheck, store, state):
    weights = store.add_model(weights=b"\x01" * (64 * MIB)).weights
    if state == "checkpoints":
        assert blobcheck.report(store).verdict == "clean"
    args = [store, "--quarantine", "--format", "json"]
    done = Shim(blobcheck).pause_at(args, "mapped", 0, lambda: os.truncate(weights.path, 1))
    assert Report(done).faults == ["unstable"]
    assert weights.path.exists()
    assert blobcheck.report(store).faults == ["truncated"]
    tally("faults injected")
