"""SHA256SUMS and NAME.sha256, as programs write them and people save them."""

import os
import shutil
import subprocess
import time

import pytest

from support.files import KIB, MIB, contents_of, invert_byte, zero
from support.made_store import hex_of, write
from support.model_files import (
    gguf,
    kinds_by_path,
    lfs_pointer,
    list_of,
    make_directory,
    make_old,
    safetensors,
)
from support.needs import tool
from support.ollama_store import Store

DATA = gguf()
HEX = hex_of(DATA)
ODD_NAMES = ["a b/é.gguf", " lead", "trail ", "*star", "(x) = y", "back\\slash", "new\nline", "#1"]


@pytest.fixture
def directory(scratch):
    return scratch / "weights"


@pytest.mark.parametrize(
    "command",
    [
        "sha256sum",
        "sha256sum --binary",
        "sha256sum --tag",
        "shasum -a 256",
        "shasum -a 256 --binary",
        "shasum -a 256 --tag",
        "openssl dgst -sha256",
        "openssl dgst -sha256 -r",
    ],
)
def test_what_a_real_program_writes_verifies_every_file(blobcheck, directory, command):
    program, *options = command.split()
    names = [name for name in ODD_NAMES if program != "openssl" or "\n" not in name]
    make_directory(directory, {name: gguf(name) for name in names})
    text = subprocess.check_output([tool(program), *options, *names], cwd=directory)
    write(directory / "SHA256SUMS", text)
    report = blobcheck.report(directory)
    assert (report.findings, report.blobs["verified"]) == ([], len(names))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("SHA256SUMS", f"\ufeff# release 2\r\n\r\n  {HEX.upper()} *./sub//m.gguf\r\n"),
        ("SHA256SUMS", f"{HEX}\tsub/m.gguf  "),
        ("SHA256SUMS", f"{HEX} sub\\m.gguf\n"),
        ("SHA256SUMS", f"{HEX}  DIRECTORY/sub/m.gguf\n"),
        ("SHA256SUMS", f"{HEX}  sub/m.gguf\n{HEX}  sub/m.gguf\n{hex_of(b'')}  SHA256SUMS\n"),
        ("sub/SHA256SUMS", f"{HEX}  m.gguf"),
        ("sub/m.gguf.sha256", f"{HEX} \r\n"),
        ("sub/m.gguf.sha256", f"{HEX}  -\n"),
        ("sub/m.gguf.sha256", f"{HEX}  sub/m.gguf\n"),
        ("sub/m.gguf.sha256", f"{HEX}  sub\\m.gguf\n"),
        ("sub/m.sha256", HEX),
        ("all.sha256", f"{HEX}  sub/m.gguf\n"),
    ],
)
def test_a_list_as_people_save_it_verifies_its_file_and_finds_a_change(
    blobcheck, directory, name, text
):
    make_directory(directory, {"sub/m.gguf": DATA, name: text.replace("DIRECTORY", str(directory))})
    report = blobcheck.report(directory)
    assert (report.findings, report.blobs["verified"]) == ([], 1)
    invert_byte(directory / "sub/m.gguf", 9 * KIB)
    assert kinds_by_path(blobcheck.report(directory)) == {"sub/m.gguf": "digest-mismatch"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (b"", "empty"),
        (bytes(80), "every byte is zero"),
        (f"{HEX}  m.gguf\n".encode("utf-16"), "UTF-16"),
        (
            f"{HEX}  é.gguf\n".encode("latin-1"),
            "line 1 names \\xe9.gguf, which does not exist and is not UTF-8",
        ),
        (f"{HEX}  m.gguf\r{HEX}  n.gguf\r", "line 1 is not a checksum and a name"),
        (f"# fine\n{HEX[:63]}  m.gguf\n", "line 2 has a checksum of another length"),
        (f"SHA256 (m.gguf) = {HEX[:32]}\n", "than its label says"),
        ("\n<!DOCTYPE html>\n<p>Sign in", "a web page"),
        (lfs_pointer(DATA), "Git LFS pointer"),
        (f"{HEX}\n", "no file name"),
        ("404\nNot found\nSorry\n", "(and 2 more bad lines)"),
        (f"{HEX}  ../outside.gguf\n", "outside the list's directory"),
        (f"{HEX}  ..\\outside.gguf\n", "outside the list's directory"),
        (f"{HEX}  /etc/passwd\n", "outside the list's directory"),
    ],
    ids=range(14),
)
def test_a_bad_list_is_named_with_the_cause_and_verifies_nothing(blobcheck, directory, text, words):
    write(directory.parent / "outside.gguf", DATA)
    make_directory(directory, {"m.gguf": DATA, "SHA256SUMS": text})
    for path in (directory, directory / "m.gguf"):
        report = blobcheck.report(path)
        assert kinds_by_path(report) == {"SHA256SUMS": "manifest-invalid", "m.gguf": "no-digest"}
        assert words.lower() in report.finding("manifest-invalid")["message"].lower()


