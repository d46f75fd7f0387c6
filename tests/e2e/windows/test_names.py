"""Names in lists and caches that Windows spells otherwise, or cannot hold."""

import json

import pytest

from support import hub_stores
from support.files import KIB, invert_byte, random_bytes
from support.made_store import Dice, hex_of, write
from support.model_files import list_of
from support.wine import as_windows


def write_list(directory, data, *names):
    return write(directory / "SHA256SUMS", list_of(dict.fromkeys(names, data)))


@pytest.mark.parametrize("name", [r"..\secret", "ABSOLUTE", "Z:secret", "a.bin:stream", "NUL"])
def test_no_name_in_a_checksum_list_leads_out_of_its_directory(windows, scratch, name):
    secret = write(scratch / "secret", b"precious")
    wanted = write(scratch / "backup/wanted", random_bytes(KIB)).read_bytes()
    write(scratch / "plain/a.bin", wanted)
    write_list(scratch / "plain", wanted, "a.bin", name.replace("ABSOLUTE", as_windows(secret)))
    report = windows.report("repair", scratch / "plain", "--from", scratch / "backup")
    assert report.verdict != "clean" and sum(report.blobs.values()) == 1
    assert secret.read_bytes() == b"precious"


@pytest.mark.parametrize("checked", ["plain", "plain/sub"])
@pytest.mark.parametrize("name", [r"sub\a.bin", r".\sub\a.bin", "sub/a.bin ", "ABSOLUTE"])
def test_a_list_is_read_as_the_tools_of_windows_write_it(windows, scratch, name, checked):
    file = write(scratch / "plain/sub/a.bin", random_bytes(KIB))
    write_list(scratch / "plain", file.read_bytes(), name.replace("ABSOLUTE", as_windows(file)))
    report = windows.report(scratch / checked)
    assert (report.verdict, report.blobs["verified"]) == ("clean", 1)
    file.unlink()
    assert windows.report(scratch / checked).faults == ["missing"]


def test_a_file_that_is_listed_in_another_letter_case_is_not_sealed_again(windows, scratch):
    file = write(scratch / "plain/Sub/Model.bin", random_bytes(KIB))
    sums = write_list(scratch / "plain", file.read_bytes(), "sub/model.BIN")
    before = sums.read_bytes()
    invert_byte(file)
    assert "0 files sealed" in windows.run("seal", scratch / "plain").stdout
    assert sums.read_bytes() == before
    assert windows.report(scratch / "plain").finding("digest-mismatch")["path"] == "Sub/Model.bin"


def test_a_repo_with_files_that_windows_cannot_hold_is_checked_without_them(windows, scratch):
    cache = hub_stores.cache_without_links(scratch / "hub", Dice(1))
    for path in cache.path.glob("*/trees/*.json"):
        tree = json.loads(path.read_text())
        for name in ("logs/10:00.json", "aux.py", "notes.", r"..\up"):
            tree["files"][name] = {"blob_id": "a" * 40, "size": 1}
        path.write_text(json.dumps(tree))
    report = windows.report(cache.path)
    assert (report.verdict, report.blobs["verified"]) == ("clean", len(cache.blobs))


@pytest.mark.parametrize("is_moved_first", [False, True])
def test_a_plain_file_of_a_cache_that_also_has_blobs_is_repaired_without_a_link(
    windows, scratch, is_moved_first
):
    cache = hub_stores.cache_without_links(scratch / "hub", Dice(1))
    victim = max(cache.blobs, key=lambda path: len(cache.blobs[path]))
    repo = cache.path / victim.relative_to(cache.path).parts[0]
    write(repo / "blobs" / hex_of(b"kept"), b"kept")
    write(scratch / "backup/copy", cache.blobs[victim])
    invert_byte(victim)
    if is_moved_first:
        assert windows.report(cache.path, "--quarantine").verdict == "damaged"
    report = windows.report("repair", cache.path, "--offline", "--from", scratch / "backup")
    assert report.verdict == "clean"
    assert victim.read_bytes() == cache.blobs[victim] and not victim.is_symlink()
