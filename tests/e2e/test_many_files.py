"""What a cache of many small files costs, in system calls. bench/small_files.py has the times."""

import pytest

from support.hub_stores import link
from support.made_store import hex_of, write
from support.needs import tool


def add_repo(hub, name, count):
    repo = hub / f"models--acme--{name}"
    for number in range(count):
        data = f"{name} {number}".encode()
        write(repo / "blobs" / hex_of(data, "git"), data)
        link(
            repo / "snapshots" / ("c" * 40) / f"{number}.json", repo / "blobs" / hex_of(data, "git")
        )


def calls_with_a_path(blobcheck, *args):
    log = blobcheck.scratch / "calls"
    strace = [tool("strace"), "-f", "-y", "-e", "trace=%file", "-o", log]
    env = {"ASAN_OPTIONS": "detect_leaks=0", "HF_ENDPOINT": "http://127.0.0.1:1"}
    assert blobcheck.run(*args, "--no-state", wrapper=strace, env=env).returncode == 0
    return [line for line in log.read_text().splitlines() if "models--" in line]


def test_each_further_file_of_a_cache_costs_at_most_six_calls_that_name_it(blobcheck, scratch):
    add_repo(scratch / "few", "m", 10)
    add_repo(scratch / "many", "m", 110)
    few, many = (len(calls_with_a_path(blobcheck, scratch / hub)) for hub in ("few", "many"))
    assert many - few <= 6 * 100


@pytest.mark.parametrize(
    ("command", "reads_others"),
    [
        (["check"], False),
        (["check", "--quarantine"], True),
        (["repair", "--offline"], True),
        (["protect"], True),
    ],
)
def test_only_a_command_that_may_change_a_cache_reads_the_repos_that_were_not_asked_for(
    blobcheck, scratch, command, reads_others
):
    for name in ("asked", "other"):
        add_repo(scratch / "hub", name, 2)
    calls = calls_with_a_path(blobcheck, *command, scratch / "hub", "--model", "ACME/asked")
    assert any("--other/snapshots/" in call for call in calls) == reads_others


def test_an_unknown_model_is_answered_with_the_names_of_repos_that_were_not_read(
    blobcheck, scratch
):
    add_repo(scratch / "hub", "tiny", 1)
    done = blobcheck.run(scratch / "hub", "--model", "acme/tinny")
    assert (done.returncode, "acme/tiny" in done.stderr) == (2, True)
