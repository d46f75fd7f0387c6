"""--quick on real mounts where bytes can change under the same times."""

import contextlib
import mmap
import subprocess
import time

import pytest

from support.disk_image import DiskImage
from support.files import MIB, invert_byte
from support.mounts import mounted
from support.needs import tool
from support.ollama_store import Store
from support.shim import Shim

LONG_AGO = "1700000000"
SETTLING = 2.1


def overlay(scratch, lower, writable):
    upper, work = writable / "upper", writable / "work"
    upper.mkdir(exist_ok=True)
    work.mkdir(exist_ok=True)
    layers = f"lowerdir={lower},upperdir={upper},workdir={work}"
    return mounted(scratch / "merged", "-t", "overlay", "overlay", "-o", layers)


def pack(kind, directory, image):
    command = {
        "squashfs": ["mksquashfs", directory, image, "-all-time", LONG_AGO, "-processors", "1"],
        "erofs": ["mkfs.erofs", "-T", LONG_AGO, image, directory],
        "ext4": ["mkfs.ext4", "-I", "256", "-d", directory, image, "16M"],
    }[kind]
    subprocess.run([tool(command[0]), *command[1:]], check=True, capture_output=True)
    return image


@pytest.mark.parametrize("is_under_overlay", [False, True])
@pytest.mark.parametrize("kind", ["squashfs", "erofs", "ext4"])
def test_quick_sees_another_image_with_the_same_times(
    blobcheck, scratch, store, mount, kind, is_under_overlay
):
    weights = store.add_model(size=2 * MIB).weights
    intact = pack(kind, store.path, scratch / "intact.img")
    if kind == "ext4":  # Its builder copies the ctime, so the finished image is changed instead.
        changed = scratch / "changed.img"
        changed.write_bytes(intact.read_bytes().replace(weights.data[:64], b"x" * 64))
        time.sleep(SETTLING)
    else:
        invert_byte(weights.path)
        changed = pack(kind, store.path, scratch / "changed.img")
    for image, faults in ((intact, []), (changed, ["digest-mismatch"])):
        with contextlib.ExitStack() as stack:
            root = stack.enter_context(mounted(scratch / "image", "-o", "loop,ro", image))
            if is_under_overlay:
                root = stack.enter_context(overlay(scratch, root, mount(scratch / image.stem)))
            assert blobcheck.report(root, "--quick").faults == faults


@pytest.mark.parametrize("place", ["tmpfs", "ramfs", "overlay on tmpfs"])
def test_quick_sees_a_write_through_a_mapping_in_memory(blobcheck, scratch, store, mount, place):
    root = mount(scratch / "memory", "size=8m", place.split()[-1])
    with contextlib.ExitStack() as stack:
        if place.startswith("overlay"):
            root = stack.enter_context(overlay(scratch, store.path, root))
        file = stack.enter_context(Store(root).add_model(size=2 * MIB).weights.path.open("r+b"))
        mapping = stack.enter_context(mmap.mmap(file.fileno(), 0))
        mapping[0] ^= 0
        time.sleep(SETTLING)
        assert blobcheck.report(root, "--quick").faults == []
        mapping[0] ^= 1
        assert blobcheck.report(root, "--quick").faults == ["digest-mismatch"]


@pytest.mark.parametrize("kind", ["ext4", "xfs"])
def test_a_write_to_a_dirty_mapping_around_the_sync_earns_no_stamp(blobcheck, scratch, kind):
    with DiskImage(scratch, kind) as disk:
        weights = Store(disk.path).add_model(size=2 * MIB).weights
        with weights.path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
            mapping[0] ^= 0
            time.sleep(SETTLING)
            shim = Shim(blobcheck)
            shim.pause_at([disk.path], "sync", 0, lambda: mapping.write(b"changed"))
            assert shim.spoilt == [weights.path]
            assert blobcheck.report(disk.path, "--quick").faults == ["digest-mismatch"]


@pytest.mark.parametrize("kind", ["ext4", "xfs"])
def test_a_container_keeps_the_stamps_of_both_layers_when_it_starts_again(
    blobcheck, scratch, mount, kind
):
    with DiskImage(scratch, kind) as disk:
        lower = Store(disk.path / "lower")
        lower.add_model("baked", size=2 * MIB)
        with overlay(scratch, lower.path, disk.path) as root:
            Store(root).add_model("pulled", size=2 * MIB)
            time.sleep(SETTLING)
            blobcheck.run(root)
        mount(scratch / "takes-the-device-number")
        with overlay(scratch, lower.path, disk.path) as root:
            assert blobcheck.report(root, "--quick").blobs["unchanged"] == 2
