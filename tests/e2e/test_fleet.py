"""Shards, and merge."""

import subprocess

import pytest

from support.files import zero
from support.needs import ROOT, tool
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
def test_gnu_parallel_on_shards_tells_what_one_check_does(blobcheck, scratch, is_damaged):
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
    sound = shards(2, "sound")
    zero(models[0].weights.path)
    merged = blobcheck.report("merge", *sound, *shards(1, "broken"))
    damaged = {store["host"]: store["blobs"]["damaged"] for store in merged.json["stores"]}
    assert (merged.verdict, damaged) == ("damaged", {"sound": 0, "broken": 1})


@pytest.mark.parametrize(
    "text",
    [None, "", "hello", "{}", "[]", '{"schema": 1, "verdict": "clean"}', "[" * 9999],
    ids=lambda text: repr(text)[:20],
)
def test_a_file_that_is_no_report_is_named_and_fails_a_merge(blobcheck, shards, scratch, text):
    other = scratch / "other.json"
    if text is not None:
        other.write_text(text)
    merged = blobcheck.report("merge", *shards(1), other)
    assert merged.verdict == "incomplete"
    assert str(other) in merged.stderr
