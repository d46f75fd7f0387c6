"""`watch --on-event`, also with programs that behave badly."""

import os
import re
from pathlib import Path

import pytest

from support.desktop import json_lines
from support.files import zero
from support.needs import needs_root
from support.program import finish
from support.watch import Watch, arrive, load, wait_until


def script(scratch, text):
    path = scratch / "my $(hook); x"
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def children_of(watch):
    tasks = Path(f"/proc/{watch.process.pid}/task")
    try:
        return "".join(path.read_text() for path in tasks.glob("*/children")).split()
    except (FileNotFoundError, ProcessLookupError):  # A thread has just ended.
        return children_of(watch)


@needs_root
def test_the_program_gets_the_four_kinds_of_event_as_the_log_has_them(blobcheck, scratch, store):
    model = store.add_model()
    assert blobcheck.run("protect", store).returncode == 0
    hook = ["--on-event", script(scratch, "cat >>log")]
    with Watch(blobcheck, store, "--repair", "--offline", "--quarantine", *hook) as first:
        zero(model.template.path)
        first.wait_for("repaired")
        arrive(store, b"right", written=b"wrong")
        first.wait_for("quarantined")
    with Watch(blobcheck, store, "--guard", *hook) as second:
        zero(model.weights.path)
        assert load(model.weights.path) is None
        second.wait_for("refused")
    kinds = {"damaged", "repaired", "quarantined", "refused"}
    wanted = [event for event in first.events + second.events if event["event"] in kinds]
    assert json_lines(scratch / "log") == wanted
    assert {event["event"] for event in wanted} == kinds
    assert first.messages_with("--on-event") + second.messages_with("--on-event") == []


def test_one_that_hangs_holds_up_neither_later_events_nor_the_end_and_is_killed_with_its_children(
    blobcheck, scratch, store
):
    hook = script(scratch, "sleep 1000 & echo $$ >>pids; echo $! >>pids; wait")
    with Watch(blobcheck, store, "--quarantine", "--on-event", hook) as watch:
        arrive(store, b"right", written=b"wrong")
        watch.wait_for("quarantined")
        wait_until(lambda: len(json_lines(scratch / "pids")) == 4)
        assert all(map(is_running, json_lines(scratch / "pids")))
    wait_until(lambda: not any(map(is_running, json_lines(scratch / "pids"))))
    assert len(watch.messages_with("had handled 2 events")) == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("echo first >&2; printf 'no \\033mail\\n' >&2; exit 7", "status 7: no \\x1bmail"),
        ("kill -KILL $$", "ended by signal 9"),
        ("yes '{' | head -c 3000000; yes | head -c 300000 >&2; exit 1", "status 1: y"),
    ],
)
def test_one_that_fails_gets_one_line_spoils_no_output_and_leaves_no_zombie(
    blobcheck, scratch, store, text, words
):
    hook = script(scratch, f"echo $$ >>pids; {text}")
    with Watch(blobcheck, store, "--quarantine", "--on-event", hook) as watch:
        arrive(store, b"right", written=b"wrong")
        watch.wait_for("quarantined")
        wait_until(lambda: len(json_lines(scratch / "pids")) == 2 and not children_of(watch))
        watch.wait_for("verified", arrive(store, b"later").path)
    (line,) = watch.messages_with("--on-event")
    assert words in line


def test_one_that_is_absent_gets_one_line_at_the_start_and_is_run_once_it_is_there(
    blobcheck, scratch, store
):
    script(scratch, "").unlink()
    with Watch(blobcheck, store, "--on-event", scratch / "my $(hook); x") as watch:
        assert "my $(hook); x: there is no such program" in watch.wait_for_message("--on-event")
        watch.wait_for("damaged", arrive(store, b"one", written=b"bad").path)
        watch.wait_for("verified", arrive(store, b"later").path)
        script(scratch, "cat >>log")
        second = watch.wait_for("damaged", arrive(store, b"two", written=b"bad").path)
    assert json_lines(scratch / "log")[-1] == second
    assert len(watch.messages_with("--on-event")) == 1


def test_it_inherits_no_open_file_ignored_signal_or_service_manager(blobcheck, scratch, store):
    hook = scratch / "hook"
    hook.write_text(
        "#!/bin/sh\nls /proc/self/fd >open; env >env; grep '^Sig[BI]' /proc/self/status >signals"
    )
    hook.chmod(0o755)
    zero(store.add_model().weights.path)
    reader, writer = os.pipe()
    env = {"NOTIFY_SOCKET": str(scratch / "manager"), "PATH": f"{scratch}:/usr/bin:/bin"}
    watch = Watch(blobcheck, store, "--on-event", "hook", env=env, pass_fds=[writer])
    with open(reader), open(writer, "w"), watch:
        watch.wait_for("damaged")
    assert (scratch / "open").read_text().split() == ["0", "1", "2", "3"]  # The last is of ls.
    masks = (scratch / "signals").read_text().split()[1::2]
    assert [int(mask, 16) % 2**31 for mask in masks] == [0, 0]  # The higher ones are glibc's.
    assert "HOME=" in (scratch / "env").read_text()
    assert "NOTIFY_SOCKET" not in (scratch / "env").read_text()
    assert watch.messages_with("--on-event") == []


def test_in_text_each_event_and_message_begins_with_its_time(blobcheck, scratch, store):
    zero(store.add_model().weights.path)
    with (scratch / "log").open("w") as log:
        watch = blobcheck.start("watch", store, stdout=log, stderr=log)
    try:
        wait_until(lambda: "what to do" in (scratch / "log").read_text())
    finally:
        watch.terminate()
    finish(watch)
    lines = (scratch / "log").read_text().splitlines()
    kinds = {re.match(r"2\d{3}-\d\d-\d\dT\d\d:\d\d:\d\dZ (\w+)", line)[1] for line in lines}
    assert kinds >= {"ready", "verified", "damaged", "warning"}
