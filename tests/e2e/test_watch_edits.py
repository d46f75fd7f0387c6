"""The watch and its guard leave a user's changes to plain files alone, and still repair decay."""

import os
import time

import pytest

from support.files import KIB, MIB, contents_of, decay, zero
from support.model_files import gguf, list_of, make_directory, seal_and_protect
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
def directory(blobcheck, scratch):
    return seal_and_protect(blobcheck, make_directory(scratch / "weights", FILES))


def files_in(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


def test_a_watch_and_its_restart_report_each_change_undo_none_and_lose_no_recovery_data(
    blobcheck, directory
):
    protection = contents_of(directory / ".blobcheck/protection")
    for is_restart in (False, True):
        with Watch(blobcheck, directory, *REPAIR, "--protect", "--quarantine") as watch:
            if not is_restart:
                watch.wait_for("verified", directory / "edited.gguf")
                (directory / "edited.gguf").write_bytes(FILES["edited.gguf"][:-4] + b"next")
                (directory / "moved.txt").rename(directory / "elsewhere.txt")
                (directory / "deleted.txt").unlink()
                changed = files_in(directory)
            decay(directory / "m.gguf", 9 * KIB)
            watch.wait_for("repaired", directory / "m.gguf")
            edit, move, deletion = (
                watch.wait_for("damaged", directory / name)["finding"] for name in list(FILES)[1:]
            )
            # The advice comes only once the watch has nothing left to try.
            watch.wait_for_message("what to do")
        assert (edit["modified"], move["found_at"]) == (True, "elsewhere.txt")
        assert deletion["kind"] == "missing"
        assert (len(watch.logged("repaired")), watch.messages_with("not repaired")) == (1, [])
        assert files_in(directory) == changed
    assert protection.items() <= contents_of(directory / ".blobcheck/protection").items()
    blobcheck.run("repair", directory, "--offline", "--revert")
    assert FILES.items() <= files_in(directory).items()


@needs_root
def test_a_modified_file_opens_and_is_saved_again_without_waiting_for_a_hash(blobcheck, directory):
    path = directory / "edited.gguf"
    with Watch(blobcheck, directory, "--guard", "--strict", *REPAIR) as watch:
        for epoch in range(2, 5):
            began = time.monotonic()
            with path.open("wb", 0) as file:
                file.write(gguf(epoch))
                assert load(path) == gguf(epoch)
            (directory / "draft").write_bytes(gguf(epoch + 10))
            (directory / "draft").rename(path)
            assert load(path) == gguf(epoch + 10)
            assert epoch == 2 or time.monotonic() - began < QUIET
        assert watch.wait_for("damaged", path)["finding"]["modified"]
        assert load(path) == gguf(14)
        watch.wait_for_message("--update")
    assert watch.logged("refused") == watch.logged("repaired") == []


@needs_root
@pytest.mark.parametrize("harm", [decay, zero])
@pytest.mark.parametrize("options", [(), REPAIR])
def test_a_plain_file_that_decayed_or_holds_only_zeros_is_refused_or_repaired(
    blobcheck, directory, harm, options
):
    path = directory / "edited.gguf"
    with Watch(blobcheck, directory, "--guard", *options):
        for _ in range(2 if options else 1):
            assert load(path) == FILES["edited.gguf"]
            harm(path)
            assert load(path) == (FILES["edited.gguf"] if options else None)


@needs_root
def test_the_guard_recognises_an_edit_by_the_records_of_protection_elsewhere(blobcheck, scratch):
    files = {"m.gguf": gguf()}
    directory = make_directory(scratch / "weights", files | {"SHA256SUMS": list_of(files)})
    assert blobcheck.report("protect", directory, "--to", scratch / "backup").verdict == "clean"
    (directory / "m.gguf").write_bytes(gguf(1))
    os.utime(directory / "m.gguf", (1e9, 1e9))  # Older than the list, as `cp -p` may leave it.
    with Watch(blobcheck, directory, "--guard", "--protect", "--to", scratch / "backup"):
        assert load(directory / "m.gguf") == gguf(1)
