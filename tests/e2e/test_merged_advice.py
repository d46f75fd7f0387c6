"""Merged shards advise what one run advises."""

import json

import pytest

from support.every_store import GENERATORS, generate
from support.files import zero


@pytest.fixture(params=GENERATORS)
def made(request, scratch):
    return generate(request.param, scratch / "the store")


def shards_of(blobcheck, made):
    parts = [blobcheck.scratch / f"{i}.json" for i in range(3)]
    for i, part in enumerate(parts):
        blobcheck.run(*made.args, "--shard", f"{i}/3", "--report", part)
    return parts


@pytest.mark.parametrize("harmed", ["one blob", "every blob"])
def test_merged_shards_advise_what_one_run_advises(blobcheck, made, harmed):
    for path in [made.victim] if harmed == "one blob" else set(made.blobs) - made.manifests:
        zero(path)
    merged = blobcheck.report("merge", *shards_of(blobcheck, made))
    assert merged.store["advice"] == blobcheck.report(*made.args).store["advice"]


def test_so_do_shards_whose_steps_have_no_purpose(blobcheck, made):
    zero(made.victim)
    parts = shards_of(blobcheck, made)
    for part in parts:
        report = json.loads(part.read_text())
        for step in report["stores"][0]["advice"]:
            del step["purpose"]
        part.write_text(json.dumps(report))
    assert blobcheck.report("merge", *parts).commands == blobcheck.report(*made.args).commands