def test_the_good_lines_of_a_list_with_a_bad_one_still_count(blobcheck, directory):
    make_directory(directory, {"m.gguf": DATA, "SHA256SUMS": f"oops\n{HEX}  m.gguf\n"})
    report = blobcheck.report(directory)
    assert (report.faults, report.blobs["verified"]) == (["manifest-invalid"], 1)


def test_a_list_over_the_limit_is_refused_unread(blobcheck, directory):
    os.truncate(make_directory(directory, {"SHA256SUMS": "#"}) / "SHA256SUMS", 64 * MIB + 1)
    assert "64 MiB" in blobcheck.report(directory).finding("manifest-invalid")["message"]


def test_of_two_lists_that_disagree_the_nearer_counts_and_the_other_is_reported(
    blobcheck, directory
):
    lists = {"m.gguf.sha256": HEX, "SHA256SUMS": list_of({"m.gguf": b"older"})}
    report = blobcheck.report(make_directory(directory, lists | {"m.gguf": DATA}))
    assert (kinds_by_path(report), report.blobs["verified"]) == (
        {"SHA256SUMS": "manifest-invalid"},
        1,
    )
    assert "m.gguf.sha256" in report.finding("manifest-invalid")["message"]


@pytest.mark.parametrize("name", ["a/m.gguf", r".\a\m.gguf"])
def test_a_list_above_the_directory_speaks_only_for_what_lies_in_it(blobcheck, directory, name):
    make_directory(
        directory, {"a/m.gguf": DATA, "SHA256SUMS": list_of({name: DATA, "b/gone": b""})}
    )
    report = blobcheck.report(directory / "a")
    assert (report.verdict, report.blobs["verified"]) == ("clean", 1)


def test_a_digest_whose_name_fits_no_one_file_raises_no_alarm(blobcheck, directory):
    files = {"m.gguf": DATA, "m.safetensors": safetensors()}
    make_directory(
        directory, files | {"m.sha256": HEX, "gone.sha256": HEX, "SHA256SUMS": list_of(files)}
    )
    report = blobcheck.report(directory)
    assert [f["kind"] for f in report.findings] == ["not-checked"] * 2
    (directory / "m.gguf").unlink()
    assert kinds_by_path(blobcheck.report(directory)) == {"m.gguf": "missing"}


def test_a_damaged_list_above_is_reported_and_nothing_below_it_is_sealed(blobcheck, directory):
    make_directory(directory, {"a/m.gguf": DATA, "SHA256SUMS": bytes(80)})
    for path in (directory / "a", directory / "a/m.gguf"):
        report = blobcheck.report(path)
        assert str(directory / "SHA256SUMS") in report.finding("not-checked")["message"]
        assert [command[-1] for command in report.commands] == ["--online"]
        assert "seal" not in report.store["advice"][0]["note"]
    assert blobcheck.run("seal", directory / "a").returncode == 1


