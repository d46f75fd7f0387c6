"""A run ends on time and with a report, whatever holds it up."""

import contextlib
import ctypes
import os
import signal
import time

import pytest

from support.files import KIB, MIB, zero
from support.made_store import hex_of, write
from support.needs import needs_root, tool
from support.ollama_store import Store
from support.program import Report, finish


@contextlib.contextmanager
def opens_hang_in(directory, *, of_itself=False):
    """As on a dead network mount: a fanotify listener that never answers."""
    libc = ctypes.CDLL(None)
    listener = libc.fanotify_init(0x4 | 0x1, os.O_RDONLY)  # FAN_CLASS_CONTENT, FAN_CLOEXEC
    if listener < 0:
        pytest.skip("needs fanotify")
    try:
        open_perm, on_child, on_directory = 0x10000, 0x8000000, 0x40000000
        mask = ctypes.c_uint64(open_perm | (on_directory if of_itself else on_child))
        assert libc.fanotify_mark(listener, 0x1, mask, -100, bytes(directory)) == 0
        yield listener
    finally:
        os.close(listener)


def counts(report):
    return {os.path.basename(store["path"]): store["blobs"] for store in report.json["stores"]}


@needs_root
@pytest.mark.parametrize("place", ["a blob", "the listing"])
def test_a_store_that_hangs_neither_outlasts_the_deadline_nor_hides_another(
    blobcheck, scratch, store, place
):
    store.add_model()
    other = Store(scratch / "other")
    zero(other.add_model(size=MIB).weights.path)
    with opens_hang_in(store.path / "blobs", of_itself=place != "a blob"):
        report = blobcheck.report(store, other, "--deadline", "2s")
    assert (report.verdict, report.json["complete"]) == ("damaged", False)
    assert counts(report)["models"]["verified"] == 0
    assert "had not answered" in str(report.findings)


@needs_root
@pytest.mark.parametrize("limit", ["--as=unlimited", "--as=500000000"])
def test_stores_that_hang_on_every_thread_do_not_outlast_the_deadline(blobcheck, scratch, limit):
    stores = [Store(scratch / name) for name in "abc"]
    with contextlib.ExitStack() as hangs:
        for store in stores:
            for number in range(20):
                store.add_model(f"m{number}", size=100)
            hangs.enter_context(opens_hang_in(store.path / "blobs"))
        options = ["--deadline", "3s", "--jobs", "64"]
        report = blobcheck.report(*stores, *options, wrapper=["prlimit", limit])
    assert (report.verdict, len(report.json["stores"])) == ("incomplete", 3)


@needs_root
def test_a_blob_that_hangs_hides_neither_a_missing_one_nor_a_corrupt_manifest(blobcheck, store):
    store.add_model("a").weights.path.unlink()
    zero(store.add_model("b").manifest)
    with opens_hang_in(store.path / "blobs"):
        report = blobcheck.report(store, "--deadline", "1s")
    assert {"missing", "manifest-invalid"} <= set(report.faults)


@needs_root
def test_a_repair_that_hangs_still_tells_what_it_had_repaired(blobcheck, scratch, store):
    blobs = sorted((store.add_model(name).weights.path for name in "ab"), key=lambda p: p.name)
    sources = [
        write(scratch / f"{i}/{blob.name}", blob.read_bytes()) for i, blob in enumerate(blobs)
    ]
    for blob in blobs:
        zero(blob)
    options = ["--offline", "--from", scratch / "0", "--from", scratch / "1", "--deadline", "1s"]
    with opens_hang_in(sources[1].parent):
        report = blobcheck.report("repair", store, *options)
    assert blobs[0].read_bytes() == sources[0].read_bytes()
    repaired = [finding for finding in report.findings if finding.get("repaired")]
    assert [finding["path"] for finding in repaired] == [f"blobs/{blobs[0].name}"]
    assert (store.path / repaired[0]["quarantined_to"]).is_file()


@needs_root
def test_a_directory_that_hangs_beside_the_blobs_costs_a_notice_and_not_the_verdict(
    blobcheck, store
):
    store.add_model()
    (store.path / "dead mount").mkdir()
    with opens_hang_in(store.path / "dead mount", of_itself=True):
        report = blobcheck.report(store)
    assert (report.verdict, report.finding("not-checked")["path"]) == ("clean", ".")


@needs_root
def test_sigterm_ends_a_run_that_hangs_with_a_report(blobcheck, store):
    store.add_model()
    with opens_hang_in(store.path / "blobs") as listener:
        process = blobcheck.start(store, "--format", "json")
        os.read(listener, 4096)
        process.send_signal(signal.SIGTERM)
        assert Report(finish(process)).verdict == "incomplete"


