"""Neither a report's directory nor a log that nobody reads holds up a run forever."""

import contextlib
import ctypes
import json
import os
import select
import signal

import pytest

from support.program import PATIENCE, finish


@pytest.fixture
def hung_directory(scratch):
    """Gives a directory in which opening a file hangs, and a function that waits for that."""
    class_content, mark_add, open_perm, on_child, at_cwd = 0x4, 0x1, 0x10000, 0x8000000, -100
    libc = ctypes.CDLL(None)
    listener = libc.fanotify_init(class_content, os.O_RDONLY)
    if listener < 0:
        pytest.skip("needs the right to use fanotify")
    directory = scratch / "hung"
    directory.mkdir()
    mask = ctypes.c_uint64(open_perm | on_child)
    assert libc.fanotify_mark(listener, mark_add, mask, at_cwd, bytes(directory)) == 0
    yield directory, lambda: select.select([listener], [], [], PATIENCE)
    os.close(listener)


def test_with_a_deadline_a_report_that_hangs_is_an_error_and_the_rest_is_printed(
    blobcheck, store, scratch, hung_directory
):
    store.add_model()
    reports = ["--report", hung_directory[0] / "a.json", "--report", "b.json"]
    done = blobcheck.run(store, "--deadline", "30s", *reports)
    assert done.returncode == 3
    assert "cannot write the report" in done.stdout and "3 verified now" in done.stdout
    assert json.loads((scratch / "b.json").read_text())["verdict"] == "incomplete"


def test_with_no_deadline_sigterm_ends_a_report_that_hangs(blobcheck, store, hung_directory):
    directory, wait_for_hang = hung_directory
    with blobcheck.start(store, "--report", directory / "a.json") as process:
        try:
            wait_for_hang()
            process.terminate()
            assert process.wait(PATIENCE) == -signal.SIGTERM
        finally:
            process.kill()


def test_prestart_exits_0_though_its_output_is_never_read(blobcheck, store):
    reader, writer = os.pipe()
    with open(reader), open(writer, "w"):
        os.set_blocking(writer, False)
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(writer, bytes(4096))
        os.set_blocking(writer, True)
        assert finish(blobcheck.start("prestart", store, stdout=writer)).returncode == 0
