"""Lists of other names and algorithms, lists as arguments, --digest, and which digest counts."""

import subprocess

import pytest

from support.files import KIB, MIB, contents_of, decay, invert_byte
from support.made_store import hex_of, write
from support.model_files import all_kinds, gguf, kinds_by_path, list_of, make_directory, make_old
from support.needs import tool
from support.ollama_store import Store

DATA = gguf()
HEX, MD5, SHA1, SHA512 = (hex_of(DATA, name) for name in ("sha256", "md5", "sha1", "sha512"))


@pytest.fixture
def directory(scratch):
    return scratch / "weights"


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("MD5SUMS", "md5sum"),
        ("checklist.chk", "md5sum --tag"),
        ("sha1sums.TXT", "sha1sum --binary"),
        ("m.gguf.SHA1", "openssl dgst -sha1"),
        ("Checksums.txt", "sha512sum --tag"),
        ("m.gguf.sha512sum", "openssl dgst -sha512"),
        ("m.gguf.sha256sum", "sha256sum"),
        ("SHA256SUMS", "md5sum"),
    ],
)
def test_a_list_of_any_algorithm_verifies_its_file(blobcheck, directory, name, command):
    program, *options = command.split()
    write(directory / "m.gguf", DATA)
    text = subprocess.check_output([tool(program), *options, "m.gguf"], cwd=directory)
    write(directory / name, text)
    report = blobcheck.report(directory)
    assert (report.findings, report.blobs["verified"]) == ([], 1)
    decay(directory / "m.gguf", 9 * KIB)
    for path in (directory, directory / "m.gguf", directory / name):
        assert kinds_by_path(blobcheck.report(path)) == {"m.gguf": "digest-mismatch"}


@pytest.mark.parametrize(
    ("name", "text", "digest"),
    [
        ("a/m.md5", MD5.upper(), f"md5:{MD5}"),
        ("a/m.gguf.sha1", f"SHA-1: {SHA1}\r\n", f"sha1:{SHA1}"),
        ("checksums.txt", f"sha512:{SHA512}  a/m.gguf", f"sha512:{SHA512}"),
        ("a/CHECKSUMS", f"{MD5}  m.gguf\n{HEX}  m.gguf\n{SHA1}  m.gguf\n", f"sha256:{HEX}"),
    ],
)
def test_a_mismatch_gives_the_best_digest_and_its_list(blobcheck, directory, name, text, digest):
    make_directory(directory, {"a/m.gguf": gguf(2), name: text})
    (finding,) = blobcheck.report(directory / "a").findings
    assert (finding["digest"], name.split("/")[-1] in finding["message"]) == (digest, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("B3SUMS", f"{'a' * 64}  m.gguf\n"),
        ("SHA3-256SUMS.txt", f"{'a' * 64}  m.gguf\n"),
        ("m.gguf.blake3", "a" * 64),
        ("checksums.txt", f"BLAKE3 (m.gguf) = {'a' * 64}\n"),
        ("SHA256SUMS", f"blake3:{'a' * 64}  m.gguf\n"),
        ("checksums.txt", "See our web site.\n"),
        ("MD5SUMS", ""),
        ("MD5SUMS", f"{MD5}  ../m.gguf\n"),
        ("m.gguf.sha1", "a" * 32),
    ],
)
def test_a_list_that_cannot_be_used_is_only_a_notice(blobcheck, directory, name, text):
    report = blobcheck.report(make_directory(directory, {"m.gguf": DATA, name: text}))
    assert all_kinds(report) == {name: "not-checked", "m.gguf": "no-digest"}
    assert blobcheck.report(directory / name).faults == ["no-store"]


def test_a_bare_sha256_that_was_cut_short_is_not_taken_for_an_md5(blobcheck, directory):
    make_directory(directory, {"m.gguf": DATA, "m.gguf.sha256": HEX[:32]})
    assert blobcheck.report(directory).faults == ["manifest-invalid", "no-digest"]


def test_only_a_list_about_models_makes_an_absent_file_missing(blobcheck, directory):
    tools = list_of({"tool_linux.tar.gz": b"1", "firmware.bin": b"2"})
    make_directory(directory, {"m.gguf": DATA, "m.gguf.md5": MD5, "checksums.txt": tools})
    assert blobcheck.report(directory).findings == []
    assert blobcheck.report(directory / "checksums.txt").faults == ["missing"] * 2
    write(directory / "checksums.txt", list_of({"m.gguf": DATA, "params.json": b""}))
    assert kinds_by_path(blobcheck.report(directory)) == {"params.json": "missing"}


