"""Unattended runs: the hook, deadlines, signals, report files and the self-test."""

import json
import signal
import time
from pathlib import Path

import pytest

from support.files import MIB, contents_of, fill_disk, invert_byte, zero
from support.program import PATIENCE, Report, finish

# At most about 8 MiB in a run, however fast the machine is.
BOUNDED = ("--quick", "--rate-limit", "32M", "--deadline", "250ms")


def let_files_age():
    """A file earns a stamp only when it is two seconds old."""
    time.sleep(2.1)


def run_until(blobcheck, store, verdict):
    reports = [blobcheck.report(store, *BOUNDED)]
    while reports[-1].verdict != verdict:
        assert len(reports) < 60, "the runs make no progress"
        reports.append(blobcheck.report(store, *BOUNDED))
    return reports


def test_prestart_reports_damage_moves_nothing_and_fails_only_if_strict(blobcheck, store):
    model = store.add_model()
    assert blobcheck.run("prestart", store, "--strict").returncode == 0
    zero(model.weights.path)
    before = contents_of(store.path)
    done = blobcheck.run("prestart", store)
    assert done.returncode == 0
    assert model.name in done.stdout
    assert blobcheck.run("prestart", store, "--strict").returncode == 1
    assert contents_of(store.path) == before


def test_prestart_fails_on_an_absent_store_only_if_strict(blobcheck):
    assert blobcheck.run("prestart").returncode == 0
    assert blobcheck.run("prestart", "--strict").returncode == 3


def test_a_bounded_run_finds_a_small_damaged_blob_beside_one_too_large_for_it(blobcheck, store):
    zero(store.add_model(size=40 * MIB).template.path)
    assert blobcheck.report(store, *BOUNDED).faults == ["not-reached", "zero-filled"]


@pytest.mark.parametrize("sizes", [[3] * 10, [40]], ids=["many blobs", "one huge blob"])
def test_bounded_runs_cover_a_store_that_no_one_of_them_can(blobcheck, store, sizes):
    for i, size in enumerate(sizes):
        store.add_model(f"m{i}", size=size * MIB)
    let_files_age()
    first, *_ = reports = run_until(blobcheck, store, "clean")
    assert set(first.faults) == {"not-reached"}
    assert sum(report.store["bytes_read"] for report in reports) >= sum(sizes) * MIB


def test_damage_at_the_end_of_a_huge_blob_is_found_in_turn_and_never_drops_out(blobcheck, store):
    weights = store.add_model(size=24 * MIB).weights
    invert_byte(weights.path, 24 * MIB - 1)
    let_files_age()
    reports = run_until(blobcheck, store, "damaged")
    assert {report.verdict for report in reports[:-1]} == {"incomplete"}
    store.add_model("newer", size=24 * MIB)
    for _ in range(4):
        later = blobcheck.report(store, *BOUNDED)
        assert later.finding("digest-mismatch")["digest"] == weights.digest


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_in_an_incomplete_report(blobcheck, store, scratch, number):
    weights = store.add_model(size=16 * MIB).weights
    path = scratch / "report.json"
    process = blobcheck.start(store, "--rate-limit", "100K", "--format", "json", "--report", path)
    give_up = time.monotonic() + PATIENCE
    while not any(fd.resolve() == weights.path for fd in Path(f"/proc/{process.pid}/fd").iterdir()):
        assert time.monotonic() < give_up
        time.sleep(0.05)
    process.send_signal(number)
    report = Report(finish(process))
    assert report.verdict == "incomplete"
    assert weights.digest in [f["digest"] for f in report.findings if f["kind"] == "not-reached"]
    assert json.loads(path.read_text()) == report.json


def test_quiet_prints_nothing_unless_the_store_is_damaged_or_unchecked(blobcheck, store, scratch):
    model = store.add_model()
    store.add_blob(b"an orphan is only a notice")
    clean = blobcheck.run(store, "--quiet")
    assert (clean.returncode, clean.stdout, clean.stderr) == (0, "", "")
    assert "absent" in blobcheck.run(scratch / "absent", "--quiet").stdout
    zero(model.weights.path)
    assert model.name in blobcheck.run(store, "--quiet").stdout


@pytest.mark.parametrize("name", ["absent/report.html", "directory.html"])
def test_an_unwritable_report_is_named_and_no_other_says_clean(blobcheck, store, scratch, name):
    (scratch / "directory.html").mkdir()
    other = scratch / "other.json"
    done = blobcheck.run(store, "--quiet", "--report", other, "--report", scratch / name)
    assert done.returncode == 3
    assert name in done.stderr
    assert json.loads(other.read_text())["verdict"] == "incomplete"


def test_a_full_disk_leaves_the_earlier_report_intact(blobcheck, store, scratch, mount):
    directory = mount(scratch / "reports")
    assert blobcheck.run(store, "--report", directory / "report.json").returncode == 0
    fill_disk(directory)
    before = contents_of(directory)
    done = blobcheck.run(store, "--report", directory / "report.json")
    assert done.returncode == 3
    assert "No space left" in done.stderr
    assert contents_of(directory) == before


def test_selftest_passes_and_leaves_its_directory_as_it_was(blobcheck, store):
    store.add_model()
    before = contents_of(store.path)
    done = blobcheck.run("selftest", store)
    assert done.returncode == 0, done.stdout
    assert contents_of(store.path) == before


@pytest.mark.parametrize("kind", ["disk", "ramfs"])
def test_selftest_claims_direct_reads_only_where_there_are_some(blobcheck, scratch, mount, kind):
    directory = scratch if kind == "disk" else mount(scratch / "memory", "rw", kind)
    done = blobcheck.run("selftest", directory, "--kernel", "libcrypto")
    assert done.returncode == 0
    assert ("has no direct reads" in done.stdout) == (kind == "ramfs")


def test_selftest_fails_in_a_directory_that_it_cannot_write_and_names_it(blobcheck, scratch):
    directory = scratch / "closed"
    directory.mkdir(mode=0o555)
    done = blobcheck.run("selftest", directory, unprivileged=True)
    assert done.returncode == 1
    assert str(directory) in done.stdout + done.stderr
