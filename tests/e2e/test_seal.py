"""blobcheck seal."""

import os
import signal
import subprocess

import pytest

from support.files import GIB, KIB, MIB, contents_of, fill_disk, give_to, invert_byte, zero
from support.made_store import hex_of, write
from support.model_files import (
    INDEX,
    gguf,
    kinds_by_path,
    list_of,
    make_directory,
    sharded,
    torch_zip,
)
from support.needs import needs_root, tool
from support.ollama_store import Store
from support.program import NOBODY
from support.terminal import Terminal

FILES = {"a/m.pt": torch_zip(), "config.json": b"{}", "empty": b"", "m.gguf": gguf()}


@pytest.fixture
def directory(scratch):
    return make_directory(scratch / "weights", FILES)


def listed(directory):
    return (directory / "SHA256SUMS").read_bytes()


@pytest.mark.parametrize("checker", ["sha256sum", "shasum -a 256"])
def test_real_programs_accept_the_list_whatever_the_names(blobcheck, directory, checker):
    names = [
        "-",
        " ",
        "a b/é",
        "*x",
        " x",
        "x ",
        "back\\slash",
        "new\nline",
        "#1",
        os.fsdecode(b"\xff"),
    ]
    if checker == "sha256sum":
        names.append("return\r")
    make_directory(directory, {name: os.fsencode(name) for name in names})
    assert blobcheck.run("seal", directory).returncode == 0
    program, *options = checker.split()
    told = subprocess.check_output(
        [tool(program), *options, "--strict", "-c", "SHA256SUMS"], cwd=directory
    )
    assert (
        told.count(b": OK\n")
        == blobcheck.report(directory).blobs["verified"]
        == len(names) + len(FILES)
    )


def test_it_writes_only_the_list_and_the_file_records_and_a_second_run_nothing(
    blobcheck, directory
):
    before = contents_of(directory)
    done = blobcheck.run("seal", directory)
    assert (done.returncode, done.stderr, "4 files sealed" in done.stdout) == (0, "", True)
    assert listed(directory) == list_of(FILES)
    assert contents_of(directory).keys() - before.keys() == {
        "SHA256SUMS",
        ".blobcheck",
        ".blobcheck/file-records",
    }
    written = (directory / "SHA256SUMS").stat().st_ino
    assert blobcheck.run("seal", directory, "--quiet").stdout == ""
    assert (directory / "SHA256SUMS").stat().st_ino == written


def test_it_leaves_out_what_is_hidden_in_a_store_unfinished_or_has_a_digest(blobcheck, directory):
    Store(directory / "ollama").add_model()
    others = {".env": b"", ".git/HEAD": b"", "n.gguf.part": b"", hex_of(b"right"): b"wrong"}
    make_directory(directory, others | {"b/n": b"1", "b/SHA256SUMS": list_of({"n": b"1"})})
    (directory / "linked").symlink_to(directory / "a")
    os.mkfifo(directory / "pipe")
    done = blobcheck.run("seal", directory)
    assert (done.returncode, listed(directory)) == (0, list_of(FILES))
    assert done.stdout.count("Skipped") == 4


def test_it_keeps_every_byte_of_a_list_and_the_digest_of_a_changed_file(blobcheck, directory):
    earlier = f"# mine\r\nSHA256 (m.gguf) = {hex_of(gguf())}\r\n{hex_of(b'')} *gone".encode()
    write(directory / "SHA256SUMS", earlier).chmod(0o600)
    invert_byte(directory / "m.gguf", 9 * KIB)
    assert blobcheck.run("seal", directory).returncode == 0
    assert listed(directory).startswith(earlier + b"\n")
    assert (directory / "SHA256SUMS").stat().st_mode & 0o777 == 0o600
    assert kinds_by_path(blobcheck.report(directory)) == {
        "gone": "missing",
        "m.gguf": "digest-mismatch",
    }


def test_update_renews_and_drops_lines_and_prints_the_digests_that_go(blobcheck, directory):
    write(directory / "SHA256SUMS", b"# mine\n" + list_of(FILES))
    write(directory / "m.gguf", gguf(2))
    (directory / "empty").unlink()
    done = blobcheck.run("seal", directory, "--update")
    assert (done.returncode, hex_of(gguf()) in done.stdout) == (0, True)
    now = {name: data for name, data in FILES.items() if data} | {"m.gguf": gguf(2)}
    assert listed(directory) == b"# mine\n" + list_of(now)


@pytest.mark.parametrize("name", ["m.gguf", "a/m.pt"])
@pytest.mark.parametrize("harm", [zero, lambda path: os.truncate(path, 9 * KIB)])
def test_a_broken_file_is_neither_sealed_nor_renewed(blobcheck, directory, name, harm):
    harm(directory / name)
    done = blobcheck.run("seal", directory)
    assert (done.returncode, f"{name} was not sealed" in done.stderr) == (1, True)
    assert listed(directory) == list_of({n: data for n, data in FILES.items() if n != name})
    write(directory / "SHA256SUMS", list_of(FILES))
    assert blobcheck.run("seal", directory, "--update").returncode == 1
    assert listed(directory) == list_of(FILES)


def test_update_keeps_the_line_of_a_file_that_was_saved_again_and_cut_short(blobcheck, directory):
    assert blobcheck.run("seal", directory).returncode == 0
    write(directory / "m.gguf", gguf(2)[: 9 * KIB])
    done = blobcheck.run("seal", directory, "--update")
    assert (done.returncode, listed(directory)) == (1, list_of(FILES))


