"""The publishers' digests that downloaders and Git leave on the disk."""

import json
import os
import subprocess

import pytest

from support.files import KIB, decay, invert_byte
from support.made_store import hex_of, write
from support.model_files import all_kinds, lfs_pointer, make_directory, make_old, safetensors
from support.needs import tool

DATA = safetensors()
HEX = hex_of(DATA)
OTHER = "a" * 64
NAME = "m.safetensors"


@pytest.fixture
def directory(scratch):
    return scratch / "weights"


def entry(digest=HEX, name=NAME, size=None):
    return {"name": name, "sizeKB": (size or len(DATA)) / KIB, "hashes": {"SHA256": digest.upper()}}


def version(*files, **more):
    return json.dumps({"files": files} | more)


def jobs(*tasks):
    requests = [{"request": {"savePath": str(path), "sha256": digest}} for path, digest in tasks]
    return json.dumps({"jobs": [{"tasks": [request]} for request in requests]})


USABLE = [
    ("m.civitai.info", version(entry())),
    ("m.civitai.info", version(entry(OTHER, size=KIB), entry(), entry(OTHER, "m.ckpt"))),
    ("m.civitai.info", version(entry(OTHER, size=KIB), entry(name="renamed.safetensors"))),
    ("m.civitai.info", version(entry(OTHER, "x.safetensors"), entry())),
    ("m.cm-info.json", "\ufeff" + json.dumps({"Hashes": {"SHA256": HEX}})),
    ("m.metadata.json", json.dumps({"sha256": OTHER, "civitai": {"files": [entry()]}})),
    ("model.yml", f"model_path: llamacpp/models/m/{NAME}\r\nmodel_sha256: '{HEX}'\r\n"),
    (
        "model.yml",
        f"model_path: a\nmodel_sha256: {OTHER}\nmmproj_path: {NAME}\nmmproj_sha256: {HEX}",
    ),
]


@pytest.mark.parametrize(("name", "text"), USABLE, ids=range(len(USABLE)))
def test_a_sidecar_verifies_its_file_and_does_not_miss_it(blobcheck, directory, name, text):
    make_directory(directory, {NAME: DATA, name: text, "SHA256SUMS": "#"})
    report = blobcheck.report(directory)
    assert (report.findings, report.blobs["verified"]) == ([], 1)
    decay(directory / NAME, 9 * KIB)
    for path in (directory, directory / NAME):
        assert name in blobcheck.report(path).finding("digest-mismatch")["message"]
    (directory / NAME).unlink()
    assert "missing" not in blobcheck.report(directory).faults


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.civitai.info", version(entry(OTHER), skeleton_file=True)),
        ("m.civitai.info", version(entry(OTHER, "m.ckpt"))),
        ("m.civitai.info", "{}"),
        ("m.metadata.json", json.dumps({"sha256": OTHER, "civitai": None})),
        ("model.yml", f"model_path: other.gguf\nmodel_sha256: {OTHER}\n"),
        ("model.yml", f"model_path: {NAME}\nmodel_sha256: null\n"),
    ],
    ids=range(6),
)
def test_what_is_no_publishers_digest_of_the_file_is_passed_over(blobcheck, directory, name, text):
    report = blobcheck.report(make_directory(directory, {NAME: DATA, name: text}))
    assert all_kinds(report) == {NAME: "no-digest"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.civitai.info", version(entry(OTHER), entry())),
        ("m.civitai.info", version(entry(HEX[:32]))),
        ("m.civitai.info", version(entry())[:40]),
        ("m.cm-info.json", ""),
        ("m.metadata.json", "<html>Sign in</html>"),
        ("model.yml", bytes(100)),
    ],
    ids=range(6),
)
def test_a_sidecar_that_cannot_be_used_is_only_a_notice(blobcheck, directory, name, text):
    report = blobcheck.report(make_directory(directory, {NAME: DATA, name: text}))
    assert all_kinds(report) == {NAME: "no-digest", name: "not-checked"}


