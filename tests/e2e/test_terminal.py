"""Colour, the progress bar, an interrupt and the question before a purge."""

import os
import re
import signal
import subprocess

import pytest

from support.files import GIB, contents_of, zero
from support.program import Report, finish
from support.terminal import Terminal

COLOUR = re.compile(r"\x1b\[\d+m")


@pytest.fixture
def endless(store):
    """A store with a sparse blob that takes minutes to hash."""
    os.truncate(store.add_model().weights.path, 1024 * GIB)
    return store


@pytest.mark.parametrize(
    ("env", "has_colour"),
    [({}, True), ({"NO_COLOR": ""}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)],
)
def test_a_terminal_gets_colour_unless_it_declines(blobcheck, store, env, has_colour):
    zero(store.add_model().weights.path)
    with Terminal(blobcheck, store, env=env) as terminal:
        assert terminal.wait() == 1
    assert "DAMAGED" in terminal.screen
    assert bool(COLOUR.search(terminal.screen)) == has_colour


def test_a_pipe_gets_no_colour_and_nothing_on_standard_error(blobcheck, store):
    zero(store.add_model().weights.path)
    done = blobcheck.run(store, env={"TERM": "xterm"})
    assert "DAMAGED" in done.stdout and "\x1b" not in done.stdout
    assert done.stderr == ""


@pytest.mark.parametrize("unprivileged", [False, True], ids=["owner", "other-user"])
def test_advice_calls_the_program_as_it_was_started_from_its_own_directory(
    blobcheck, store, unprivileged
):
    zero(store.add_model().weights.path)
    directory, blobcheck.binary = blobcheck.binary.parent, "./blobcheck"
    options = {"cwd": directory, "unprivileged": unprivileged, "env": {"PATH": "/usr/bin"}}
    text = blobcheck.run(store, **options).stdout
    assert re.search(r"^    (sudo )?\./blobcheck repair ", text, re.M), text
    assert "blobcheck" in blobcheck.report(store, **options).commands[0]


def test_json_has_no_colour_even_on_a_terminal(blobcheck, store):
    with Terminal(blobcheck, store, "--format=json") as terminal:
        assert terminal.wait() == 0
    assert '"verdict"' in terminal.screen and not COLOUR.search(terminal.screen)


def test_the_progress_bar_shows_rate_and_time_left_and_is_erased_before_the_report(
    blobcheck, endless
):
    with Terminal(blobcheck, endless, env={"NO_COLOR": "1"}) as terminal:
        terminal.wait_for(" left")
        terminal.process.send_signal(signal.SIGINT)
        terminal.wait()
    assert re.search(r"\d%.*iB/s.* left", terminal.screen)
    assert re.search(r"\r\x1b\[K(INCOMPLETE|DAMAGED)", terminal.screen)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_a_whole_report_of_what_was_not_reached_and_moves_nothing(
    blobcheck, endless, number
):
    words = [endless, "--quarantine", "--format=json"]
    with Terminal(blobcheck, *words, stdout=subprocess.PIPE) as terminal:
        terminal.wait_for(" left")
        terminal.process.send_signal(number)
        report = Report(finish(terminal.process))
    assert set(report.faults) == {"not-reached"}
    assert not (endless.path / ".blobcheck").exists()


def answer_purge(blobcheck, store, answer):
    """Gives the exit status, and whether the store is as it was."""
    weights = store.add_model().weights
    zero(weights.path)
    blobcheck.run(store, "--quarantine")
    before = contents_of(store.path)
    with Terminal(blobcheck, "quarantine", "purge", store) as terminal:
        terminal.wait_for("[y/N]")
        assert weights.digest in terminal.screen
        terminal.type(answer)
        return terminal.wait(), contents_of(store.path) == before


@pytest.mark.parametrize("answer", ["y\n", "YES\n"])
def test_purge_shows_what_it_would_delete_and_deletes_it_on_a_yes(blobcheck, store, answer):
    assert answer_purge(blobcheck, store, answer) == (0, False)
    assert list(store.path.glob(".blobcheck/quarantine/*")) == []


@pytest.mark.parametrize("answer", ["\n", "n\n", "yes?\n", "\x04"])
def test_purge_deletes_nothing_on_any_other_answer(blobcheck, store, answer):
    assert answer_purge(blobcheck, store, answer) == (1, True)


def test_prose_is_wrapped_to_a_narrow_terminal_and_a_command_is_not(blobcheck, store):
    zero(store.add_model().weights.path)
    with Terminal(blobcheck, store, env={"NO_COLOR": "1"}, columns=40) as terminal:
        assert terminal.wait() == 1
    *prose, command = terminal.screen.partition("What to do:")[2].strip().splitlines()
    assert len(prose) > 1 and max(map(len, prose)) <= 40
    assert command.strip() == f"blobcheck repair {store.path}"
