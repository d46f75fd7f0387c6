"""Each call on a file fails in turn, in each way that it can."""

import errno
import json
import os
import shutil
from collections import defaultdict

import pytest

from support.files import contents_of, zero
from support.program import Report
from support.scenes import SCENES, Protect, Quarantine, RepairFromRegistry, RepairInPlace, Restore
from support.shim import Fault, Shim
from support.torture import some, tally

HARMLESS = ("EINTR", "short")
FULL = ("EIO", "ENOSPC", "EROFS", "EINTR")
EFFECTS = {
    "open": ("EIO", "EMFILE", "EINTR"),
    "stat": ("EIO", "EINTR"),
    "list": ("EIO", "EINTR"),
    "read": ("EIO", "EINTR", "short", "garble"),
    "create": (*FULL, "EMFILE"),
    "write": (*FULL, "short"),
} | dict.fromkeys(("mkdir", "resize", "chmod", "sync", "link", "rename", "unlink"), FULL)


@pytest.fixture
def shim(blobcheck):
    return Shim(blobcheck)


def faults_for(calls):
    """Each fault at each call, and a disk that dies there. The quick form has some of each kind."""
    by_call = defaultdict(list)
    for call, place, _ in calls:
        by_call[call] += [Fault(call, place, effect) for effect in EFFECTS[call]]
        by_call[call].append(Fault(call, place, "EIO", lasts=True))
    return [fault for faults in by_call.values() for fault in some(faults, 3)]


def sweep(shim, faults, attempt):
    """Tries them all before it fails, since one cause tends to show in many."""
    failures, injected = [], 0
    for fault in faults:
        try:
            attempt(fault)
        except AssertionError as failure:
            failures.append(f"{fault}: {failure}"[:1500])
        injected += bool(shim.spoilt)
    assert not failures, f"{len(failures)} of {len(faults)}:\n" + "\n\n".join(failures)
    assert injected > len(faults) * 0.7
    tally("faults injected", injected)


def assert_is_explained(done, fault, shim, blob=None, other_names=()):
    """Names the cause, and the file that failed or the blob that it was for."""
    said = done.stdout + done.stderr
    if fault.effect != "garble":
        assert os.strerror(getattr(errno, fault.effect)) in said, f"{shim.spoilt[0]}: {said}"
    names = [path.name for path in shim.spoilt] + ([blob.path.name] if blob else [])
    names += other_names
    assert any(name in said for name in names), f"{shim.spoilt[0]}: {said}"


@pytest.mark.parametrize("kind", SCENES)
def test_whichever_call_fails_nothing_is_lost_the_truth_is_told_and_the_next_run_ends_the_work(
    blobcheck, scratch, mount, shim, registry, kind
):
    scene = kind(blobcheck, mount(scratch / "memory", "size=16m"), registry)  # Syncs cost nothing.
    scene.lay()
    usual = shim.run(scene.args)
    assert scene.is_done
    assert {"open", "read", "sync"} <= {call for call, *_ in shim.calls}

    def attempt(fault):
        scene.lay()
        done = shim.run(scene.args, fault)
        scene.assert_nothing_is_lost()
        if done.returncode != 2:  # The directory of --from could not be looked at.
            scene.assert_is_truthful(done)
        if not scene.is_done or done.returncode != usual.returncode:
            assert fault.effect not in HARMLESS
            assert_is_explained(done, fault, shim, scene.blob, scene.other_names_of(shim.spoilt))
            scene.finish()
        elif fault.call == "sync" and fault.effect not in HARMLESS:
            assert_is_explained(done, fault, shim, scene.blob)

    sweep(shim, faults_for(shim.calls), attempt)


def test_a_restore_that_could_not_be_recorded_is_done_and_warns(blobcheck, scratch, shim, registry):
    scene = Restore(blobcheck, scratch, registry)
    scene.lay()
    assert "Warning" not in shim.run(scene.args).stdout
    scene.lay()
    done = shim.run(scene.args, Fault("sync", 0, "ENOSPC"))
    assert scene.is_done and done.returncode == 0
    assert "back to quarantine" in done.stdout and "No space left on device" in done.stdout


def test_parity_from_a_misread_blob_does_not_replace_the_old(blobcheck, scratch, shim, registry):
    scene = Protect(blobcheck, scratch, registry)
    scene.lay()
    args = ["protect", scene.store.path, "--parity", "25", "--jobs", "1", *scene.options]
    shim.run(args)
    calls = shim.calls
    reads = [
        i for i, (call, _, path) in enumerate(calls) if (call, path) == ("read", scene.blob.path)
    ]
    draft_is_created = max(i for i, (call, *_) in enumerate(calls[: reads[-1]]) if call == "create")
    place = next(calls[i][1] for i in reads if i > draft_is_created)
    scene.lay()
    done = shim.run(args, Fault("read", place, "garble"))
    assert done.returncode == 3 and "two reads" in done.stdout
    scene.assert_nothing_is_lost()


def test_a_misread_manifest_is_never_recorded_as_the_intact_one(blobcheck, store, shim):
    args = ["protect", store, "--no-state", "--jobs", "1"]
    manifest = store.add_model().manifest
    intact = manifest.read_bytes()
    shim.run(args)
    for place in [at for call, at, path in shim.calls if (call, path) == ("read", manifest)]:
        shutil.rmtree(store.path / ".blobcheck", ignore_errors=True)
        shim.run(args, Fault("read", place, "garble"))
        assert shim.spoilt == [manifest]
        assert blobcheck.report("repair", store, "--offline").findings == []
        assert manifest.read_bytes() == intact


