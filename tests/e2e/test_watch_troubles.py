"""A watch goes on whatever happens to its disk, its store, its log and its watches."""

import mmap
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.disk_image import DiskImage
from support.files import KIB, MIB, fill_disk, random_bytes, zero
from support.needs import needs_root, tool
from support.ollama_server import OllamaServer
from support.ollama_store import Store
from support.program import finish
from support.watch import QUIET, Watch, arrive, load, wait_until

pytestmark = needs_root


@pytest.mark.parametrize("is_watched", [False, True])
def test_a_power_cut_after_a_pull_leaves_zeros_unless_the_store_is_watched(
    blobcheck, scratch, tiny_registry, is_watched
):
    with DiskImage(scratch, "ext4") as disk:
        store = Store(disk.path / "models")
        with OllamaServer(store.path, blobcheck.home) as ollama:
            if is_watched:
                with Watch(blobcheck, store, "--report", "now.json") as watch:
                    ollama.pull(tiny_registry.model)
                    for path in (store.path / "blobs").iterdir():
                        watch.wait_for("verified", path)
                    wait_until(lambda: "test/tiny" in text_of(scratch / "now.json"))
            else:
                ollama.pull(tiny_registry.model)
        disk.cut_power()
        report = blobcheck.report(store, "--no-state")
        if is_watched:
            assert (report.verdict, report.models) == ("clean", {tiny_registry.model: "ok"})
        else:
            assert "zero-filled" in report.faults


def text_of(path):
    return path.read_text() if path.exists() else ""


def test_decay_that_the_audit_finds_reaches_the_guard(blobcheck, scratch):
    with DiskImage(scratch, "ext4") as disk:
        store = Store(disk.path / "models")
        blob = store.add_model(size=2 * MIB).weights
        with Watch(blobcheck, store, "--guard") as watch:
            watch.wait_for("verified", blob.path)
            disk.decay(blob.data[MIB : MIB + 4 * KIB])
            assert blobcheck.report(store, "--from-disk").faults == ["digest-mismatch"]
            watch.wait_for("damaged", blob.path)
            assert load(blob.path) is None


def test_a_store_that_is_unmounted_and_comes_back_gets_a_line_each_time(blobcheck, scratch):
    real, mount_point = Store(scratch / "real"), scratch / "mount_point"
    model = real.add_model()
    mount_point.mkdir()
    bind = ["mount", "--bind", real.path, mount_point]
    subprocess.run(bind, check=True)
    try:
        with Watch(blobcheck, mount_point, "--guard") as watch:
            watch.wait_for("verified", mount_point / model.weights.name)
            wait_until(lambda: subprocess.run(["umount", mount_point]).returncode == 0)
            assert watch.wait_for("unverified")["finding"]["kind"] == "no-store"
            zero(model.weights.path)
            subprocess.run(bind, check=True)
            watch.wait_for_message("the store is there now")
            assert load(mount_point / model.weights.name) is None
        assert len(watch.logged("unverified")) == len(watch.logged("damaged")) == 1
    finally:
        subprocess.run(["umount", "--lazy", mount_point])


@pytest.mark.parametrize("directory", ["top", "top/models", "top/models/blobs"])
def test_a_directory_that_is_replaced_is_scanned_again(blobcheck, scratch, directory):
    store = Store(scratch / "top/models")
    model = store.add_model()
    shutil.copytree(scratch / "top", scratch / "next/top")
    zero(scratch / "next/top/models" / model.weights.name)
    with Watch(blobcheck, store) as watch:
        watch.wait_for("verified", model.weights.path)
        (scratch / directory).rename(scratch / "old")
        (scratch / "next" / directory).rename(scratch / directory)
        watch.wait_for("damaged", model.weights.path)
        watch.wait_for("verified", arrive(store, b"new").path)


def test_changes_that_overflow_the_queue_are_not_lost(blobcheck, store):
    model = store.add_model()
    most = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with Watch(blobcheck, store) as watch:
        watch.wait_for("verified", model.weights.path)
        watch.process.send_signal(signal.SIGSTOP)
        # These do not concern the store, so only the overflow can reveal what follows.
        names = [blobcheck.scratch / "a", blobcheck.scratch / "b"]
        names[0].touch()
        for turn in range(most):
            names[turn % 2].rename(names[1 - turn % 2])
        zero(model.weights.path)
        watch.process.send_signal(signal.SIGCONT)
        watch.wait_for("damaged", model.weights.path)


