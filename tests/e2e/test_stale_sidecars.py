"""A file that does not match its sidecar, and was never seen to."""

import json
import os

import pytest

from support.files import KIB, random_bytes, write_at
from support.made_store import hex_of, write
from support.model_files import kinds_by_path, make_old, safetensors
from support.publishers import Civitai
from support.watch import Watch

DATA = safetensors()
ONLINE = ("--online", "--insecure")
OTHERS = {
    "a fine-tune": safetensors(5),
    "another size": safetensors(5, ("a", "b")),
}


@pytest.fixture
def civitai(blobcheck):
    with Civitai() as site:
        blobcheck.env |= site.env
        yield site


@pytest.fixture
def place(civitai, scratch):
    """Puts a file beside the sidecar of a published one, and dates it before that."""

    def put(data, published=DATA, name="m.safetensors"):
        path = write(scratch / "loras" / name, data)
        write(path.with_suffix(".civitai.info"), json.dumps(civitai.publish({name: published})))
        make_old(path)
        return path

    return put


def make_newer_than_sidecar(path):
    make_old(path.with_suffix(".civitai.info"))
    os.utime(path)


@pytest.mark.parametrize("options", [[], ["--in-place"]], ids=str)
@pytest.mark.parametrize("other", OTHERS)
def test_another_model_is_replaced_only_with_revert(blobcheck, place, other, options):
    path = place(OTHERS[other])
    repair = ("repair", path.parent, "--insecure", *options)
    refused = blobcheck.report(*repair).finding("digest-mismatch")
    assert "another model" in refused["message"] and "--revert" in refused["action"]
    assert path.read_bytes() == OTHERS[other]
    assert blobcheck.report(*repair, "--revert").verdict == "clean"
    assert path.read_bytes() == DATA


def test_another_model_whose_tensors_cannot_be_listed_is_left_alone(blobcheck, place):
    mine, theirs = (b"\x80\x02" + random_bytes(99 * KIB, seed) for seed in (1, 2))
    path = place(mine, theirs, "m.ckpt")
    assert "--revert" in blobcheck.report("repair", path, "--insecure").findings[0]["action"]
    assert path.read_bytes() == mine


def test_a_header_that_was_edited_in_place_is_left_alone(blobcheck, place):
    mine = DATA.replace(b"first", b"mine!", 1)
    path = place(mine)
    ids = {"VersionId": 7, "RemoteFileId": 700, "Hashes": {"SHA256": hex_of(DATA)}}
    path.with_suffix(".civitai.info").unlink()
    write(path.with_suffix(".cm-info.json"), json.dumps(ids))
    assert "--revert" in blobcheck.report("repair", path, "--insecure").findings[0]["action"]
    assert path.read_bytes() == mine


@pytest.mark.parametrize("options", [["--insecure"], ONLINE], ids=str)
def test_a_damaged_copy_is_repaired(blobcheck, place, options):
    path = place(DATA)
    write_at(path, 9 * KIB, b"wrong")
    make_old(path)
    assert blobcheck.report("repair", path.parent, *options).verdict == "clean"
    assert path.read_bytes() == DATA


@pytest.mark.parametrize("command", ["check", "repair"])
@pytest.mark.parametrize("other", OTHERS)
def test_online_another_model_differs(blobcheck, place, other, command):
    path = place(OTHERS[other])
    intact = write(path.with_name("z.safetensors"), safetensors(9))
    write(path.with_name("z.safetensors.sha256"), hex_of(intact.read_bytes()))
    report = blobcheck.report(command, path.parent, *ONLINE)
    assert (report.verdict, kinds_by_path(report)) == ("incomplete", {path.name: "differs"})
    assert (report.blobs["verified"], path.read_bytes()) == (1, OTHERS[other])


def test_online_another_published_version_is_verified(blobcheck, civitai, place):
    path = place(safetensors(5))
    civitai.publish({"v2.safetensors": safetensors(5)}, version=8)
    report = blobcheck.report("repair", path.parent, *ONLINE)
    assert (report.verdict, path.read_bytes()) == ("clean", safetensors(5))
    assert "m.civitai.info describes another file" in report.findings[0]["message"]


def test_the_sidecar_stands_if_its_hub_does_not_answer(blobcheck, civitai, place):
    path = place(safetensors(5))
    civitai.answer = lambda request: request.reply(403)
    assert blobcheck.report(path.parent, *ONLINE).faults == ["digest-mismatch"]


def test_a_holed_file_that_is_newer_than_its_sidecar_is_repaired_as_advised(blobcheck, place):
    path = place(DATA)
    write_at(path, 8 * KIB, bytes(8 * KIB))
    make_newer_than_sidecar(path)
    report = blobcheck.report(path.parent)
    assert "SwarmUI" not in str(report.json)
    command = report.json["stores"][0]["advice"][0]["command"]
    assert "--revert" not in command
    repaired = blobcheck.report(*command[1:])
    assert (repaired.verdict, path.read_bytes()) == ("clean", DATA)
    assert "the digest is from" not in repaired.findings[0]["message"]


def test_a_watch_leaves_another_model_alone(blobcheck, place):
    path = place(safetensors(5))
    with Watch(blobcheck, path.parent, "--repair", "--insecure") as watch:
        watch.wait_for_message("looks like another version")
    assert path.read_bytes() == safetensors(5)