@pytest.mark.parametrize("algorithm", ["md5", "sha1"])
@pytest.mark.parametrize("how", [[], ["--in-place"]])
def test_such_a_file_is_repaired_from_parity_and_from_a_backup(
    blobcheck, scratch, directory, algorithm, how
):
    data = gguf(size=MIB)
    make_directory(directory, {"m.gguf": data, f"m.gguf.{algorithm}": hex_of(data, algorithm)})
    assert blobcheck.run("protect", directory).returncode == 0
    decay(directory / "m.gguf", MIB)
    assert blobcheck.report("repair", directory, "--offline", *how).verdict == "clean"
    assert hex_of(data, algorithm)[:8] in blobcheck.run("quarantine", "list", directory).stdout
    (directory / "m.gguf").unlink()
    backup = make_directory(scratch / "backup", {"copy": data})
    assert blobcheck.report("repair", directory, "--from", backup).verdict == "clean"
    assert (directory / "m.gguf").read_bytes() == data
    invert_byte(directory / "m.gguf", MIB)
    assert blobcheck.report(directory).finding("digest-mismatch")["modified"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.gguf.sha256", HEX),
        ("checksums.txt", f"{HEX}  m.gguf\n"),
        ("m.cm-info.json", f'{{"Hashes": {{"SHA256": "{HEX}"}}}}'),
    ],
)
def test_a_publishers_digest_outranks_a_sealed_one(blobcheck, directory, name, text):
    make_directory(directory, {"m.gguf": gguf(2)})
    assert blobcheck.run("seal", directory).returncode == 0
    write(directory / name, text)
    report = blobcheck.report(directory)
    assert all_kinds(report) == {"m.gguf": "digest-mismatch", "SHA256SUMS": "not-checked"}
    write(directory / "m.gguf", DATA)
    assert blobcheck.run("seal", directory, "--update").returncode == 0
    assert hex_of(gguf(2)) not in (directory / "SHA256SUMS").read_text()
    assert blobcheck.report(directory).findings == []


def test_a_publishers_md5_outranks_a_sealed_sha256(blobcheck, directory):
    make_directory(directory, {"m.gguf": gguf(2)})
    blobcheck.run("seal", directory)
    write(directory / "MD5SUMS", f"{MD5}  m.gguf\n")
    assert blobcheck.report(directory).faults == ["digest-mismatch"]


def test_a_list_as_an_argument_checks_its_files_and_no_other(blobcheck, directory):
    files = {"m.gguf": DATA + b"more", "other.gguf": b"", "hashes.txt": f"{MD5}  m.gguf\n"}
    report = blobcheck.report(make_directory(directory, files) / "hashes.txt")
    assert list(kinds_by_path(report)) == ["m.gguf"]
    assert str(directory / "hashes.txt") in report.commands[0]
    assert "other.gguf" in kinds_by_path(blobcheck.report(directory / "hashes.txt", directory))


def test_protect_of_one_list_keeps_what_the_others_need(blobcheck, directory):
    files = {"m.gguf": DATA, "n.gguf": gguf(2)}
    make_directory(
        directory, files | {"m.gguf.md5": MD5, "SHA256SUMS": list_of({"n.gguf": gguf(2)})}
    )
    blobcheck.run("protect", directory)
    before = set(contents_of(directory))
    (directory / "n.gguf").unlink()
    assert blobcheck.run("protect", directory / "m.gguf.md5").returncode == 0
    assert blobcheck.run("repair", directory, "--offline").returncode == 0
    assert set(contents_of(directory)) >= before


@pytest.mark.parametrize("typed", [MD5, f" SHA1: {SHA1.upper()}\n", f"sha256:{HEX}", SHA512])
def test_a_typed_digest_outranks_a_list_and_is_never_an_edit(blobcheck, directory, typed):
    make_directory(directory, {"any.iso": DATA, "SHA256SUMS": list_of({"any.iso": b"other"})})
    make_old(directory / "SHA256SUMS")
    assert blobcheck.report(directory / "any.iso", "--digest", typed).verdict == "clean"
    invert_byte(directory / "any.iso")
    report = blobcheck.report(directory / "any.iso", "--digest", typed)
    assert not report.finding("digest-mismatch").get("modified")


def test_the_advised_repair_repeats_the_typed_digest(blobcheck, directory):
    path = write(directory / "m.gguf", DATA + DATA[:KIB])
    (command,) = blobcheck.report(path, "--digest", HEX).commands
    assert blobcheck.run(*command[1:]).returncode == 0
    assert path.read_bytes() == DATA


def test_a_wrong_use_of_digest_is_a_usage_error(blobcheck, directory):
    path = write(directory / "m.gguf", DATA)
    for *paths, typed in (
        [path, HEX[:10]],
        [path, f"md5:{HEX}"],
        [path, f"blake3:{HEX}"],
        [directory, HEX],
        [path, path, HEX],
        [HEX],
    ):
        done = blobcheck.run(*paths, "--digest", typed)
        assert done.returncode == 2
        assert "--digest is for" in done.stderr or "hex digits" in done.stderr


def test_no_given_digest_gets_a_file_of_a_store_changed(blobcheck, scratch, directory):
    manifest = Store(directory / "ollama").add_model().manifest
    write(directory / "hashes.txt", list_of({manifest.relative_to(directory): b"other"}))
    backup = write(scratch / "b", b"other")
    before = contents_of(directory)
    for args in ([manifest, "--digest", hex_of(b"other")], [directory / "hashes.txt"]):
        report = blobcheck.report("repair", *args, "--from", backup, "--revert", "--quarantine")
        assert (report.faults, contents_of(directory)) == (["digest-mismatch"], before)
