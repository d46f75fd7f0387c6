"""Advice for PowerShell, the console, and what Windows lacks or forbids."""

import contextlib
import re
import subprocess

import pytest

from support.files import contents_of, zero
from support.made_store import write
from support.needs import tool
from support.ollama_store import Store
from support.terminal import Terminal
from support.wine import HOST, as_linux, as_windows

AWKWARD = "it's $HOME; \u2019(a)\u2019 [b] `c & @d, %e%"
HOLDER = """
#include <io.h>
#include <stdio.h>
#include <windows.h>
int main(int count, char** words) {
  FILE* file = fopen(words[1], "rb");
  if (!file) return 1;
  if (count > 2) {
    HANDLE map = CreateFileMapping((HANDLE)_get_osfhandle(fileno(file)), 0, PAGE_READONLY, 0, 0, 0);
    if (!MapViewOfFile(map, FILE_MAP_READ, 0, 0, 0)) return 1;
    CloseHandle(map), fclose(file);
  }
  puts("held"), fflush(stdout), getchar();
  return 0;
}
"""


def advice_in(done, start):
    (line,) = re.findall(rf"^    ({re.escape(start)}.*)", done.stdout, re.M)
    return line


@pytest.fixture
def awkward(scratch):
    return Store(scratch / AWKWARD)


@pytest.fixture(scope="module")
def holder(public_directory):
    program = public_directory / "holder.exe"
    command = [tool("x86_64-w64-mingw32-gcc-posix"), "-x", "c", "-", "-o", program]
    subprocess.run(command, input=HOLDER, text=True, check=True)
    return program


@contextlib.contextmanager
def held(path, holder, windows, *, only_mapped=False):
    """Open, as llama.cpp has the weights while it loads them, or mapped, as it may keep them."""
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    command = [tool("wine"), holder, as_windows(path), *["mapped"] * only_mapped]
    with subprocess.Popen(command, env=windows.env, **pipes) as process:
        assert process.stdout.readline().strip() == b"held"
        yield


def test_the_advised_repair_works_when_it_is_pasted_into_powershell(windows, awkward):
    weights = awkward.add_model(host=HOST).weights
    assert windows.run("protect", awkward).returncode == 0
    zero(weights.path)
    assert windows.paste(advice_in(windows.run(awkward), "blobcheck repair")) == 0
    assert weights.path.read_bytes() == weights.data


def test_the_advised_move_of_a_text_file_works_in_powershell(windows, awkward):
    notes = write(awkward.add_model(host=HOST).manifest.with_name("notes.txt"), "my notes\n")
    assert windows.paste(as_linux(advice_in(windows.run(awkward), "[IO.File]::Move"))) == 0
    assert [path.read_text() for path in awkward.path.glob("saved-*")] == ["my notes\n"]
    assert not notes.exists()


def test_advice_names_the_program_by_its_path_unless_that_is_on_the_path(windows, store):
    zero(store.add_model(host=HOST).weights.path)
    done = windows.run(store, env={"WINEPATH": None})
    assert advice_in(done, "Z:") == f"{as_windows(windows.binary)} repair {as_windows(store)}"


@pytest.mark.parametrize("command", ["--quarantine", "repair", "repair --in-place"])
def test_a_blob_that_the_server_holds_stays_whole_until_the_server_is_stopped(
    windows, store, holder, command
):
    weights = store.add_model(host=HOST).weights
    assert windows.run("protect", store).returncode == 0
    zero(weights.path)
    before = contents_of(store.path / "blobs")
    with held(weights.path, holder, windows):
        action = windows.report(*command.split(), store).finding("zero-filled")["action"]
    assert "stop Ollama, then run this again" in action
    assert contents_of(store.path / "blobs") == before
    assert not list(store.path.glob(".blobcheck/quarantine/*"))
    windows.report(*command.split(), store)
    is_moved = command == "--quarantine"
    assert not weights.path.exists() if is_moved else weights.path.read_bytes() == weights.data


def test_repairs_that_cannot_replace_a_mapped_blob_keep_it_in_quarantine_once(
    windows, store, holder
):
    weights = store.add_model(host=HOST).weights
    assert windows.run("protect", store).returncode == 0
    zero(weights.path)
    with held(weights.path, holder, windows, only_mapped=True):
        for _ in range(2):
            action = windows.report("repair", store).finding("zero-filled")["action"]
            assert "stop Ollama, then run this again" in action
    assert windows.report("repair", store).verdict == "clean"
    (kept,) = store.path.glob(".blobcheck/quarantine/*.blob")
    assert kept.read_bytes() == bytes(len(weights.data))


def test_a_flag_that_the_shell_joined_to_a_path_stops_the_run(windows, store):
    weights = store.add_model(host=HOST).weights
    assert windows.run("protect", store).returncode == 0
    zero(weights.path)
    done = windows.run("repair", store, "--from", r'E:\My Copy" --dry-run')
    assert done.returncode == 2 and "backslash" in done.stderr
    assert weights.path.read_bytes() != weights.data


def test_a_report_that_powershell_saved_is_refused_with_the_cause(windows, store, scratch):
    store.add_model(host=HOST)
    text = windows.run(store, "--format", "json").stdout
    saved = write(scratch / "a.json", text.encode("utf-16"))
    done = windows.run("merge", saved)
    assert done.returncode == 3 and "UTF-16" in done.stdout + done.stderr


def test_the_guard_is_refused_with_the_reason(windows, store):
    store.add_model(host=HOST)
    done = windows.run("watch", store, "--guard")
    assert done.returncode != 0 and "Linux" in done.stderr


def test_the_services_store_is_refused_with_the_reason(windows):
    Store(windows.profile / ".ollama/models").add_model(host=HOST)
    done = windows.run("--service")
    assert done.returncode == 2 and "systemd" in done.stderr


def test_direct_reads_that_wine_only_pretends_to_make_are_told_of(windows, store):
    store.add_model(host=HOST)
    assert "direct reads" in windows.run(store, "--from-disk").stderr


def test_every_report_is_written_to_a_file_and_written_over(windows, store, scratch):
    model = store.add_model(host=HOST)
    zero(model.weights.path)
    files = [scratch / f"r\u00e9sultat.{suffix}" for suffix in ("txt", "json", "html", "prom")]
    for _ in range(2):
        done = windows.run(store, *(word for file in files for word in ("--report", file)))
        assert (done.returncode, done.stderr) == (1, "")
    assert all(model.name in file.read_text() for file in files)
    assert windows.run(store, "--format", "monitoring").returncode == 2


def test_a_window_of_its_own_stays_open_until_enter_unless_a_command_was_named(windows, store):
    zero(store.add_model(host=HOST).weights.path)
    with Terminal(windows, store) as terminal:
        terminal.wait_for("Enter")
        assert "DAMAGED" in terminal.screen and terminal.process.poll() is None
        terminal.press_enter_for_windows()
        assert terminal.wait() == 1
    with Terminal(windows, "check", store) as terminal:
        assert terminal.wait() == 1 and "Enter" not in terminal.screen


def test_a_console_gets_colour_progress_and_any_script(windows, scratch):
    store = Store(scratch / "mod\u00e8les")
    zero(store.add_model(host=HOST, size=2 << 20).weights.path)
    with Terminal(windows, store, "--rate-limit", "1M") as terminal:
        assert terminal.wait() == 1
    assert re.search(r"\x1b\[[0-9;]*[39]1m.*DAMAGED", terminal.screen)
    assert "%" in terminal.screen and "mod\u00e8les" in terminal.screen
