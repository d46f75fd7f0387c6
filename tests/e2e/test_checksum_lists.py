"""SHA256SUMS and NAME.sha256, as programs write them and people save them."""

import os
import shutil
import subprocess
import time

import pytest

from support.files import KIB, MIB, contents_of, invert_byte, zero
from support.made_store import hex_of, write
from support.model_files import gguf, kinds_by_path, list_of, make_folder, make_old, safetensors
from support.needs import tool
from support.ollama_store import Store

DATA = gguf()
HEX = hex_of(DATA)
ODD_NAMES = ["a b/é.gguf", " lead", "trail ", "*star", "(x) = y", "back\\slash", "new\nline", "#1"]


@pytest.fixture
def folder(scratch):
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
def test_what_a_real_program_writes_verifies_every_file(blobcheck, folder, command):
    program, *options = command.split()
    names = [name for name in ODD_NAMES if program != "openssl" or "\n" not in name]
    make_folder(folder, {name: gguf(name) for name in names})
    text = subprocess.check_output([tool(program), *options, *names], cwd=folder)
    write(folder / "SHA256SUMS", text)
    report = blobcheck.report(folder)
    assert (report.findings, report.blobs["verified"]) == ([], len(names))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("SHA256SUMS", f"\ufeff# release 2\r\n\r\n  {HEX.upper()} *./sub//m.gguf\r\n"),
        ("SHA256SUMS", f"{HEX}\tsub/m.gguf  "),
        ("SHA256SUMS", f"{HEX} sub\\m.gguf\n"),
        ("SHA256SUMS", f"{HEX}  FOLDER/sub/m.gguf\n"),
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
    blobcheck, folder, name, text
):
    make_folder(folder, {"sub/m.gguf": DATA, name: text.replace("FOLDER", str(folder))})
    report = blobcheck.report(folder)
    assert (report.findings, report.blobs["verified"]) == ([], 1)
    invert_byte(folder / "sub/m.gguf", 9 * KIB)
    assert kinds_by_path(blobcheck.report(folder)) == {"sub/m.gguf": "digest-mismatch"}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (b"", "empty"),
        (bytes(80), "every byte is zero"),
        (f"{HEX}  m.gguf\n".encode("utf-16"), "UTF-16"),
        (
            f"{HEX}  é.gguf\n".encode("latin-1"),
            "line 1 names \\xe9.gguf, which is not there and is not UTF-8",
        ),
        (f"{HEX}  m.gguf\r{HEX}  n.gguf\r", "line 1 is not a SHA-256 and a name"),
        (f"# fine\n{HEX[:32]}  m.gguf\n", "line 2 has a checksum that is not of SHA-256"),
        (f"{HEX}\n", "no file's name"),
        ("<html>\nNot found\n</html>\n", "(and 2 more bad lines)"),
        (f"{HEX}  ../outside.gguf\n", "outside the list's folder"),
        (f"{HEX}  ..\\outside.gguf\n", "outside the list's folder"),
        (f"{HEX}  /etc/passwd\n", "outside the list's folder"),
    ],
    ids=range(11),
)
def test_a_bad_list_is_named_with_the_cause_and_verifies_nothing(blobcheck, folder, text, words):
    write(folder.parent / "outside.gguf", DATA)
    make_folder(folder, {"m.gguf": DATA, "SHA256SUMS": text})
    for path in (folder, folder / "m.gguf"):
        report = blobcheck.report(path)
        assert kinds_by_path(report) == {"SHA256SUMS": "manifest-invalid", "m.gguf": "no-digest"}
        assert words.lower() in report.finding("manifest-invalid")["message"].lower()


def test_the_good_lines_of_a_list_with_a_bad_one_still_count(blobcheck, folder):
    make_folder(folder, {"m.gguf": DATA, "SHA256SUMS": f"oops\n{HEX}  m.gguf\n"})
    report = blobcheck.report(folder)
    assert (report.faults, report.blobs["verified"]) == (["manifest-invalid"], 1)


def test_a_list_over_the_limit_is_refused_unread(blobcheck, folder):
    os.truncate(make_folder(folder, {"SHA256SUMS": "#"}) / "SHA256SUMS", 64 * MIB + 1)
    assert "64 MiB" in blobcheck.report(folder).finding("manifest-invalid")["message"]


def test_of_two_lists_that_disagree_the_nearer_counts_and_the_other_is_named(blobcheck, folder):
    lists = {"m.gguf.sha256": HEX, "SHA256SUMS": list_of({"m.gguf": b"older"})}
    report = blobcheck.report(make_folder(folder, lists | {"m.gguf": DATA}))
    assert (kinds_by_path(report), report.blobs["verified"]) == (
        {"SHA256SUMS": "manifest-invalid"},
        1,
    )
    assert "m.gguf.sha256" in report.finding("manifest-invalid")["message"]


@pytest.mark.parametrize("name", ["a/m.gguf", r".\a\m.gguf"])
def test_a_list_above_the_folder_speaks_only_for_what_lies_in_it(blobcheck, folder, name):
    make_folder(folder, {"a/m.gguf": DATA, "SHA256SUMS": list_of({name: DATA, "b/gone": b""})})
    report = blobcheck.report(folder / "a")
    assert (report.verdict, report.blobs["verified"]) == ("clean", 1)


