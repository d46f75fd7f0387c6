"""Checkpoints and stamps: where they are kept, what they save, and that no verdict needs them."""

import os
import time

import pytest

from support.files import MIB, contents_of, fill_disk, invert_byte
from support.ollama_store import Store
from support.program import Report, finish

SIZE = 9 * MIB + 1  # Three segments.


def state_files(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


@pytest.fixture(scope="module")
def settled(public_directory):
    """A store whose files are old enough to earn stamps. No test may change it."""
    store = Store(public_directory / "settled")
    store.add_model(size=SIZE)
    time.sleep(2.1)
    return store


PLACES = {
    "BLOBCHECK_STATE_DIR": ("{0}/own", "own"),
    "STATE_DIRECTORY": ("{0}/first:{0}/second", "first"),
    "XDG_STATE_HOME": ("{0}/xdg", "xdg/blobcheck"),
    "HOME": ("{0}/home", "home/.local/state/blobcheck"),
}


@pytest.mark.parametrize("winner", PLACES)
def test_state_goes_to_the_first_location_that_is_set(blobcheck, settled, scratch, winner):
    names = list(PLACES)
    env = dict.fromkeys(names) | {
        name: PLACES[name][0].format(scratch) for name in names[names.index(winner) :]
    }
    blobcheck.run(settled, env=env)
    assert state_files(scratch) == state_files(scratch / PLACES[winner][1]) != []


def test_the_option_for_the_state_directory_beats_the_environment(blobcheck, settled, scratch):
    blobcheck.run(settled, "--state-dir", "chosen")
    assert state_files(scratch) == state_files(scratch / "chosen") != []


def test_no_state_neither_uses_nor_changes_state(blobcheck, settled):
    blobcheck.run(settled)
    before = contents_of(blobcheck.state)
    assert blobcheck.report(settled, "--quick", "--no-state").blobs["verified"] == 3
    assert contents_of(blobcheck.state) == before != {}


def test_quick_reads_only_small_blobs_and_keeps_unchanged_apart_from_verified(blobcheck, settled):
    blobcheck.run(settled)
    report = blobcheck.report(settled, "--quick")
    assert report.blobs == {"verified": 2, "unchanged": 1, "damaged": 0, "unverified": 0}
    assert report.store["bytes_read"] < MIB
    text = blobcheck.run(settled, "--quick").stdout
    assert "2 verified now" in text and "1 unchanged since" in text


@pytest.mark.parametrize(("age", "unchanged"), [("1ms", 0), ("1h", 1)])
def test_quick_reads_again_only_what_is_older_than_max_age(blobcheck, settled, age, unchanged):
    blobcheck.run(settled)
    time.sleep(0.002)
    assert blobcheck.report(settled, "--quick", "--max-age", age).blobs["unchanged"] == unchanged


def test_quick_from_disk_trusts_only_reads_from_disk(blobcheck, settled):
    blobcheck.run(settled)
    first = blobcheck.report(settled, "--quick", "--from-disk")
    assert first.blobs["unchanged"] == 0
    if "refuses direct reads" in first.stderr:
        pytest.skip("needs a temporary directory that allows direct reads")
    assert blobcheck.report(settled, "--quick", "--from-disk").blobs["unchanged"] == 1


def test_from_disk_says_so_where_direct_reads_are_refused_and_still_judges(
    blobcheck, scratch, mount
):
    store = Store(mount(scratch / "ram", kind="ramfs"))
    invert_byte(store.add_model(size=2 * MIB).weights.path)
    report = blobcheck.report(store, "--from-disk")
    assert (report.faults, report.blobs["verified"]) == (["digest-mismatch"], 2)
    assert report.stderr.count("refuses direct reads") == 1


def test_checkpoints_locate_damage_in_another_copy_of_the_blob(blobcheck, settled, store):
    invert_byte(store.add_model(size=SIZE).weights.path, 5 * MIB)
    assert "ranges" not in blobcheck.report(store).finding("digest-mismatch")
    blobcheck.run(settled)
    located = blobcheck.report(store).finding("digest-mismatch")
    assert located["ranges"] == [{"offset": 4 * MIB, "length": 4 * MIB}]


def put_pipe_at(path):
    path.unlink()
    os.mkfifo(path)


SPOILERS = {
    "emptied": lambda path: os.truncate(path, 0),
    "huge": lambda path: os.truncate(path, 1024 * MIB),
    "wrong header": lambda path: invert_byte(path, 8),
    "wrong end": lambda path: invert_byte(path, path.stat().st_size - 1),
    "pipe": put_pipe_at,
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_spoilt_state_costs_one_read_and_one_warning_at_most(blobcheck, settled, spoil):
    blobcheck.run(settled)
    for path in state_files(blobcheck.state):
        spoil(path)
    report = blobcheck.report(settled, "--quick")
    assert (report.verdict, report.blobs["verified"]) == ("clean", 3)
    assert len(report.stderr.splitlines()) <= 1
    after = blobcheck.report(settled, "--quick")
    assert (after.blobs["unchanged"], after.stderr) == (1, "")


def test_state_on_a_full_disk_gives_one_warning_and_correct_verdicts(
    blobcheck, settled, store, mount
):
    filler = fill_disk(mount(blobcheck.state, "size=4k"))
    invert_byte(store.add_model("victim", size=SIZE).weights.path)
    report = blobcheck.report(settled, store)
    assert (report.verdict, report.faults) == ("damaged", ["digest-mismatch"])
    (warning,) = report.stderr.splitlines()
    assert str(blobcheck.state) in warning and "space" in warning
    assert state_files(blobcheck.state) == [filler]


def test_runs_at_once_all_pass_and_leave_state_that_the_next_can_use(blobcheck, settled):
    runs = [blobcheck.start(settled, "--format=json") for _ in range(4)]
    reports = [Report(finish(run)) for run in runs]
    assert [(report.verdict, report.stderr) for report in reports] == [("clean", "")] * 4
    assert blobcheck.report(settled, "--quick").blobs["unchanged"] == 1


def test_old_checkpoints_are_cleared_away_only_if_their_blob_is_gone(blobcheck, store):
    kept, gone = (store.add_model(name, size=SIZE) for name in ("kept", "gone"))
    blobcheck.run(store)
    gone.manifest.unlink()
    gone.weights.path.unlink()
    for path in state_files(blobcheck.state):
        os.utime(path, (1, 1))
    blobcheck.run(store)
    assert os.listdir(blobcheck.state / "checkpoints") == [kept.weights.path.name]
