"""Reports stay readable however much is wrong. bench/scale.py measures time and memory."""

import itertools
import json

import pytest

from support.files import KIB, MIB, digest_of, zero
from support.torture import LONG, tally


def riddle(path, holes):
    """Makes every other page zeros. Not sparse, since a million extents take minutes to delete."""
    page = b"\x01" * (4 * KIB)
    with open(path, "wb", buffering=MIB) as file:
        file.write(page)
        file.writelines(itertools.repeat(bytes(4 * KIB) + page, holes))


@pytest.mark.parametrize("holes", [1000, 1_000_000 if LONG else 5000])
def test_a_report_lists_1000_zero_runs_at_most_and_says_how_many_it_left_out(
    blobcheck, scratch, store, holes
):
    riddle(store.add_blob(b"riddled").path, holes)
    files = [scratch / f"report.{suffix}" for suffix in ("txt", "json", "html")]
    with blobcheck.start(store, *(f"--report={file}" for file in files)) as process:
        process.communicate()  # A million holes make 8 GB, which may outlast the usual patience.
    assert process.returncode == 1
    (finding,) = json.loads(files[1].read_text())["stores"][0]["findings"]
    assert len(finding["ranges"]) == 1000
    assert finding.get("ranges_omitted", 0) == holes - 1000
    for file in files:
        assert file.stat().st_size < 256 * KIB
        words = " ".join(file.read_text().split())
        assert (f"leaves out the last {holes - 1000} ranges" in words) == (holes > 1000)
    tally("zero runs in reports of bounded size", holes)


@pytest.mark.parametrize("count", [3, 1000])
def test_many_identical_failures_are_summed_up_in_text_and_a_few_are_all_named(
    blobcheck, store, count
):
    blobs = [store.add_blob(f"blob {number}".encode()) for number in range(count)]
    for blob in blobs:
        zero(blob.path)
    text = blobcheck.run(store).stdout
    named = sum(blob.path.name in text for blob in blobs)
    assert len(text.splitlines()) < 100
    assert named == 3 if count == 3 else f"{count - named} more findings" in text
    assert blobcheck.report(store).faults == ["zero-filled"] * count


def test_a_json_report_of_several_megabytes_is_printed_as_it_is_saved(blobcheck, scratch, store):
    count = 10_000
    for number in range(count):
        store.add_blob(f"orphan {number}".encode())
    saved = scratch / "report.json"
    printed = blobcheck.run(store, "--format", "json", "--report", saved).stdout
    assert len(printed) > 2 * MIB
    assert digest_of(printed.encode()) == digest_of(saved.read_bytes())
    assert len(json.loads(printed)["stores"][0]["findings"]) == count
