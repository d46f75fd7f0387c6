"""What the disk says of a plain file's origin, and what a repair does with that."""

import json
import os
import shutil
import struct
import subprocess

import pytest

from support.files import KIB, decay, invert_byte, unnoticed
from support.made_store import hex_of, write
from support.model_files import all_kinds, make_directory, make_old, safetensors
from support.needs import tool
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


def mark_by_attribute(path, url):
    try:
        os.setxattr(path, "user.xdg.origin.url", url.encode())
    except (AttributeError, OSError):
        pytest.skip("this file system has no extended attributes")


def mark_by_stream(path, url):
    write(path.with_name(f"{path.name}:Zone.Identifier"), f"[ZoneTransfer]\r\nHostUrl={url}\r\n")


def note_in_sidecar(path, url):
    write(path.with_suffix(".metadata.json"), json.dumps({"hf_url": url}))


URL_HOLDERS = [mark_by_attribute, mark_by_stream, note_in_sidecar]


@pytest.mark.parametrize("hold", URL_HOLDERS)
def test_a_url_on_the_disk_gives_the_origin_and_no_secret(blobcheck, hub, directory, hold):
    path = write(directory / "renamed.safetensors", DATA)
    hold(path, f"https://huggingface.co/{REPO}/resolve/main/q4/{NAME}?token={SECRET}")
    assert blobcheck.report(path, *ONLINE).verdict == "clean"
    decay(path, 9 * KIB)
    report = blobcheck.report("repair", path, *ONLINE)
    assert path.read_bytes() == DATA
    assert SECRET not in f"{report.json} {report.stderr} {hub.paths} {hub.tokens}"


@pytest.mark.parametrize("hold", URL_HOLDERS)
def test_a_host_that_the_disk_names_is_not_asked(blobcheck, hub, civitai, directory, hold):
    path = write(directory / NAME, safetensors(2))
    with HuggingFace() as other:
        other.commit({NAME: safetensors(2)})
        hold(path, f"http://{other.host}/{REPO}/resolve/main/{NAME}?token={SECRET}")
        report = blobcheck.report(path, *ONLINE)
    assert (report.faults, other.paths, hub.paths) == (["no-digest"], [], [])
    assert SECRET not in f"{report.json} {report.stderr} {civitai.paths}"


def test_a_sidecar_without_a_digest_gives_the_origin(blobcheck, civitai, directory):
    make_directory(directory, {NAME: DATA, "m.cm-info.json": '{"VersionId": 7}'})
    assert blobcheck.report(directory, *ONLINE).verdict == "clean"
    assert civitai.paths == ["/api/v1/model-versions/7"]


def test_the_remote_of_a_clone_gives_the_origin(blobcheck, hub, directory):
    path = write(directory / "q4" / NAME, DATA)
    remote = f"https://me:{SECRET}@huggingface.co/{REPO}"
    for words in (["init", "-q"], ["remote", "add", "origin", remote]):
        subprocess.run([tool("git"), "-C", directory, *words], check=True)
    report = blobcheck.report(path, *ONLINE)
    assert report.verdict == "clean"
    assert SECRET not in f"{report.json} {report.stderr} {hub.paths} {hub.tokens}"


def test_only_lm_studios_paths_are_taken_for_a_repo(blobcheck, hub, civitai, directory):
    elsewhere = write(directory / ".cache/modelscope/hub/models" / REPO / "q4" / NAME, DATA)
    del civitai.versions["7"]
    assert (blobcheck.report(elsewhere, *ONLINE).faults, hub.paths) == (["no-digest"], [])
    path = write(directory / ".lmstudio/models" / REPO / "q4" / NAME, DATA)
    for named in (path, path.parent, directory / ".lmstudio/models"):
        assert blobcheck.report(named, *ONLINE).verdict == "clean"


def test_a_recorded_origin_outlasts_a_move_and_a_deletion(blobcheck, hub, directory):
    path = write(directory / "q4" / NAME, DATA)
    assert blobcheck.run("seal", directory, "--repo", REPO, "--insecure").returncode == 0
    moved = path.rename(directory / "moved.safetensors")
    for words in (["seal", "--update"], ["protect"]):
        assert blobcheck.run(*words, directory).returncode == 0
    assert blobcheck.report(directory).store.get("sealed", 0) == 0
    shutil.rmtree(directory / ".blobcheck/protection")
    for _ in range(2):
        moved.unlink()
        assert blobcheck.report(directory).finding("missing")["declared_size"] == len(DATA)
        assert blobcheck.report("repair", directory, "--insecure").verdict == "clean"
        assert moved.read_bytes() == DATA

    write(moved, safetensors(2))
    assert blobcheck.run("seal", "--update", directory).returncode == 0
    decay(moved, 9 * KIB)
    asked = len(hub.paths)
    assert blobcheck.report("repair", directory, "--insecure").verdict == "damaged"
    assert len(hub.paths) == asked


@pytest.mark.parametrize("options", [["--update"], ONLINE], ids=["update", "online"])
def test_seal_accepts_an_edited_header_and_does_not_make_it_damage(blobcheck, edited, options):
    done = blobcheck.run("seal", edited.parent, *options)
    assert done.returncode == 0, done.stdout
    assert all_kinds(blobcheck.report(edited.parent)) == {NAME: "edited"}