def test_a_sidecar_that_may_mean_another_file_raises_no_alarm(blobcheck, directory):
    files = {NAME: DATA, "m.sft": safetensors(2), "m.gguf": b""}
    make_directory(directory, files | {"m.cm-info.json": json.dumps({"Hashes": {"SHA256": HEX}})})
    assert all_kinds(blobcheck.report(directory / NAME))[NAME] == "no-digest"


def test_a_list_outranks_a_sidecar(blobcheck, directory):
    files = {NAME: DATA, "m.civitai.info": version(entry(OTHER)), "m.md5": hex_of(DATA, "md5")}
    assert blobcheck.report(make_directory(directory, files)).verdict == "clean"


def test_a_file_that_is_newer_than_its_sidecar_is_left_to_its_user(blobcheck, scratch, directory):
    make_directory(directory, {NAME: safetensors(2), "m.civitai.info": version(entry())})
    make_old(directory / "m.civitai.info")
    done = blobcheck.run("repair", directory, "--from", write(scratch / "backup", DATA))
    assert "another name" in " ".join(done.stdout.split())
    assert (directory / NAME).read_bytes() == safetensors(2)


def test_lm_studios_jobs_count_for_present_files_unless_they_disagree(blobcheck, directory):
    path = write(directory / "models/org/repo" / NAME, DATA)
    tasks = [
        (f"C:\\home\\models\\org\\repo\\{NAME}", HEX),
        (directory / "models/o/r" / NAME, OTHER),
    ]
    record = write(directory / ".internal/download-jobs-info.json", jobs(*tasks))
    for named in (directory / "models", path):
        report = blobcheck.report(named)
        assert (report.findings, report.blobs["verified"]) == ([], 1)
    write(record, jobs(*tasks, (path, OTHER)))
    report = blobcheck.report(path)
    assert (report.faults, report.finding("not-checked")["path"]) == (["no-digest"], ".")


@pytest.fixture
def git(scratch, directory):
    tool("git-lfs")
    environment = {"PATH": os.environ["PATH"], "HOME": str(scratch), "GIT_CONFIG_NOSYSTEM": "1"}

    def run(*args):
        subprocess.run([tool("git"), *args], cwd=directory, env=environment, check=True)

    make_directory(directory, {f"a/{NAME}": DATA, "a/l.txt": "x", "a/later": "y"})
    make_old(directory / "a" / NAME)
    run("init", "-q")
    run("lfs", "install", "--local")
    run("lfs", "track", "*.safetensors")
    run("add", f"a/{NAME}", "a/l.txt")
    return run


@pytest.mark.parametrize("index_version", ["2", "3", "4"])
def test_a_clone_with_lfs_tells_corruption_from_an_edit(blobcheck, directory, git, index_version):
    if index_version != "2":
        git("add", "--intent-to-add", "a/later")
    git("update-index", "--index-version", index_version)
    path = directory / "a" / NAME
    for named in (directory, path):
        assert blobcheck.report(named).verdict == "clean"
    decay(path, 9 * KIB)
    assert not blobcheck.report(path).finding("digest-mismatch").get("modified")
    invert_byte(path, 10 * KIB)
    git("add", "a/later")
    assert blobcheck.report(path).finding("digest-mismatch")["modified"]


@pytest.mark.usefixtures("git")
def test_a_pointer_in_a_clone_is_no_mismatch(blobcheck, directory):
    write(directory / "a" / NAME, lfs_pointer(DATA))
    assert blobcheck.report(directory).verdict == "clean"


@pytest.mark.usefixtures("git")
def test_a_corrupt_git_index_is_only_a_notice(blobcheck, directory):
    invert_byte(directory / ".git/index", 60)
    report = blobcheck.report(directory / "a" / NAME)
    assert (report.faults, "index" in report.finding("not-checked")["message"]) == (
        ["no-digest"],
        True,
    )
