"""What the disk says of a plain file's origin, and what a repair does with that."""

import json
import os
import struct

import pytest

from support.files import KIB, decay, invert_byte, unnoticed
from support.made_store import hex_of, write
from support.model_files import all_kinds, make_directory, make_old, safetensors
from support.publishers import REPO, Civitai, HuggingFace
from support.watch import Watch

DATA = safetensors()
NAME = "m.safetensors"
ONLINE = ("--online", "--insecure")
SECRET = "hunter2"


@pytest.fixture
def directory(scratch):
    return scratch / "weights"


@pytest.fixture
def civitai(blobcheck):
    with Civitai() as site:
        blobcheck.env |= site.env
        site.publish({"published.safetensors": DATA})
        yield site


@pytest.fixture
def hub(blobcheck):
    with HuggingFace() as site:
        blobcheck.env |= site.env
        site.commit({f"q4/{NAME}": DATA})
        yield site


def sidecar_of(civitai, name):
    version = civitai.versions["7"]
    ids = {"VersionId": 7, "RemoteFileId": 700, "Hashes": version["files"][0]["hashes"]}
    bodies = {"m.civitai.info": version, "m.metadata.json": {"civitai": version}}
    return {name: json.dumps(bodies.get(name, ids))}


def with_edited_header(data):
    end = 8 + struct.unpack_from("<Q", data)[0]
    head = json.dumps({"__metadata__": {"title": "mine"}} | json.loads(data[8:end])).encode()
    return struct.pack("<Q", len(head)) + head + data[end:]


@pytest.fixture
def edited(civitai, directory):
    files = {NAME: with_edited_header(DATA)} | sidecar_of(civitai, "m.civitai.info")
    make_old(make_directory(directory, files) / NAME)
    return directory / NAME


@pytest.mark.parametrize("name", ["m.civitai.info", "m.cm-info.json", "m.metadata.json"])
def test_repair_fetches_from_where_a_sidecar_says(blobcheck, civitai, directory, name):
    make_directory(directory, {NAME: DATA[: 9 * KIB]} | sidecar_of(civitai, name))
    make_old(directory / NAME)
    assert blobcheck.report(directory).faults == ["truncated"]
    assert blobcheck.report("repair", directory, "--offline").faults == ["truncated"]
    assert civitai.paths == []
    assert blobcheck.report("repair", directory, "--insecure").verdict == "clean"
    assert (directory / NAME).read_bytes() == DATA


def test_a_list_with_the_sidecars_digest_keeps_its_origin(blobcheck, civitai, directory):
    files = {NAME: DATA, f"{NAME}.sha256": hex_of(DATA)} | sidecar_of(civitai, "m.civitai.info")
    make_old(make_directory(directory, files) / NAME)
    decay(directory / NAME, 9 * KIB)
    assert blobcheck.report("repair", directory, "--insecure").verdict == "clean"
    write(directory / f"{NAME}.sha256", "a" * 64)
    asked = len(civitai.paths)
    assert blobcheck.report("repair", directory, "--insecure").verdict == "damaged"
    assert len(civitai.paths) == asked


def test_repair_fetches_from_the_url_of_lm_studios_job(blobcheck, hub, directory):
    path = write(directory / "models/a/b" / NAME, DATA)
    url = f"https://huggingface.co/{REPO}/resolve/main/q4/{NAME}"
    task = {"request": {"savePath": str(path), "sha256": hex_of(DATA), "url": url}}
    jobs = json.dumps({"jobs": [{"tasks": [task]}]})
    write(directory / ".internal/download-jobs-info.json", jobs)
    make_old(path)
    decay(path, 9 * KIB)
    assert blobcheck.report("repair", path, "--insecure").verdict == "clean"
    assert path.read_bytes() == DATA


def test_an_edited_header_is_a_notice_and_is_never_repaired(blobcheck, civitai, edited):
    for words in ([], ["--quick"], ["repair", "--revert", "--insecure"], ["protect"]):
        report = blobcheck.report(*words, edited.parent)
        assert (all_kinds(report), report.models) == ({NAME: "edited"}, {NAME: "ok"})
        assert (report.verdict, report.blobs["verified"]) == ("clean", 1)
    assert (edited.read_bytes(), civitai.paths) == (with_edited_header(DATA), [])


def test_one_shard_reports_an_edited_header(blobcheck, edited):
    reports = [blobcheck.report(edited.parent, "--shard", f"{i}/2") for i in (0, 1)]
    assert sorted(report.blobs["verified"] for report in reports) == [0, 1]


def test_a_watch_leaves_an_edited_header_alone(blobcheck, civitai, edited):
    with Watch(blobcheck, edited.parent, "--repair", "--insecure") as watch:
        watch.wait_for("verified", edited)
    assert (watch.logged("damaged"), watch.logged("unverified"), civitai.paths) == ([], [], [])


@pytest.mark.parametrize("offset", [9, 9 * KIB], ids=["header", "tensors"])
def test_damage_under_an_edited_header_is_damage(blobcheck, edited, offset):
    invert_byte(edited, offset)
    assert blobcheck.report(edited.parent).verdict == "damaged"


def test_a_header_that_changed_without_a_write_is_damage(blobcheck, edited):
    write(edited, DATA)
    assert blobcheck.report("protect", edited.parent).verdict == "clean"
    with unnoticed(edited):
        write(edited, DATA.replace(b"first", b"firsu", 1))
    assert blobcheck.report(edited.parent).faults == ["digest-mismatch"]
    os.utime(edited)
    assert all_kinds(blobcheck.report(edited.parent)) == {NAME: "edited"}


def test_a_hash_that_is_too_short_excuses_nothing(blobcheck, civitai, edited):
    hashes = civitai.versions["7"]["files"][0]["hashes"]
    hashes["AutoV3"] = hashes["AutoV3"][:4]
    make_directory(edited.parent, sidecar_of(civitai, "m.civitai.info"))
    assert blobcheck.report(edited.parent).faults == ["digest-mismatch"]