def test_at_the_limit_of_watches_it_warns_once_and_polls(blobcheck, store):
    model = store.add_model()
    script = 'echo 2 >/proc/sys/user/max_inotify_watches && exec "$@"'
    with Watch(blobcheck, store, wrapper=["unshare", "-Ur", "sh", "-c", script, "-"]) as watch:
        watch.wait_for("verified", model.weights.path)
        watch.wait_for("verified", arrive(store, b"new").path)
    assert len(watch.messages_with("max_user_watches")) == 1


def test_a_mount_that_reports_no_changes_is_polled(blobcheck, scratch):
    behind, mount_point = Store(scratch / "behind"), scratch / "mount_point"
    model = behind.add_model()
    mount_point.mkdir()
    subprocess.run([tool("mergerfs"), "-o", "use_ino", behind.path, mount_point], check=True)
    try:
        with Watch(blobcheck, mount_point) as watch:
            watch.wait_for("verified", mount_point / model.weights.name)
            zero(model.weights.path)
            watch.wait_for("damaged", mount_point / model.weights.name)
        assert len(watch.messages_with("FUSE")) == 1
    finally:
        subprocess.run(["umount", "--lazy", mount_point], check=True)


def test_in_memory_a_write_through_a_mapping_is_seen_at_the_close(blobcheck, scratch, mount):
    store = Store(mount(scratch / "memory") / "models")
    blob = store.add_model().weights
    with Watch(blobcheck, store) as watch:
        watch.wait_for("verified", blob.path)
        with blob.path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as pages:
            pages[100] ^= 0xFF
        watch.wait_for("damaged", blob.path)


def test_a_full_disk_gets_one_line_for_each_thing_it_stops_and_all_is_made_up_for_later(
    blobcheck, scratch, mount
):
    disk = mount(scratch / "small", "size=4m")
    store = Store(disk / "models")
    model = store.add_model()
    backup = shutil.copytree(store.path, scratch / "backup")
    zero(model.weights.path)
    filler = fill_disk(disk)
    options = ("--repair", "--offline", "--from", backup, "--protect", "--report", disk / "r.json")
    with Watch(blobcheck, store, *options) as watch:
        watch.wait_for_message("not repaired")
        time.sleep(1.5)
        filler.unlink()
        watch.wait_for("repaired", model.weights.path)
        watch.wait_for("protected", model.weights.path)
        wait_until(lambda: '"verdict":"clean"' in text_of(disk / "r.json"))
    for words in ("not repaired", "r.json", "not protected"):
        assert len(watch.messages_with(words)) == 1, watch.messages


def test_a_log_that_nobody_reads_holds_up_neither_the_guard_nor_the_end(blobcheck, scratch):
    # Long lines fill the queue with few blobs.
    store = Store(scratch.joinpath(*["x" * 250] * 12))
    model = store.add_model()
    for number in range(1000):
        store.add_blob(random_bytes(16, number))
    with (scratch / "errors").open("w") as errors:
        watch = blobcheck.start("watch", store, "--guard", "--no-state", stderr=errors)
    try:
        wait_until(lambda: "lines are being dropped" in text_of(scratch / "errors"))
        zero(model.weights.path)
        assert load(model.weights.path) is None
        assert load(model.config.path) == model.config.data
        watch.terminate()
        assert watch.wait(10 * QUIET) == 0
    finally:
        watch.kill()
    assert text_of(scratch / "errors").count("dropped") == 1


def test_a_closed_log_is_reported_once_and_the_watch_goes_on(blobcheck, store):
    reader, writer = os.pipe()
    os.close(reader)
    watch = blobcheck.start("watch", store, "--quarantine", stdout=writer)
    os.close(writer)
    try:
        bad = arrive(store, b"right", written=b"wrong")
        wait_until(lambda: not bad.path.exists())
    finally:
        watch.terminate()
    done = finish(watch)
    assert (done.returncode, done.stderr.count("Broken pipe")) == (0, 1)
