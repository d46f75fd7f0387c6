"""The watch and its guard leave a user's changes to plain files alone, and still repair decay."""

import os
import time

import pytest

from support.files import KIB, MIB, contents_of, decay, zero
from support.model_files import gguf, list_of, make_folder, seal_and_protect
from support.needs import needs_root
from support.watch import QUIET, Watch, load

FILES = {
    "m.gguf": gguf(size=MIB // 2),
    "edited.gguf": gguf(1),
    "moved.txt": b"to be moved",
    "deleted.txt": b"to be deleted",
}
REPAIR = ("--repair", "--offline")


@pytest.fixture
def folder(blobcheck, scratch):
    return seal_and_protect(blobcheck, make_folder(scratch / "weights", FILES))


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_watch_and_its_restart_report_each_change_undo_none_and_lose_no_recovery_data(
    blobcheck, folder
):
    protection = contents_of(folder / ".blobcheck/protection")
    for is_restart in (False, True):
        with Watch(blobcheck, folder, *REPAIR, "--protect", "--quarantine") as watch:
            if not is_restart:
                watch.wait_for("verified", folder / "edited.gguf")
                (folder / "edited.gguf").write_bytes(FILES["edited.gguf"][:-4] + b"next")
                (folder / "moved.txt").rename(folder / "elsewhere.txt")
                (folder / "deleted.txt").unlink()
                changed = files_in(folder)
            decay(folder / "m.gguf", 9 * KIB)
            watch.wait_for("repaired", folder / "m.gguf")
            edit, move, deletion = (
                watch.wait_for("damaged", folder / name)["finding"] for name in list(FILES)[1:]
            )
            # The advice comes only once the watch has nothing left to try.
            watch.wait_for_remark("what to do")
        assert (edit["modified"], move["found_at"]) == (True, "elsewhere.txt")
        assert deletion["kind"] == "missing"
        assert (len(watch.told("repaired")), watch.said("not repaired")) == (1, [])
        assert files_in(folder) == changed
    assert protection.items() <= contents_of(folder / ".blobcheck/protection").items()
    blobcheck.run("repair", folder, "--offline", "--revert")
    assert FILES.items() <= files_in(folder).items()


@needs_root
def test_a_modified_file_opens_and_is_saved_again_without_waiting_for_a_hash(blobcheck, folder):
    path = folder / "edited.gguf"
    with Watch(blobcheck, folder, "--guard", "--strict", *REPAIR) as watch:
        for epoch in range(2, 5):
            began = time.monotonic()
            with path.open("wb", 0) as file:
                file.write(gguf(epoch))
                assert load(path) == gguf(epoch)
            (folder / "draft").write_bytes(gguf(epoch + 10))
            (folder / "draft").rename(path)
            assert load(path) == gguf(epoch + 10)
            assert epoch == 2 or time.monotonic() - began < QUIET
        assert watch.wait_for("damaged", path)["finding"]["modified"]
        assert load(path) == gguf(14)
        watch.wait_for_remark("--update")
    assert watch.told("refused") == watch.told("repaired") == []


@needs_root
@pytest.mark.parametrize("harm", [decay, zero])
@pytest.mark.parametrize("options", [(), REPAIR])
def test_a_plain_file_that_decayed_or_holds_only_zeros_is_refused_or_repaired(
    blobcheck, folder, harm, options
):
    path = folder / "edited.gguf"
    with Watch(blobcheck, folder, "--guard", *options):
        for _ in range(2 if options else 1):
            assert load(path) == FILES["edited.gguf"]
            harm(path)
            assert load(path) == (FILES["edited.gguf"] if options else None)


@needs_root
def test_the_guard_tells_an_edit_by_the_records_of_protection_elsewhere(blobcheck, scratch):
    files = {"m.gguf": gguf()}
    folder = make_folder(scratch / "weights", files | {"SHA256SUMS": list_of(files)})
    assert blobcheck.report("protect", folder, "--to", scratch / "backup").verdict == "clean"
    (folder / "m.gguf").write_bytes(gguf(1))
    os.utime(folder / "m.gguf", (1e9, 1e9))  # Older than the list, as `cp -p` may leave it.
    with Watch(blobcheck, folder, "--guard", "--protect", "--to", scratch / "backup"):
        assert load(folder / "m.gguf") == gguf(1)
