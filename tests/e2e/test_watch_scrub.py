"""The watch rereads the disk by itself, in the background."""

import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from support.disk_image import DiskImage
from support.files import KIB, MIB
from support.needs import needs_root, tool
from support.ollama_store import Store
from support.watch import QUIET, Watch, arrive, wait_until

pytestmark = needs_root


@pytest.fixture
def disk(scratch):
    with DiskImage(scratch, "ext4") as image:
        yield image


def bytes_from_disk(watch):
    return int(watch.figure("io", "read_bytes"))


def scrubbing_thread(watch):
    for task in Path(f"/proc/{watch.process.pid}/task").iterdir():
        try:
            if os.sched_getscheduler(int(task.name)) == os.SCHED_IDLE:
                return task.name
        except ProcessLookupError:
            continue
    return None


@pytest.mark.parametrize("size", [256 * KIB, 9 * MIB])
@pytest.mark.parametrize("more", [(), ("--guard",), ("--no-state",)], ids=str)
def test_decay_under_a_good_page_cache_is_found_and_repaired(blobcheck, disk, size, more):
    store = Store(disk.path / "models")
    blob = store.add_model(size=size).weights
    options = ("--max-age", "2s", "--repair", "--offline", "--protect", *more)
    with Watch(blobcheck, store, *options, "--to", blobcheck.scratch / "parity") as watch:
        watch.wait_for("protected", blob.path)
        disk.decay(blob.data[128 * KIB : 132 * KIB])
        assert blob.path.read_bytes() == blob.data
        watch.wait_for("damaged", blob.path)
        watch.wait_for("repaired", blob.path)
    assert blobcheck.report(store, "--from-disk", "--no-state").verdict == "clean"


def test_a_restart_reads_nothing_early_and_an_overdue_blob_from_the_disk(blobcheck, disk):
    store = Store(disk.path / "models")
    blob = store.add_model(size=8 * MIB).weights
    with Watch(blobcheck, store) as watch:
        watch.wait_for("verified", blob.path)
    disk.decay(blob.data[MIB : MIB + 4 * KIB])
    with Watch(blobcheck, store) as watch:
        watch.wait_for("verified", arrive(store, b"new").path)
        assert watch.logged("verified", blob.path) + watch.logged("damaged") == []
    time.sleep(QUIET)
    with Watch(blobcheck, store, "--max-age", "2s") as watch:
        watch.wait_for("damaged", blob.path)


def test_the_scrub_is_idle_caches_nothing_and_goes_on_where_a_stop_left_it(blobcheck, disk):
    store = Store(disk.path / "models")
    blob = store.add_model(size=48 * MIB).weights
    with Watch(blobcheck, store) as watch:
        watch.wait_for("verified", blob.path)
    with blob.path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    options = ("--max-age", "1s", "--rate-limit", "16M")

    def goes_on_after_a_stop():
        with Watch(blobcheck, store, *options) as watch:
            wait_until(lambda: bytes_from_disk(watch) > 4 * MIB)
            command = [tool("ionice"), "-p", scrubbing_thread(watch)]
            assert subprocess.check_output(command, text=True).strip() == "idle"
            assert os.sched_getscheduler(watch.process.pid) == os.SCHED_OTHER
            wait_until(lambda: bytes_from_disk(watch) > 16 * MIB)
        command = [tool("fincore"), "--noheadings", "--output", "PAGES", blob.path]
        assert subprocess.check_output(command, text=True).strip() == "0"
        with Watch(blobcheck, store, *options) as watch:
            watch.wait_for("verified", blob.path)
            # A read that is finished over two runs has no event, so this is that of the next round.
            return bytes_from_disk(watch) > 56 * MIB

    # Under load the stop may come too late, or the idle thread get no time to save its place.
    assert any(goes_on_after_a_stop() for _ in range(3))


def test_a_deleted_state_directory_gets_one_line_and_comes_back(blobcheck, disk, scratch):
    store, state = Store(disk.path / "models"), scratch / "deleted"
    blob = store.add_model(size=2 * MIB).weights
    with Watch(blobcheck, store, "--state-dir", state) as watch:
        watch.wait_for("verified", blob.path)
        time.sleep(1)
        shutil.rmtree(state)
        watch.wait_for_message("was deleted")
        watch.wait_for("verified", arrive(store, blob.data[::-1]).path)
        assert list(state.glob("stamps/*/*"))
    assert len(watch.messages) == 1


def test_an_unplugged_drive_gets_one_line_and_is_scrubbed_when_it_is_back(blobcheck, disk):
    store = Store(disk.path / "models")
    blob = store.add_model(size=2 * MIB).weights
    with Watch(blobcheck, store, "--max-age", "1s", "--seal", "--protect") as watch:
        watch.wait_for("protected", blob.path)
        with disk.unplugged():
            assert "is gone" in watch.wait_for("unverified")["finding"]["message"]
            time.sleep(QUIET)
            assert list(disk.path.iterdir()) == []
        watch.wait_for_message("the store is there now")
        disk.decay(blob.data[MIB : MIB + 4 * KIB])
        watch.wait_for("damaged", blob.path)
    assert len(watch.logged("unverified")) == len(watch.logged("damaged")) == 1
