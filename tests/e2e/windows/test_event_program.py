"""`watch --on-event` in the Windows program."""

from support.desktop import json_lines
from support.watch import Watch, arrive, wait_until


def batch_file(windows, text):
    path = windows.scratch / "my hook.cmd"
    path.write_bytes(f"@echo off\r\n{text}\r\n".encode())
    return path


def test_a_batch_file_gets_each_event_as_its_input(windows, store):
    hook = batch_file(windows, "echo noise\r\nmore >>log")
    with Watch(windows, store.path, "--quarantine", "--on-event", hook) as watch:
        arrive(store, b"right", written=b"wrong")
        wanted = [watch.wait_for("damaged"), watch.wait_for("quarantined")]
        wait_until(lambda: len(json_lines(windows.scratch / "log")) == 2, lambda: watch.messages)
    assert json_lines(windows.scratch / "log") == wanted
    assert watch.messages_with("cannot run") + watch.messages_with("exited") == []


def test_one_that_fails_gets_a_line_with_its_status(windows, store):
    hook = batch_file(windows, "echo no mail>&2\r\nexit 7")
    with Watch(windows, store.path, "--on-event", hook) as watch:
        arrive(store, b"right", written=b"wrong")
        watch.wait_for_message("exited with status 7: no mail")


def test_one_that_hangs_is_killed_when_the_watch_ends(windows, store):
    hook = batch_file(windows, "echo 1 >started\r\nping -n 1000 127.0.0.1")
    with Watch(windows, store.path, "--on-event", hook) as watch:
        arrive(store, b"right", written=b"wrong")
        wait_until((windows.scratch / "started").exists, lambda: watch.messages)
    assert len(watch.messages_with("had handled 1 event")) == 1