def test_only_a_check_of_the_whole_directory_speaks_of_updating_its_list(blobcheck, directory):
    make_directory(directory, {"m.gguf": gguf(2), "SHA256SUMS": list_of({"m.gguf": DATA})})
    make_old(directory / "SHA256SUMS")
    assert "--update" in blobcheck.run(directory).stdout
    for args in ([directory / "m.gguf"], [directory, "--model", "m.gguf"]):
        assert "--update" not in blobcheck.run(*args).stdout


def test_a_list_gets_no_file_of_a_store_replaced(blobcheck, scratch, directory):
    manifest = Store(directory / "ollama").add_model().manifest
    write(directory / "SHA256SUMS", list_of({manifest.relative_to(directory): b"other"}))
    before = contents_of(directory)
    report = blobcheck.report(
        "repair", directory, "--offline", "--from", write(scratch / "b", b"other")
    )
    assert "files of a store" in report.finding("not-checked")["message"]
    assert contents_of(directory) == before


def test_an_absent_listed_file_is_missing_unless_that_is_allowed(blobcheck, directory):
    make_directory(
        directory, {"m.gguf": DATA, "SHA256SUMS": list_of({"m.gguf": DATA, "q8.gguf": b""})}
    )
    assert kinds_by_path(blobcheck.report(directory)) == {"q8.gguf": "missing"}
    assert blobcheck.report(directory / "q8.gguf").faults == ["missing"]
    assert blobcheck.report(directory, "--ignore-missing").models == {"m.gguf": "ok"}
    (directory / "q8.gguf").symlink_to("/mnt/unplugged/q8.gguf")
    assert blobcheck.report(directory, "--ignore-missing").faults == ["missing"]


def test_a_damaged_listed_file_is_never_moved_aside(blobcheck, directory):
    zero(make_directory(directory, {"m.gguf": DATA, "m.gguf.sha256": HEX}) / "m.gguf")
    before = contents_of(directory)
    for command in (["check"], ["prestart", "--strict"], ["repair", "--offline"]):
        report = blobcheck.report(*command, directory, "--quarantine")
        assert "nothing would download it again" in report.finding("zero-filled")["action"]
        assert (report.commands, contents_of(directory)) == ([], before)


@pytest.mark.parametrize("harm", [os.unlink, zero, lambda path: os.truncate(path, 10)])
def test_a_listed_file_is_repaired_from_a_backup_of_any_name(blobcheck, scratch, directory, harm):
    files = {"sub/m.safetensors": safetensors(size=MIB)}
    harm(make_directory(directory, files) / "sub/m.safetensors")
    make_directory(directory, {"SHA256SUMS": list_of(files)})  # Last, or the harm is an edit.
    backup = make_directory(scratch / "backup", {"1": gguf(size=MIB), "2": safetensors(size=MIB)})
    assert blobcheck.report("repair", directory, "--from", backup).verdict == "clean"
    assert (directory / "sub/m.safetensors").read_bytes() == files["sub/m.safetensors"]
    shutil.rmtree(backup)
    assert blobcheck.report(directory).findings == []


def test_the_advised_repair_cuts_appended_bytes_off_a_listed_file(blobcheck, directory):
    make_directory(directory, {"m.gguf": DATA + DATA[:KIB], "m.gguf.sha256": HEX})
    (command,) = blobcheck.report(directory / "m.gguf").commands
    assert blobcheck.run(*command[1:]).returncode == 0
    assert (directory / "m.gguf").read_bytes() == DATA


def test_quick_skips_a_listed_file_until_it_changes(blobcheck, directory):
    files = {"m.gguf": gguf(size=MIB)}
    make_directory(directory, files | {"SHA256SUMS": list_of(files)})
    time.sleep(2.1)  # A younger file earns no stamp.
    blobcheck.run(directory)
    assert blobcheck.report(directory, "--quick").blobs["unchanged"] == 1
    invert_byte(directory / "m.gguf", MIB)
    assert blobcheck.report(directory, "--quick").faults == ["digest-mismatch"]