def test_a_restored_manifest_that_is_misread_is_not_recorded(blobcheck, store, shim):
    args = ["repair", store, "--offline", "--no-state", "--jobs", "1"]
    manifest = store.add_model().manifest
    intact = manifest.read_bytes()

    def repair(fault=None):
        shutil.rmtree(store.path / ".blobcheck", ignore_errors=True)
        manifest.write_bytes(intact)
        blobcheck.run("protect", store)
        zero(manifest)
        shim.run(args, fault)

    repair()
    for place in [at for call, at, path in shim.calls if (call, path) == ("read", manifest)]:
        repair(Fault("read", place, "garble"))
        assert shim.spoilt == [manifest]
        if manifest.read_bytes() == intact:
            assert blobcheck.report(store).findings == [], place


def test_a_patch_that_could_not_be_synced_is_not_called_clean(blobcheck, scratch, shim, registry):
    scene = RepairInPlace(blobcheck, scratch, registry)
    scene.lay()
    shim.run(scene.args)
    place = next(
        at
        for call, at, path in shim.calls
        if call == "sync" and scene.blob.path.name in str(path)[-71:]
    )
    scene.lay()
    report = Report(shim.run(scene.args, Fault("sync", place, "EIO")))
    assert report.verdict == "incomplete" and "--from-disk" in report.json["errors"][0]


def test_whichever_call_fails_an_intact_store_is_neither_called_damaged_nor_changed(store, shim):
    store.add_model()
    before = contents_of(store.path)
    args = [store, "--quarantine", "--no-state", "--format", "json"]
    shim.run(args)

    def attempt(fault):
        done = shim.run(args, fault)
        report = Report(done)
        assert contents_of(store.path) == before
        if report.verdict == "clean":
            assert report.blobs["verified"] == 3
        else:
            assert report.verdict == "incomplete" and fault.effect not in HARMLESS, report.findings
            assert_is_explained(done, fault, shim)

    sweep(shim, faults_for(shim.calls), attempt)


def test_whichever_call_fails_a_report_file_is_the_old_or_the_whole_new_one(scratch, store, shim):
    store.add_model()
    path = scratch / "reports/report.json"
    path.parent.mkdir()
    args = [store, "--no-state", "--report", path]
    path.write_text("old")
    shim.run(args)

    def attempt(fault):
        path.write_text("old")
        done = shim.run(args, fault)
        assert os.listdir(path.parent) == [path.name]
        is_old = path.read_text() == "old"
        assert is_old or json.loads(path.read_text())["stores"][0]["blobs"]["verified"] == 3
        if is_old or done.returncode != 0:
            assert done.returncode == 3 and fault.effect not in HARMLESS
            assert f"{path}: {os.strerror(getattr(errno, fault.effect))}" in done.stderr

    sweep(shim, faults_for(c for c in shim.calls if c[2].is_relative_to(path.parent)), attempt)


def test_a_copy_that_could_not_be_synced_is_not_kept_for_the_next_repair(
    blobcheck, scratch, shim, registry
):
    """The kernel tells of lost pages once, and the cache goes on showing them."""
    scene = RepairFromRegistry(blobcheck, scratch, registry)
    scene.lay()
    shim.run(scene.args)
    (place,) = [n for call, n, path in shim.calls if call == "sync" and path.parent.name == "work"]
    scene.lay()
    shim.run(scene.args, Fault("sync", place, "EIO"))
    assert scene.in_place == scene.damaged
    assert not list(scene.store.path.glob(".blobcheck/work/*"))


@pytest.mark.parametrize("kind", [Quarantine, RepairFromRegistry])
def test_work_whose_last_sync_fails_is_told_as_done_and_with_the_error(
    blobcheck, scratch, shim, registry, kind
):
    scene = kind(blobcheck, scratch, registry)
    scene.lay()
    assert "sync" not in Report(shim.run(scene.args)).finding("zero-ranges").get("action", "")
    last = max(place for call, place, _ in shim.calls if call == "sync")
    scene.lay()
    finding = Report(shim.run(scene.args, Fault("sync", last, "EIO"))).finding("zero-ranges")
    assert scene.is_done
    assert [scene.store.path / finding["quarantined_to"]] == scene.held
    assert f"cannot sync {shim.spoilt[0]}" in finding["action"]


def test_a_download_that_cannot_be_opened_just_now_is_kept_for_the_next_repair(
    blobcheck, scratch, shim, registry
):
    scene = RepairFromRegistry(blobcheck, scratch, registry)

    def leave_a_download():
        scene.lay()
        copy = scene.store.path / ".blobcheck/work" / scene.blob.path.name
        copy.parent.mkdir(parents=True)
        copy.write_bytes(scene.blob.data)
        return copy

    copy = leave_a_download()
    shim.run(scene.args)
    place = min(place for call, place, path in shim.calls if (call, path) == ("open", copy))
    leave_a_download()
    done = shim.run(scene.args, Fault("open", place, "EMFILE"))
    assert f"{copy}: Too many open files" in done.stdout
    assert Report(blobcheck.run(*scene.args)).store["bytes_fetched"] == 0
    assert scene.is_done
