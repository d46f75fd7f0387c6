"""Shards, and merge."""

import hashlib
import json
import subprocess

import pytest

from support.files import zero
from support.needs import ROOT, needs_root, tool
from support.ollama_store import Store
from support.program import Report


@pytest.fixture
def models(store):
    return [store.add_model(f"m{i}") for i in range(8)]


@pytest.fixture
def shards(blobcheck, store, scratch):
    def check(count, host="one"):
        paths = [scratch / f"{host}-{i}-of-{count}.json" for i in range(count)]
        for i, path in enumerate(paths):
            blobcheck.run(store, "--shard", f"{i}/{count}", "--host", host, "--report", path)
        return paths

    return check


@pytest.mark.parametrize("is_damaged", [False, True])
def test_gnu_parallel_on_shards_reports_what_one_check_does(blobcheck, scratch, is_damaged):
    tool("parallel")
    store = Store(scratch / "it's a {} $store")
    models = [store.add_model(f"m{i}") for i in range(8)]
    if is_damaged:
        zero(models[3].weights.path)
    command = [ROOT / "packaging/examples/parallel-shards", store, "4", "--format", "json"]
    merged = Report(subprocess.run(command, env=blobcheck.env, capture_output=True, text=True))
    whole = blobcheck.report(store)
    assert merged.verdict == ("damaged" if is_damaged else "clean")
    assert (merged.blobs, merged.models) == (whole.blobs, whole.models)
    assert (merged.findings, merged.commands) == (whole.findings, whole.commands)


def test_any_missing_shard_makes_a_merge_incomplete(blobcheck, models, shards):
    paths = shards(3)
    for missing in paths:
        assert blobcheck.report("merge", *set(paths) - {missing}).verdict == "incomplete"


def test_a_report_given_twice_counts_once_and_stands_in_for_no_other(blobcheck, models, shards):
    first, second = shards(2)
    merged = blobcheck.report("merge", first, second, first)
    assert (merged.verdict, merged.blobs["verified"]) == ("clean", 3 * len(models))
    assert blobcheck.report("merge", first, first).verdict == "incomplete"


def test_shards_of_other_hosts_or_other_counts_fill_no_gap(blobcheck, models, shards):
    first = shards(2)[0]
    assert blobcheck.report("merge", first, shards(2, "other")[1]).verdict == "incomplete"
    assert blobcheck.report("merge", first, shards(3)[1]).verdict == "incomplete"


def test_a_merge_keeps_each_hosts_damage_with_that_host(blobcheck, models, shards):
    intact = shards(2, "intact")
    zero(models[0].weights.path)
    merged = blobcheck.report("merge", *intact, *shards(1, "broken"))
    damaged = {store["host"]: store["blobs"]["damaged"] for store in merged.json["stores"]}
    assert (merged.verdict, damaged) == ("damaged", {"intact": 0, "broken": 1})


@pytest.mark.parametrize(
    "text",
    [None, "", "hello", "{}", "[]", '{"schema": 1, "verdict": "clean"}', "[" * 9999],
    ids=lambda text: repr(text)[:20],
)
def test_a_file_that_is_not_a_report_is_named_and_fails_a_merge(blobcheck, shards, scratch, text):
    other = scratch / "other.json"
    if text is not None:
        other.write_text(text)
    merged = blobcheck.report("merge", *shards(1), other)
    assert merged.verdict == "incomplete"
    assert str(other) in merged.stderr


def set_start(path, day):
    report = json.loads(path.read_text())
    path.write_text(json.dumps(report | {"started": f"2026-01-{day:02}T00:00:00Z"}))


def test_shards_merged_one_at_a_time_give_the_report_of_all_at_once(blobcheck, models, shards):
    zero(models[0].weights.path)
    models[1].manifest.write_text("{")
    first, *rest = shards(3)
    blobcheck.run("merge", first, "--report", "so-far.json")
    for path in rest:
        in_steps = blobcheck.report("merge", path, "so-far.json", "--report", "so-far.json")
    assert in_steps.json == blobcheck.report("merge", first, *rest).json
    assert in_steps.json["complete"]


def test_a_quiet_merge_prints_only_if_it_drops_damage(blobcheck, models, shards):
    (intact,) = shards(1)
    intact = intact.rename(intact.with_name("intact.json"))
    zero(models[0].weights.path)
    (broken,) = shards(1)
    set_start(broken, 1)
    assert blobcheck.run("merge", intact, intact, "--quiet").stderr == ""
    for inputs in ([intact, broken], ["fleet.json"]):
        done = blobcheck.run("merge", *inputs, "--quiet", "--report", "fleet.json")
        assert (done.returncode, done.stdout) == (0, "")
        assert done.stderr.count("warning: damage in one:") == 1
    assert models[0].weights.name in done.stderr
    assert (
        "warning: damage" in blobcheck.run("merge", "fleet.json", "--format", "monitoring").stdout
    )


@needs_root
def test_two_machines_with_one_name_both_stay_in_a_merge(blobcheck, store, models, scratch):
    def check_as(machine_id, *args):
        (scratch / "id").write_text(machine_id + "\n")
        script = 'mount --bind id /etc/machine-id && exec "$@"'
        return blobcheck.report(store, *args, wrapper=["unshare", "-m", "sh", "-c", script, "-"])

    intact = check_as("a" * 32, "--report", "intact.json")
    zero(models[0].weights.path)
    check_as("b" * 32, "--report", "broken.json")
    set_start(scratch / "broken.json", 1)
    merged = blobcheck.report("merge", "intact.json", "broken.json")
    assert (merged.verdict, len(merged.json["stores"])) == ("damaged", 2)
    digest = hashlib.sha256(b"blobcheck machine " + b"a" * 32).hexdigest()
    assert intact.store["machine"] == digest[:12]
    assert "machine" not in check_as("a" * 32, "--host", "cluster").store
    assert "machine" not in check_as("uninitialized").store