def test_a_digest_whose_name_fits_no_one_file_raises_no_alarm(blobcheck, folder):
    files = {"m.gguf": DATA, "m.safetensors": safetensors()}
    make_folder(folder, files | {"m.sha256": HEX, "gone.sha256": HEX, "SHA256SUMS": list_of(files)})
    report = blobcheck.report(folder)
    assert [f["kind"] for f in report.findings] == ["not-checked"] * 2
    (folder / "m.gguf").unlink()
    assert kinds_by_path(blobcheck.report(folder)) == {"m.gguf": "missing"}


def test_a_damaged_list_above_is_named_and_nothing_below_it_is_sealed(blobcheck, folder):
    make_folder(folder, {"a/m.gguf": DATA, "SHA256SUMS": bytes(80)})
    for path in (folder / "a", folder / "a/m.gguf"):
        report = blobcheck.report(path)
        assert str(folder / "SHA256SUMS") in report.finding("not-checked")["message"]
        assert report.commands == []
    assert blobcheck.run("seal", folder / "a").returncode == 1


def test_only_a_check_of_the_whole_folder_speaks_of_updating_its_list(blobcheck, folder):
    make_folder(folder, {"m.gguf": gguf(2), "SHA256SUMS": list_of({"m.gguf": DATA})})
    make_old(folder / "SHA256SUMS")
    assert "--update" in blobcheck.run(folder).stdout
    for args in ([folder / "m.gguf"], [folder, "--model", "m.gguf"]):
        assert "--update" not in blobcheck.run(*args).stdout


def test_a_list_gets_no_file_of_a_store_replaced(blobcheck, scratch, folder):
    manifest = Store(folder / "ollama").add_model().manifest
    write(folder / "SHA256SUMS", list_of({manifest.relative_to(folder): b"other"}))
    before = contents_of(folder)
    report = blobcheck.report(
        "repair", folder, "--offline", "--from", write(scratch / "b", b"other")
    )
    assert "files of a store" in report.finding("not-checked")["message"]
    assert contents_of(folder) == before


def test_an_absent_listed_file_is_missing_unless_that_is_allowed(blobcheck, folder):
    make_folder(folder, {"m.gguf": DATA, "SHA256SUMS": list_of({"m.gguf": DATA, "q8.gguf": b""})})
    assert kinds_by_path(blobcheck.report(folder)) == {"q8.gguf": "missing"}
    assert blobcheck.report(folder / "q8.gguf").faults == ["missing"]
    assert blobcheck.report(folder, "--ignore-missing").models == {"m.gguf": "ok"}
    (folder / "q8.gguf").symlink_to("/mnt/unplugged/q8.gguf")
    assert blobcheck.report(folder, "--ignore-missing").faults == ["missing"]


def test_a_damaged_listed_file_is_never_moved_aside(blobcheck, folder):
    zero(make_folder(folder, {"m.gguf": DATA, "m.gguf.sha256": HEX}) / "m.gguf")
    before = contents_of(folder)
    for command in (["check"], ["prestart", "--strict"], ["repair", "--offline"]):
        report = blobcheck.report(*command, folder, "--quarantine")
        assert "nothing would fetch it again" in report.finding("zero-filled")["action"]
        assert (report.commands, contents_of(folder)) == ([], before)


@pytest.mark.parametrize("harm", [os.unlink, zero, lambda path: os.truncate(path, 10)])
def test_a_listed_file_is_mended_from_a_backup_of_any_name(blobcheck, scratch, folder, harm):
    files = {"sub/m.safetensors": safetensors(size=MIB)}
    harm(make_folder(folder, files | {"SHA256SUMS": list_of(files)}) / "sub/m.safetensors")
    backup = make_folder(scratch / "backup", {"1": gguf(size=MIB), "2": safetensors(size=MIB)})
    assert blobcheck.report("repair", folder, "--from", backup).verdict == "clean"
    assert (folder / "sub/m.safetensors").read_bytes() == files["sub/m.safetensors"]
    shutil.rmtree(backup)
    assert blobcheck.report(folder).findings == []


def test_the_advised_repair_cuts_appended_bytes_off_a_listed_file(blobcheck, folder):
    make_folder(folder, {"m.gguf": DATA + DATA[:KIB], "m.gguf.sha256": HEX})
    (command,) = blobcheck.report(folder / "m.gguf").commands
    assert blobcheck.run(*command[1:]).returncode == 0
    assert (folder / "m.gguf").read_bytes() == DATA


def test_quick_skips_a_listed_file_until_it_changes(blobcheck, folder):
    files = {"m.gguf": gguf(size=MIB)}
    make_folder(folder, files | {"SHA256SUMS": list_of(files)})
    time.sleep(2.1)  # A younger file earns no stamp.
    blobcheck.run(folder)
    assert blobcheck.report(folder, "--quick").blobs["unchanged"] == 1
    invert_byte(folder / "m.gguf", MIB)
    assert blobcheck.report(folder, "--quick").faults == ["digest-mismatch"]