@needs_root
@pytest.mark.parametrize("what", ["state", "report"])
def test_the_hook_ends_though_its_state_or_report_directory_hangs(blobcheck, scratch, store, what):
    store.add_model(size=5 * MIB)
    (scratch / "report").mkdir()
    blobcheck.run(store)
    with opens_hang_in(scratch / what, of_itself=True):
        done = blobcheck.run("prestart", store, "--deadline", "1s", "--report", "report/a.json")
    assert (done.returncode, done.stdout.split()[0] in ("INCOMPLETE", "ERROR:")) == (0, True)


def test_a_deadline_ends_a_listing_and_the_store_is_not_called_clean(blobcheck, scratch):
    for number in range(50):
        repo = scratch / f"hub/models--acme--r{number}"
        (repo / "blobs").mkdir(parents=True)
        (repo / "blobs" / hex_of(b"%d" % number)).write_bytes(b"%d" % number)
    slow = [tool("strace"), "-f", "-o", "/dev/null", "-e", "inject=getdents64:delay_enter=50ms"]
    report = blobcheck.report("hub", "--deadline", "100ms", wrapper=slow)
    assert report.faults == ["not-reached"]
    assert "before all its files were listed" in report.findings[0]["message"]


@pytest.mark.parametrize("options", [["--quick"], ["--no-state"]])
@pytest.mark.parametrize("sizes", [[300 * KIB] * 10, [8 * MIB]], ids=["many", "huge"])
def test_a_store_that_needs_more_than_the_deadline_does_not_starve_the_next(
    blobcheck, scratch, store, options, sizes
):
    for number, size in enumerate(sizes):
        store.add_model(f"m{number}", size=size)
    second = Store(scratch / "second")
    zero(second.add_model().template.path)
    report = blobcheck.report(store, second, *options, "--deadline", "1s", "--rate-limit", "1M")
    assert counts(report)["second"]["damaged"] == 1
    assert list(counts(report)) == ["models", "second"]


def test_a_large_blob_that_is_begun_does_not_hide_the_next_stores_small_ones(
    blobcheck, scratch, store
):
    store.add_model(size=8 * MIB)
    second = Store(scratch / "second")
    zero(second.add_model(size=9 * MIB).template.path)
    report = blobcheck.report(store, second, "--no-state", "--deadline", "1s", "--rate-limit", "1M")
    assert counts(report)["second"]["damaged"] == 1


def test_many_stores_under_a_deadline_do_not_use_up_the_open_files(blobcheck, scratch):
    stores = [Store(scratch / f"s{number}") for number in range(80)]
    for store in stores:
        store.add_model(weights=b"w" * (MIB + 1))
    time.sleep(2.1)  # A younger file earns no stamp.
    report = blobcheck.report(*stores, "--deadline", "60s", wrapper=["prlimit", "--nofile=64"])
    assert (report.verdict, report.json.get("warnings")) == ("clean", None)


def test_stores_that_each_need_more_than_the_deadline_take_turns(blobcheck, scratch):
    stores = [Store(scratch / name) for name in "abc"]
    for store in stores:
        store.add_model(size=8 * MIB)
    busiest = []
    for _ in stores:
        report = blobcheck.report(*stores, "--deadline", "1s", "--rate-limit", "1M")
        busiest.append(max(report.json["stores"], key=lambda s: s["bytes_read"])["path"])
    assert busiest == [str(store.path) for store in stores]


def test_time_that_one_store_leaves_goes_to_another(blobcheck, scratch, store):
    for number in range(8):
        store.add_model(f"m{number}", size=256 * KIB)
    others = [Store(scratch / f"other{number}") for number in range(9)]
    for other in others:
        other.add_model(size=3 * MIB)
    time.sleep(2.1)  # A younger file earns no stamp.
    blobcheck.run(*others)
    report = blobcheck.report(store, *others, "--quick", "--deadline", "9s", "--rate-limit", "1M")
    assert report.verdict == "clean"


@pytest.mark.parametrize("limit", ["--as=1024000000", "--as=200000000", "--nproc=1"])
def test_a_limit_on_memory_or_threads_costs_only_time(blobcheck, store, limit):
    for number in range(200):
        store.add_model(f"m{number}", size=1000)
    store.add_model("large", size=9 * MIB)
    options = ["--jobs", "64", "--no-state", "--from-disk"]
    report = blobcheck.report(store, *options, wrapper=["prlimit", limit], unprivileged=True)
    assert (report.verdict, report.blobs["verified"]) == ("clean", 603)


def test_the_shared_checkpoints_are_listed_once_however_many_stores_there_are(blobcheck, scratch):
    stores = [Store(scratch / f"s{number}") for number in range(20)]
    stores[0].add_model(size=5 * MIB)
    blobcheck.run(stores[0])
    trace = [tool("strace"), "-f", "-y", "-o", scratch / "calls", "-e", "trace=getdents64"]
    blobcheck.run(*stores, wrapper=trace)
    assert (scratch / "calls").read_text().count("/checkpoints>") == 2  # The entries, and the end.
