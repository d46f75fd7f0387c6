"""A repair loses no write, makes no second copy, exposes nothing and keeps nobody out."""

import os
import subprocess
import threading

import pytest

from support.disk_image import DiskImage
from support.files import KIB, MIB, decay, invert_byte, random_bytes, write_at, zero
from support.made_store import write
from support.model_files import gguf, make_directory, seal_and_protect
from support.needs import needs_root
from support.ollama_store import Store
from support.program import NOBODY, PATIENCE, finish
from support.registry import Registry

WEIGHTS = gguf(size=MIB // 2)


def repair(blobcheck, store, *options):
    return blobcheck.report("repair", store, "--offline", *options)


@pytest.mark.parametrize("name", ["SHA256SUMS", "notes.txt", "manifest"])
def test_a_file_that_a_writer_has_open_is_not_replaced(blobcheck, scratch, store, name):
    root = (
        store.path if name == "manifest" else make_directory(scratch / "plain", {"notes.txt": b"a"})
    )
    file = store.add_model().manifest if name == "manifest" else root / name
    blobcheck.run("seal", root)
    blobcheck.run("protect", root)
    with open(file, "wb") as writer:
        report = repair(blobcheck, root)
        assert os.path.samestat(os.fstat(writer.fileno()), file.stat())
    assert report.verdict != "clean"
    assert repair(blobcheck, root).verdict == "clean"


def test_seal_does_not_replace_a_list_that_a_writer_has_open(blobcheck, scratch):
    directory = make_directory(scratch / "plain", {"a.txt": b"a"})
    blobcheck.run("seal", directory)
    write(directory / "b.txt", b"b")
    with open(directory / "SHA256SUMS", "ab"):
        done = blobcheck.run("seal", directory)
    assert done.returncode == 1 and "open for writing" in done.stderr


@pytest.mark.parametrize("name", ["a-latest.gguf", "z-latest.gguf"])
def test_a_symlink_stays_one_and_its_target_is_repaired(blobcheck, scratch, name):
    directory = make_directory(scratch / "plain", {"m.gguf": WEIGHTS})
    (directory / name).symlink_to("m.gguf")
    seal_and_protect(blobcheck, directory)
    for _ in range(2):
        decay(directory / "m.gguf", 9 * KIB)
        assert repair(blobcheck, directory).verdict == "clean"
        assert (directory / name).is_symlink() and (directory / name).read_bytes() == WEIGHTS


def test_a_plain_symlink_out_of_the_directory_stays_and_the_report_names_its_target(
    blobcheck, scratch
):
    directory, outside = (
        make_directory(scratch / "plain", {}),
        write(scratch / "outside.gguf", WEIGHTS),
    )
    (directory / "m.gguf").symlink_to(outside)
    seal_and_protect(blobcheck, directory)
    decay(outside, 9 * KIB)
    finding = repair(blobcheck, directory).finding("digest-mismatch")
    assert (directory / "m.gguf").is_symlink() and str(outside) in finding["action"]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("is_swapped", [False, True])
def test_one_run_repairs_a_blob_that_was_renamed_over_another(
    blobcheck, scratch, store, order, is_swapped
):
    a, b = [store.add_model(name, size=2 * MIB).weights for name in "ab"][::order]
    backup = a.path.rename(scratch / "backup")
    b.path.rename(a.path)
    options = ["--from", backup]
    if is_swapped:
        backup.rename(b.path)
        options = []
    assert repair(blobcheck, store, *options).verdict == "clean"
    assert [blob.path.read_bytes() == blob.data for blob in (a, b)] == [True, True]


def readable_by_another_user(directory, words):
    command = ["grep", "-rls", words, directory]
    other = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    return subprocess.run(command, capture_output=True, text=True, **other).stdout.split()


@needs_root
@pytest.mark.parametrize("options", [[], ["--in-place"]])
@pytest.mark.parametrize("mode", [0o700, 0o750, 0o755])
def test_quarantine_is_exactly_as_private_as_where_a_file_came_from(
    blobcheck, scratch, options, mode
):
    directory = make_directory(scratch / "plain", {"private/deep/prompt.txt": b"made-up secret"})
    (directory / "private").chmod(mode)
    seal_and_protect(blobcheck, directory)
    decay(directory / "private/deep/prompt.txt")
    assert repair(blobcheck, directory, *options).verdict == "clean"
    assert bool(readable_by_another_user(directory / ".blobcheck/quarantine", "up secret")) == (
        mode == 0o755
    )
    assert (directory / "private/deep/prompt.txt").stat().st_mode & 0o777 == 0o644


@needs_root
@pytest.mark.parametrize("source", ["parity", "backup"])
def test_a_patch_in_place_also_repairs_what_is_intact_only_in_the_page_cache(
    blobcheck, scratch, source
):
    with DiskImage(scratch, "ext4") as disk:
        store = Store(disk.path / "models")
        weights = store.add_model(weights=random_bytes(16 * MIB)).weights
        blobcheck.run(*(["protect", "--parity", "5"] if source == "parity" else []), store)
        write_at(weights.path, MIB, bytes(8 * KIB))
        disk.decay(weights.data[12 * MIB :][: 4 * KIB])
        options = [] if source == "parity" else ["--from", write(scratch / "backup", weights.data)]
        assert repair(blobcheck, store, "--in-place", *options).verdict == "clean"
        assert blobcheck.report(store, "--from-disk").verdict == "clean"


@pytest.mark.parametrize("options", [[], ["--in-place"]])
@pytest.mark.parametrize("then", ["serves", "fails"])
def test_a_repair_that_waits_for_a_server_keeps_no_other_repair_out_and_spoils_nothing(
    blobcheck, scratch, store, options, then
):
    asked, released = threading.Event(), threading.Event()
    with Registry() as registry:
        weights = registry.publish(store.add_model(host=registry.host)).weights
        registry.files = (
            {route: data[::-1] for route, data in registry.files.items()}
            if then == "fails"
            else registry.files
        )
        invert_byte(weights.path, 9 * KIB)

        def answer(request):
            asked.set()
            released.wait(PATIENCE)
            registry.serve(request)

        registry.answer = answer
        waiting = blobcheck.start("repair", store, "--insecure", *options)
        try:
            assert asked.wait(PATIENCE)
            backup = write(scratch / "backup", weights.data)
            assert repair(blobcheck, store, "--from", backup).verdict == "clean"
        finally:
            released.set()
            done = finish(waiting)
    assert (done.returncode, weights.path.read_bytes() == weights.data) == (0, True)
    assert not (store.path / ".blobcheck/work").exists()


def test_a_purge_leaves_a_download_that_is_under_way(blobcheck, store):
    asked, released = threading.Event(), threading.Event()
    with Registry() as registry:
        zero(registry.publish(store.add_model(host=registry.host)).weights.path)
        registry.answer = lambda r: (asked.set(), released.wait(PATIENCE), registry.serve(r))
        waiting = blobcheck.start("repair", store, "--insecure")
        try:
            assert asked.wait(PATIENCE)
            before = sorted(store.path.glob(".blobcheck/work/*"))
            purge = blobcheck.run("quarantine", "purge", store, "--yes")
            assert "another blobcheck" in purge.stdout + purge.stderr
            assert sorted(store.path.glob(".blobcheck/work/*")) == before != []
        finally:
            released.set()
            done = finish(waiting)
    assert done.returncode == 0, done.stdout