def test_a_broken_index_is_not_sealed(blobcheck, directory):
    make_directory(directory, sharded() | {INDEX: b"{"})
    assert blobcheck.run("seal", directory).returncode == 1
    assert INDEX.encode() not in listed(directory)


def test_update_keeps_the_line_of_a_symlink_whose_drive_is_away(blobcheck, directory):
    blobcheck.run("seal", directory)
    (directory / "config.json").unlink()
    (directory / "config.json").symlink_to("/mnt/unplugged/config.json")
    assert blobcheck.run("seal", directory, "--update").returncode == 1
    assert listed(directory) == list_of(FILES)


def test_update_keeps_the_lines_behind_a_symlink_to_a_directory_that_is_away(blobcheck, directory):
    blobcheck.run("seal", directory)
    (directory / "a").rename(directory.parent / "drive")
    (directory / "a").symlink_to("/mnt/unplugged")
    assert blobcheck.run("seal", directory, "--update").returncode == 1
    assert listed(directory) == list_of(FILES)


def test_update_drops_a_line_that_a_nearer_list_has_overruled(blobcheck, directory):
    write(directory / "SHA256SUMS", list_of(FILES | {"a/m.pt": b"older"}))
    write(directory / "a/SHA256SUMS", list_of({"m.pt": torch_zip()}))
    assert blobcheck.run("seal", directory).returncode == 1
    assert blobcheck.run("seal", directory, "--update").returncode == 0
    assert blobcheck.report(directory).findings == []


def test_a_file_that_aria2_is_still_filling_is_not_sealed(blobcheck, directory):
    write(directory / "m.gguf.aria2", b"")
    assert blobcheck.run("seal", directory).returncode == 1
    assert b"m.gguf" not in listed(directory)


def test_update_changes_no_other_list(blobcheck, directory):
    write(directory / "m.gguf.sha256", hex_of(gguf(2)))
    done = blobcheck.run("seal", directory, "--update")
    assert (done.returncode, "another list" in done.stderr) == (1, True)
    assert blobcheck.report(directory).faults == ["digest-mismatch"]


@pytest.mark.parametrize("name", ["SHA256SUMS", "a/SHA256SUMS", "m.gguf.sha256"])
def test_nothing_is_sealed_while_a_list_is_damaged(blobcheck, directory, name):
    write(directory / name, bytes(80))
    before = contents_of(directory)
    done = blobcheck.run("seal", directory, "--update")
    assert (done.returncode, f"{name}: every byte is zero" in done.stderr) == (1, True)
    assert contents_of(directory) == before


def test_an_unknown_format_that_ends_in_many_zeros_is_sealed_with_a_warning(blobcheck, directory):
    write(directory / "stopped.h5", gguf()[: -200 * KIB] + bytes(200 * KIB))
    write(directory / "padded.h5", gguf()[: -4 * KIB] + bytes(4 * KIB))
    done = blobcheck.run("seal", directory)
    (warning,) = done.stderr.splitlines()
    assert (done.returncode, "stopped.h5 ends in 200" in warning) == (0, True)


def test_a_store_a_file_and_a_linked_list_are_refused(blobcheck, scratch, directory, store):
    store.add_model()
    (directory / "SHA256SUMS").symlink_to(write(scratch / "elsewhere", list_of(FILES)))
    before = contents_of(scratch)
    for path in (
        store.path,
        store.path / "blobs",
        directory / "m.gguf",
        scratch / "absent",
        directory,
    ):
        done = blobcheck.run("seal", path, "--no-state")
        assert (done.returncode, "nothing was sealed" in done.stderr) == (1, True)
    assert contents_of(scratch) == before


def test_on_a_full_disk_the_earlier_list_stays_intact(blobcheck, scratch, mount):
    directory = make_directory(
        mount(scratch / "disk"), {"a": b"1", "SHA256SUMS": list_of({"a": b"1"})}
    )
    fill_disk(directory)
    before = contents_of(directory)
    done = blobcheck.run("seal", directory)
    assert (done.returncode, "No space left" in done.stderr) == (1, True)
    assert contents_of(directory) == before


def test_the_first_check_of_a_sealed_file_can_tell_where_it_is_damaged(blobcheck, directory):
    path = write(directory / "large.gguf", gguf(size=4 * MIB))
    blobcheck.run("seal", directory)
    invert_byte(path, 9 * MIB)
    finding = blobcheck.report(directory).finding("digest-mismatch")
    assert finding["ranges"] == [{"offset": 8 * MIB, "length": 4 * MIB}]
    assert "third" in finding["tensors"]


def test_it_shows_progress_and_after_an_interrupt_keeps_what_it_has_read(blobcheck, directory):
    os.truncate(write(directory / "huge", b"!"), 500 * GIB)
    with Terminal(blobcheck, "seal", directory) as terminal:
        terminal.wait_for("%")
        terminal.process.send_signal(signal.SIGINT)
        assert terminal.wait() == 1
    assert "huge was not sealed" in terminal.screen
    assert listed(directory) == list_of(FILES)


@needs_root
def test_root_gives_the_list_to_the_directories_owner_with_no_digest_of_a_secret(
    blobcheck, scratch, directory
):
    write(scratch / "secret", b"1234").chmod(0o600)
    (directory / "planted").symlink_to(scratch / "secret")
    give_to(NOBODY, directory)
    assert blobcheck.run("seal", directory).returncode == 1
    assert (listed(directory), (directory / "SHA256SUMS").stat().st_uid) == (list_of(FILES), NOBODY)
