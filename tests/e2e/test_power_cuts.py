"""Power cuts and decay, on real ext4 and XFS."""

import os
import shutil
import time

import pytest

from support.disk_image import FILE_SYSTEMS, DiskImage
from support.files import KIB, MIB, write_at
from support.ollama_store import Store
from support.scenes import SCENES
from support.shim import CHANGES, Fault, Shim
from support.torture import some, tally


@pytest.fixture(params=FILE_SYSTEMS)
def disk(request, scratch, mount):
    with DiskImage(mount(scratch / "images", "size=400m"), request.param) as image:
        yield image


def download_again(blob):
    """Writes as a pull does, which never syncs."""
    partial = blob.path.with_name(blob.path.name + "-partial")
    blob.path.unlink()
    with open(partial, "wb") as file:
        file.truncate(len(blob.data))
        file.write(blob.data)
    partial.rename(blob.path)


def test_a_download_cut_before_its_data_reached_the_disk_is_caught_and_repaired(
    blobcheck, disk, registry
):
    store = Store(disk.path / "models")
    weights = registry.publish(store.add_model(host=registry.host, size=2 * MIB)).weights
    disk.sync()
    download_again(weights)
    disk.cut_power()
    assert weights.path.read_bytes() == bytes(2 * MIB)
    assert blobcheck.report(store, "--quick").finding("zero-filled")["path"] == weights.name
    assert blobcheck.report("repair", store, "--insecure").verdict == "clean"
    assert weights.path.read_bytes() == weights.data
    tally("power cuts survived")


def test_a_blob_that_earned_a_stamp_survives_a_cut_and_one_that_could_not_be_synced_has_none(
    blobcheck, disk
):
    stamped, unsynced = Store(disk.path / "stamped"), Store(disk.path / "unsynced")
    weights, doomed = (store.add_model(size=2 * MIB).weights for store in (stamped, unsynced))
    disk.sync()
    download_again(weights)
    download_again(doomed)
    time.sleep(2.1)  # A younger file earns no stamp.
    assert blobcheck.report(stamped).verdict == "clean"
    Shim(blobcheck).run([unsynced], Fault("sync", 0, "EIO", lasts=True))
    disk.cut_power()
    assert blobcheck.report(stamped, "--quick").blobs["unchanged"] == 1
    assert weights.path.read_bytes() == weights.data
    assert blobcheck.report(unsynced, "--quick").blobs["unchanged"] == 0
    tally("power cuts survived")


@pytest.mark.parametrize("kind", SCENES)
def test_a_cut_at_any_step_loses_nothing_and_after_the_last_it_undoes_nothing(
    blobcheck, disk, registry, kind
):
    scene, shim = kind(blobcheck, disk.path, registry), Shim(blobcheck)
    for journal_is_saved in (True, False):
        scene.lay()
        disk.sync()
        shim.run(scene.args)
        disk.cut_power(journal_is_saved=journal_is_saved)
        scene.assert_nothing_is_lost()
        assert scene.is_done

    steps = [(call, place) for call, place, _ in shim.calls if call in CHANGES]
    cuts = some(((*step, saved) for step in steps for saved in (True, False)), 3)
    for call, place, journal_is_saved in cuts:
        print(f"a cut before {call} {place}, {journal_is_saved=}")
        scene.lay()
        disk.sync()
        shim.kill_at(scene.args, call, place)
        disk.cut_power(journal_is_saved=journal_is_saved)
        scene.assert_nothing_is_lost()
        scene.finish()
    tally("power cuts survived", len(cuts) + 2)


def test_from_disk_catches_and_repairs_decay_that_the_page_cache_hides(blobcheck, disk, registry):
    store = Store(disk.path / "models")
    weights = registry.publish(store.add_model(host=registry.host, size=2 * MIB)).weights
    assert blobcheck.report(store, "--from-disk").verdict == "clean"
    assert weights.path.read_bytes() == weights.data
    disk.decay(weights.data[MIB : MIB + 4 * KIB])
    assert blobcheck.report(store).verdict == "clean"
    assert blobcheck.report(store, "--from-disk").faults == ["digest-mismatch"]
    assert blobcheck.report(store).faults == ["digest-mismatch"], "the cache is believed again"

    assert blobcheck.report("repair", store, "--insecure").verdict == "clean"
    disk.cut_power()
    assert weights.path.read_bytes() == weights.data
    tally("decays caught under the page cache")


def test_no_parity_is_made_of_decay_that_a_stamp_hides(blobcheck, disk):
    store = Store(disk.path / "models")
    weights = store.add_model(size=2 * MIB).weights
    time.sleep(2.1)  # A younger file earns no stamp.
    blobcheck.run("protect", store)
    disk.decay(weights.data[MIB : MIB + 4 * KIB])
    disk.cut_power()
    assert blobcheck.run("protect", store, "--quick", "--parity", "50").returncode == 3
    assert blobcheck.report("repair", store, "--offline").verdict == "clean"


def test_only_with_reflinks_is_a_blob_patched_on_a_disk_with_no_room_for_a_copy(
    blobcheck, disk, registry
):
    store = Store(disk.path / "models")
    weights = registry.publish(store.add_model(host=registry.host, size=24 * MIB)).weights
    write_at(weights.path, 5 * MIB, bytes(64 * KIB))
    damaged = weights.path.read_bytes()
    disk.sync()
    with open(disk.path / "filler", "wb") as filler:
        os.posix_fallocate(filler.fileno(), 0, shutil.disk_usage(disk.path).free - 12 * MIB)

    report = blobcheck.report("repair", store, "--insecure")
    finding = report.finding("zero-ranges")
    disk.cut_power()
    if disk.kind == "xfs":
        assert weights.path.read_bytes() == weights.data
        assert (store.path / finding["quarantined_to"]).read_bytes() == damaged
        assert registry.bytes_sent < 128 * KIB
    else:
        assert "not enough space" in finding["action"]
        assert weights.path.read_bytes() == damaged
